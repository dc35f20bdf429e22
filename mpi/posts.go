//go:build mpi && cgo && linux

package mpi

import (
	"os"
	"slices"

	"github.com/weftfabric/weft/mpi/internal/libmpi"
)

// Only a few of MPI's messages are on their way to a process at once. The posts that queue behind them are joined in batches.
const (
	inFlight   = 8
	batchBytes = 256 << 10
)

// posts is the network's part in Post and Poll. It is guarded by network.mu.
type posts struct {
	leavingFor, arriving map[int][]batch // by process, oldest first; none is empty
	cutOff               map[int]error   // the processes with which a transfer has failed: no later post may pass

	lately  bool          // there have been posts since serve last polled
	hurried bool          // serve is to poll again soon
	hurry   chan struct{} // tells it so
}

type batch struct {
	buffer  []byte         // from libmpi.Buffer
	request libmpi.Request // zero until it is sent
}

func newPosts() posts {
	return posts{leavingFor: map[int][]batch{}, arriving: map[int][]batch{}, cutOff: map[int]error{}, hurry: make(chan struct{}, 1)}
}

func (n *network) postTag() int { return n.world.MaxTag }

func (n *network) Post(process int, head, payload []byte) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.leaving {
		return os.ErrClosed
	}
	if err := n.cutOff[process]; err != nil {
		return err
	}
	queue, bytes := n.leavingFor[process], len(head)+len(payload)
	if len(queue) < inFlight {
		queue = append(queue, batch{buffer: libmpi.Buffer(bytes)[:0]})
	} else if last := queue[len(queue)-1]; last.request != 0 || len(last.buffer)+bytes > cap(last.buffer) {
		queue = append(queue, batch{buffer: libmpi.Buffer(max(bytes, batchBytes))[:0]})
	}
	last := &queue[len(queue)-1]
	last.buffer, n.leavingFor[process] = append(append(last.buffer, head...), payload...), queue
	if n.lately = true; !n.hurried {
		n.hurried = true
		select {
		case n.hurry <- struct{}{}:
		default:
		}
	}
	return n.sendBatches(process)
}

// sendBatches moves the queue for a process on.
func (n *network) sendBatches(process int) (err error) {
	queue := n.leavingFor[process]
	for done := true; done && err == nil && len(queue) > 0; {
		for i := 0; i < min(len(queue), inFlight) && err == nil; i++ {
			if b := &queue[i]; b.request == 0 {
				b.request, err = n.sendEvenIfLeaving(process, n.postTag(), address(b.buffer), len(b.buffer), false)
			}
		}
		if err == nil {
			done, err = n.test(queue[0].request)
		}
		if done && err == nil {
			libmpi.Free(queue[0].buffer)
			queue = slices.Delete(queue, 0, 1)
		}
	}
	if err != nil {
		n.cutOff[process], queue = err, nil // MPI may still read the buffers, so they are not freed
	}
	keep(n.leavingFor, process, queue)
	return err
}

// keep stores a queue unless it is empty.
func keep(queues map[int][]batch, process int, queue []batch) {
	if queues[process] = queue; len(queue) == 0 {
		delete(queues, process)
	}
}

func (n *network) Poll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.movePosts()
}

func (n *network) movePosts() {
	for process := range n.leavingFor {
		_ = n.sendBatches(process) // the next Post returns it
	}
	for m, found := libmpi.Probe(n.postTag()); found; m, found = libmpi.Probe(n.postTag()) {
		buffer := libmpi.Buffer(m.Bytes)
		r, err := n.receive(m.From, m.Tag, address(buffer), m.Bytes)
		if err != nil {
			libmpi.Free(buffer)
			break
		}
		n.arriving[m.From], n.lately = append(n.arriving[m.From], batch{buffer, r}), true
	}
	for process, queue := range n.arriving {
		for len(queue) > 0 {
			done, err := n.test(queue[0].request)
			if !done && err == nil {
				break
			}
			if err != nil {
				n.cutOff[process] = err
			} else if n.cutOff[process] == nil {
				n.node.DeliverFrames(queue[0].buffer)
			}
			libmpi.Free(queue[0].buffer)
			queue = queue[1:]
		}
		keep(n.arriving, process, queue)
	}
}
