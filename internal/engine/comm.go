package engine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

var (
	errClosed error = fault.Matching(os.ErrClosed, "the Comm is closed")
	errBusy         = errors.New("the Comm is in another call: it takes one at a time, so give each goroutine its own with Split, and in a Stream use the one that it passes")
	errNoComm       = errors.New("the Comm is nil or was not made by Run, Join or Split")
)

// Bits of Comm.state. A call may start only when it is exactly stateOpen.
const (
	stateOpen uint32 = 1 << iota
	stateBusy
	stateBroken
	stateClosed
	stateAwaited // memory waits for the running call to end
)

// Comm is one rank's handle on a group. It is what a weft.Comm points to.
type Comm struct {
	_          [64]byte // Comms of different ranks are neighbours on the heap
	state      atomic.Uint32
	meter      meter
	progress   progress
	rank, size int
	transport  Transport
	family     *family
	world      []int // the world's rank of each of these; nil in the world itself
	worldSize  int
	member     *fault.Member
	outer      *Comm // nil unless the Comm is a part of that one
	ofStream   bool

	timeout     atomic.Int64 // from SetTimeout, or zero
	timedCall   uint64       // the call, from 1, that has read it
	callTimeout time.Duration
	monitor     monitor

	cause     atomic.Pointer[error]
	idle      chan struct{} // closed by the call that Close interrupted, when it has returned
	memory    memory
	attached  attachment
	messages  messages
	closeOnce sync.Once
	caller
	_ [64]byte
}

// New makes the Comm of one rank of a transport's group.
func New(transport Transport, rank, size int) *Comm { return newRoot(transport, rank, size, &family{}) }

// Beside is New for a rank that has this Comm too. The two are then related as if by Split.
func (c *Comm) Beside(transport Transport, rank, size int) *Comm {
	return newRoot(transport, rank, size, c.family)
}

func newRoot(transport Transport, rank, size int, f *family) *Comm {
	c := newComm(transport, rank, size, f)
	transport.Bind(c, nil)
	f.add(c)
	return c
}

func newComm(transport Transport, rank, size int, f *family) *Comm {
	c := &Comm{rank: rank, size: size, worldSize: size, transport: transport, family: f, idle: make(chan struct{})}
	c.plans.Group = &plan.Group{Rank: rank, Size: size, Offers: transport.Offers(), Transport: transport, Composed: composedRunner{c}}
	c.state.Store(stateOpen)
	c.watch()
	return c
}

// Rank is NoRank for a nil Comm.
func (c *Comm) Rank() int {
	if c == nil {
		return plan.NoRank
	}
	return c.rank
}

// Size is zero for a nil Comm.
func (c *Comm) Size() int {
	if c == nil {
		return 0
	}
	return c.size
}

// Err says why the Comm takes no more calls, or why Done is closed, or is nil.
func (c *Comm) Err() error {
	if c != nil && c.cause.Load() == nil {
		if err := c.monitor.result.Err(); err != nil {
			return err
		}
	}
	return c.unusable()
}

func (c *Comm) unusable() error {
	if c == nil || c.transport == nil {
		return fmt.Errorf("weft: %w", errNoComm)
	}
	if cause := c.cause.Load(); cause != nil {
		return *cause
	}
	if c.state.Load()&stateClosed != 0 {
		return fmt.Errorf("weft: %w", errClosed)
	}
	return nil
}

// Reject breaks the Comm because its caller found its own arguments wrong, so that peers do not wait.
// It returns the error to give the user.
func (c *Comm) Reject(err error) error {
	if !c.enter() {
		return c.refusal()
	}
	defer c.leave()
	defer addRelease(&c.meter.calls, 1)
	return c.fail(c.report("", err, "", c.meter.sequence()), err)
}

// Abort is [Transport.Abort], for a transport that is built on this Comm.
func (c *Comm) Abort(cause error) { c.transport.Abort(cause) }

func (c *Comm) enter() bool {
	return c != nil && c.state.CompareAndSwap(stateOpen, stateOpen|stateBusy)
}

func (c *Comm) refusal() error {
	if err := c.unusable(); err != nil {
		return err
	}
	return fmt.Errorf("weft: %w", errBusy)
}

// failIn is fail for the running call.
func (c *Comm) failIn(kind plan.Kind, cause error) error {
	err := c.report(fmt.Sprintf("weft: %v: ", kind), cause, kind.String(), c.meter.sequence())
	if r, ok := errors.AsType[*reported](err); ok && c.accumulator.Panic != nil {
		r.cause = errors.Join(r.cause, c.accumulator.Panic) // which only this rank's error wraps
	}
	c.noteBlame(err) // not in Reject, whose cause may count the ranks of another Comm
	return c.fail(err, cause)
}

// fail keeps the first err for later calls, and tells the peers its cause.
func (c *Comm) fail(err, cause error) error {
	c.cause.CompareAndSwap(nil, &err)
	c.state.Or(stateBroken)
	c.stopMessages()
	c.transport.Abort(cause)
	c.member.GiveUp()
	_ = c.monitor.end()
	return err
}

// Close leaves the group, first ending its running calls and its streams. Only the first Close does anything.
func (c *Comm) Close() error {
	if c == nil || c.transport == nil {
		return nil
	}
	var err error
	c.closeOnce.Do(func() {
		busy := c.state.Or(stateClosed)&stateBusy != 0
		if c.closeMessages(); busy {
			c.transport.Abort(errClosed)
			<-c.idle
		}
		after := cmp.Or(c.monitor.end(), c.passingOnBlame(fault.Left(c.rank)))
		for _, s := range c.family.openStreams() {
			if s.parent == c {
				_ = s.free() // its own Close reports it
			}
		}
		c.detach()
		c.transport.Leave(after)
		err = c.closeTransport()
		c.family.remove(c)
	})
	return err
}
