//go:build mpi && cgo && linux

package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/transport/multihost"
	"github.com/weftfabric/weft/mpi/internal/libmpi"
)

const (
	noticeTag = 0

	// MPI has no way to wake a process, so notices are polled for.
	pollEvery      = 50 * time.Millisecond
	busyPollEvery  = time.Millisecond
	leavePollEvery = 10 * time.Millisecond // ranks leave the last count about this far apart

	// closeWithin bounds the wait for other ranks after a failure, of which one may be frozen.
	closeWithin = 5 * time.Second
	// finalizeWithin bounds the last messages and MPI_Finalize, once all ranks are known to have closed.
	finalizeWithin = time.Minute
)

// network is the multihost.Network of MPI.
type network struct {
	world     libmpi.World
	finalizes bool
	node      *multihost.Node
	closing   chan bool // whether after a failure
	left      chan error
	closed    chan error

	releaseProc func() // from jobenv.SpareProc

	mu         sync.Mutex // held in every call to MPI
	receives   map[libmpi.Request]struct{}
	background []background
	unreceived int64 // sends begun here less receives matched here
	leaving    bool
	posts

	discarding sync.Mutex // not mu, under which notices are delivered
	discards   []int      // tags
}

// background is a request that no call waits for.
type background struct {
	request  libmpi.Request
	buffer   []byte // from libmpi.Buffer, or nil
	incoming bool   // the buffer will hold a notice
	settled  func() // nil unless it was abandoned
}

func (n *network) MaxTag() int { return n.postTag() - 1 }

func (n *network) Send(process, tag int, p unsafe.Pointer, bytes int) (multihost.Request, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	r, err := n.send(process, tag, p, bytes, false)
	return multihost.Request(r), err
}

// send, receive and test keep count of the messages. The caller holds mu.
func (n *network) send(process, tag int, p unsafe.Pointer, bytes int, synchronous bool) (libmpi.Request, error) {
	if n.leaving {
		return 0, os.ErrClosed
	}
	return n.sendEvenIfLeaving(process, tag, p, bytes, synchronous)
}

func (n *network) sendEvenIfLeaving(process, tag int, p unsafe.Pointer, bytes int, synchronous bool) (libmpi.Request, error) {
	r, err := libmpi.Send(process, tag, p, bytes, synchronous)
	if err == nil {
		n.unreceived++
	}
	return r, err
}

func (n *network) receive(process, tag int, p unsafe.Pointer, bytes int) (libmpi.Request, error) {
	r, err := libmpi.Receive(process, tag, p, bytes)
	if err == nil {
		n.receives[r] = struct{}{}
	}
	return r, err
}

func (n *network) test(r libmpi.Request) (bool, error) {
	done, cancelled, err := r.Outcome()
	if done || err != nil {
		if _, receives := n.receives[r]; receives && !cancelled {
			n.unreceived--
		}
		delete(n.receives, r)
	}
	return done, err
}

func (n *network) Receive(process, tag int, p unsafe.Pointer, bytes int) (multihost.Request, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	r, err := n.receive(process, tag, p, bytes)
	return multihost.Request(r), err
}

func (n *network) Done(r multihost.Request) (bool, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.test(libmpi.Request(r))
}

// Abandon leaves a send for its receiver to discard, since MPI cannot be relied on to cancel one.
func (n *network) Abandon(r multihost.Request, settled func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	request := libmpi.Request(r)
	if _, receives := n.receives[request]; receives {
		request.Cancel()
	}
	n.background = append(n.background, background{request: request, settled: settled})
}

func (n *network) Discard(tag int) {
	n.discarding.Lock()
	defer n.discarding.Unlock()
	n.discards = append(n.discards, tag)
}

func (n *network) takeDiscards() (tags []int) {
	n.discarding.Lock()
	defer n.discarding.Unlock()
	tags, n.discards = n.discards, nil
	return tags
}

func (n *network) Notify(process int, notice []byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	buffer := libmpi.Buffer(len(notice))
	copy(buffer, notice)
	r, err := n.send(process, noticeTag, address(buffer), len(buffer), true)
	n.addBackground(background{request: r, buffer: buffer}, err)
}

func address(buffer []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(buffer)) }

// addBackground drops one that could not begin: the rank that misses a notice still has its timeout.
func (n *network) addBackground(c background, err error) {
	if err != nil {
		libmpi.Free(c.buffer)
		return
	}
	n.background = append(n.background, c)
}

func (n *network) Sleep(d time.Duration) {
	runtime.Gosched()
	// An idle Go program rounds time.Sleep up to a millisecond.
	interval := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&interval, nil) // if it is interrupted, the caller only polls sooner
}

func (n *network) Close(afterFailure bool) error {
	defer n.releaseProc()
	n.closing <- afterFailure
	if err := <-n.left; err != nil {
		return err
	}
	select {
	case err := <-n.closed:
		joined.Store(false)
		return err
	case <-time.After(finalizeWithin):
		return fmt.Errorf("mpi: MPI_Finalize has not returned after %v", finalizeWithin)
	}
}

// serve delivers notices and posts until Close, on the thread that started MPI.
func (n *network) serve() {
	timer := time.NewTimer(pollEvery)
	defer timer.Stop()
	for {
		select {
		case afterFailure := <-n.closing:
			err := n.leave(afterFailure)
			n.left <- err
			if err == nil {
				n.closed <- libmpi.Close(n.finalizes)
			}
			return
		case <-n.hurry:
			timer.Reset(busyPollEvery)
			continue
		case <-timer.C:
		}
		if n.poll(noticeTag) {
			timer.Reset(busyPollEvery)
		} else {
			timer.Reset(pollEvery)
		}
	}
}

// takeIn begins to receive the messages that have come with a tag. The caller holds mu.
func (n *network) takeIn(tag int) {
	for m, found := libmpi.Probe(tag); found; m, found = libmpi.Probe(tag) {
		buffer := libmpi.Buffer(m.Bytes)
		r, err := n.receive(m.From, m.Tag, address(buffer), m.Bytes)
		n.addBackground(background{request: r, buffer: buffer, incoming: m.Tag == noticeTag}, err)
		if err != nil {
			break
		}
	}
}

// poll takes in the messages with a tag and those to discard, and reports whether notices or posts are in flight.
func (n *network) poll(tag int) (busy bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.takeIn(tag)
	n.movePosts()
	busy, n.lately = n.lately || len(n.leavingFor)+len(n.arriving) > 0, false
	n.hurried = busy
	for _, unwanted := range n.takeDiscards() {
		n.takeIn(unwanted)
	}
	n.background = slices.DeleteFunc(n.background, func(c background) bool {
		done, err := n.test(c.request)
		if !done && err == nil {
			busy = busy || c.buffer != nil
			return false
		}
		if c.incoming && err == nil {
			n.node.Deliver(c.buffer)
		}
		if c.settled != nil {
			c.settled()
		}
		libmpi.Free(c.buffer)
		return true
	})
	return busy
}

var errLeftAlone = errors.New("mpi: some ranks have not closed their Comm, so MPI is not finalized: mpirun will end the job when this process exits")

// leave waits until no process has a message in flight, taking in whatever failed calls left behind. A send may be
// done long before its message arrives, so the processes count: none has more to send, and all sent must be received.
func (n *network) leave(afterFailure bool) error {
	n.mu.Lock()
	n.leaving = true
	n.mu.Unlock()
	buffer := libmpi.Buffer(8) // freed only when MPI is done with it
	inFlight := (*int64)(address(buffer))
	var (
		counting libmpi.Request
		allHere  time.Time
	)
	for start := time.Now(); ; n.Sleep(min(time.Since(start)/16, leavePollEvery)) {
		n.poll(libmpi.AnyTag)
		var counted bool
		var err error
		if counting != 0 {
			counted, err = counting.Done()
		} else if len(n.background)+len(n.leavingFor) == 0 {
			*inFlight = n.unreceived
			counting, err = libmpi.Sum(inFlight)
		}
		switch {
		case err != nil:
			return err
		case counted && *inFlight == 0:
			libmpi.Free(buffer)
			return nil
		case counted:
			counting, allHere = 0, cmp.Or(allHere, time.Now())
		case afterFailure && time.Since(start) > closeWithin:
			return errLeftAlone
		case !allHere.IsZero() && time.Since(allHere) > finalizeWithin:
			return fmt.Errorf("mpi: messages are still in flight after %v, so MPI is not finalized", finalizeWithin)
		}
	}
}
