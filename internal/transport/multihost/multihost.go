// Package multihost is the transport of a group that spans hosts. Ranks on a host share memory, and the lowest of
// them, its leader, carries the host's part of each collective over a [Network]. Package mpi supplies that.
//
// The network only ever sees staging buffers, never the caller's: a transfer cannot be taken back,
// and one that a failed call leaves behind must touch nothing that matters.
package multihost

import (
	"errors"
	"sync"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// Request is a transfer that a Network has begun. It is never zero.
type Request uint64

// Network moves bytes between processes. All methods may be called concurrently, and only Sleep and Close block.
type Network interface {
	// The n-th Send to a process with a tag matches its n-th Receive from this one with that tag,
	// which may have room for more. Tags are from 1 to MaxTag.
	Send(process, tag int, p unsafe.Pointer, bytes int) (Request, error)
	Receive(process, tag int, p unsafe.Pointer, bytes int) (Request, error)
	MaxTag() int

	// Done moves all transfers on. A request is spent once it is done, has failed or is abandoned.
	Done(Request) (bool, error)
	// Abandon calls settled, from any goroutine, once the request's buffer will not be touched again.
	Abandon(r Request, settled func())
	// Discard soon takes in the messages that have come with a tag, so that their sends end. Deliver may call it.
	Discard(tag int)

	// Notify has the other process pass a copy of the notice to [Node.Deliver], whatever else it is doing.
	Notify(process int, notice []byte)

	// Post has the other process pass a copy of two slices, end to end, to [Node.DeliverFrames], whatever else either is doing.
	// Posts to one process keep their order, and several may be passed as one.
	Post(process int, head, payload []byte) error
	// Poll passes on the posts that have come. Without it they take longer.
	Poll()

	// Sleep is [time.Sleep], but precise enough to come between polls.
	Sleep(time.Duration)

	// Close follows that of the process's last group. After a nil error no buffer is touched again.
	Close(afterFailure bool) error
}

// Options are a process's settings. All but Timeout must be equal throughout a job.
type Options struct {
	Timeout time.Duration // as weft.Options.Timeout
	Tuning  Tuning        // the zero value is the default
}

// LocalTimeout is the timeout for a host's own Comm. It is the longer, so that a leader
// times out and finds the rank at fault before the ranks that wait for it do.
func (o Options) LocalTimeout() time.Duration {
	timeout := wait.Timeout(o.Timeout)
	return timeout + timeout/4 + 100*time.Millisecond
}

// Tuning is the sizes at which the protocols change, in bytes.
type Tuning struct {
	Segment  int // the most that is staged at once
	Inline   int // the most that travels with a signature
	OneRound int // the most that a leader sends in all to save a round
}

var defaultTuning = Tuning{Segment: 1 << 20, Inline: 8 << 10, OneRound: 128 << 10}

// Node is one process's part in a job, and what all its groups share.
type Node struct {
	network Network
	opts    Options
	// anchor keeps the host's shared memory, and so the staging buffers, until the network is done with them.
	anchor        *engine.Comm
	process, size int // this one's number, and how many the job has
	waits         fault.Waits

	answering sync.Mutex // keeps the network open while an answer is sent
	answers   bool

	mu      sync.Mutex
	inboxes map[int]*inbox
	issued  int
	groups  int
}

// NewNode returns a Node that takes notices for the job's first group, even before [Node.Start].
func NewNode(network Network, opts Options) *Node {
	return &Node{network: network, opts: opts, inboxes: map[int]*inbox{0: {}}, issued: 1}
}

// Start returns the Comm of all processes. hostOf says which are together, and local and anchor are
// Comms that share this host's memory: the first of its processes in their order, the second of any.
func (n *Node) Start(process int, hostOf []int, local, anchor *engine.Comm) *engine.Comm {
	members := make([]member, len(hostOf))
	for i, host := range hostOf {
		members[i] = member{process: i, host: host}
	}
	n.anchor, n.process, n.size = anchor, process, len(members)
	n.setAnswering(true)
	c := engine.New(n.newGroup(members, process, local), process, len(members))
	c.ClaimGoroutine()
	return c
}

// channel keeps apart the kinds of message that two ranks of a group may have in flight.
type channel int

const (
	collectives channel = iota
	forward             // from an exchange's sender
	backward            // from its receiver
	channels
)

// tag is what the owner of an inbox receives on.
func (c channel) tag(inbox int) int { return 1 + inbox*int(channels) + int(c) }

// openInbox never gives a number twice, since messages for a broken group may arrive at any time.
func (n *Node) openInbox() (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.issued >= n.network.MaxTag()/int(channels) {
		return 0, errors.New("this process has made as many groups as the network has tags for")
	}
	n.inboxes[n.issued] = &inbox{}
	n.issued++
	return n.issued - 1, nil
}

func (n *Node) closeInbox(number int) {
	n.mu.Lock()
	delete(n.inboxes, number)
	n.mu.Unlock()
	n.discard(number)
}

// discard drops what failed calls have sent to a closed inbox. A rank that sends more closes later, and says so.
func (n *Node) discard(inbox int) {
	for c := range channels {
		n.network.Discard(c.tag(inbox))
	}
}

func (n *Node) retain(inboxNumber int) *inbox {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.groups++
	return n.inboxes[inboxNumber]
}

func (n *Node) release(failed bool) error {
	n.mu.Lock()
	n.groups--
	last := n.groups == 0
	n.mu.Unlock()
	if !last {
		return nil
	}
	n.setAnswering(false)
	if err := n.network.Close(failed); err != nil {
		return err
	}
	return n.anchor.Close()
}
