package engine

import (
	"cmp"
	"context"
	"errors"
	"unsafe"

	"github.com/weftfabric/weft/internal/algorithm"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

// Every call enters the Comm, begins, defers leave, and ends. Any error but a second concurrent call breaks the Comm.

var (
	errNilContext = errors.New("the context is nil")
	errNilFold    = errors.New("the fold is nil")

	// ErrNilBuffer is for a buffer from C, since no slice with elements is nil.
	ErrNilBuffer = errors.New("a buffer that this rank needs is NULL")
)

// caller is the part of a Comm that only its running call uses.
type caller struct {
	running     plan.Kind // the user's call, of which the transport may be running a step
	ran         plan.Algorithm
	unfinished  bool // it has begun and has yet to end, so if it leaves now it is panicking
	plans       plan.Cache
	composed    *algorithm.Runner // nil until needed
	accumulator algorithm.Accumulator
}

// Do runs a call on slices of T. A collective has its root, if any, in to.
// The usual case is written out, since a short call takes little longer than a few function calls would.
//
//go:nosplit
func Do[T any](ctx context.Context, c *Comm, src *T, srcLen int, dst *T, dstLen int, form plan.Form, to, from int) error {
	if !c.enter() {
		return c.refusal()
	}
	srcPtr, dstPtr := unsafe.Pointer(src), unsafe.Pointer(dst)
	e := *c.plans.Bucket(form, unsafe.Sizeof(*new(T)), srcLen+dstLen, to)
	for ; e != nil; e = e.Next {
		if _, same := e.Element.(plan.ElementOf[T]); same &&
			e.Key.Form == form && e.Key.SrcLen == srcLen && e.Key.DstLen == dstLen && e.Key.To == to && e.Key.From == from {
			goto found
		}
	}
	return c.planAndRun(ctx, plan.ElementOf[T]{}, plan.Key{Form: form, SrcLen: srcLen, DstLen: dstLen, To: to, From: from}, srcPtr, dstPtr)

found:
	if ctx == nil || e.Overlaps(srcPtr, dstPtr) || unfreed.sorted.Load() != nil {
		return c.runPlan(ctx, &e.Plan, nil, srcPtr, dstPtr)
	}
	c.running, c.ran, c.unfinished = e.Kind, e.Algorithms[0], true
	defer c.leave()
	if ctx.Err() != nil {
		return c.end(0, c.Interrupted(ctx))
	}
	if err := e.Runner.Run(ctx, &e.Plan, srcPtr, dstPtr); err != nil {
		return c.end(0, err)
	}
	c.unfinished = false
	addRelease(&c.meter.bytes, uint64(e.Bytes))
	addRelease(&c.meter.calls, 1)
	return nil
}

func (c *Comm) planAndRun(ctx context.Context, element plan.Element, key plan.Key, src, dst unsafe.Pointer) error {
	c.running = key.Form.Kind()
	p, err := c.plans.Add(element, key)
	return c.runPlan(ctx, p, err, src, dst)
}

// DoElements is Do for a call that folds, or whose element type is known only at run time.
func (c *Comm) DoElements(ctx context.Context, element plan.Element, key plan.Key, src, dst unsafe.Pointer, fold algorithm.Fold) error {
	if !c.enter() {
		return c.refusal()
	}
	c.running = key.Form.Kind()
	p, err := c.plans.Find(element, key)
	switch {
	case err != nil:
	case fold == nil && p.Kind.Folds():
		err = errNilFold
	case src == nil && p.SrcLen > 0, dst == nil && p.DstLen > 0:
		err = ErrNilBuffer
	}
	c.accumulator.Rank, c.accumulator.Fold = c.rank, fold
	return c.runPlan(ctx, p, err, src, dst)
}

// Do runs a call on buffers.
func (c *Comm) Do(ctx context.Context, call *plan.Call) error {
	if !c.enter() {
		return c.refusal()
	}
	c.running = call.Kind
	p, err := c.plans.FindCall(call)
	return c.runPlan(ctx, p, err, call.Src.Ptr, call.Dst.Ptr)
}

// runPlan is the rest of a call that has entered and been planned. It checks what a plan cannot.
func (c *Comm) runPlan(ctx context.Context, p *plan.Plan, err error, src, dst unsafe.Pointer) error {
	c.unfinished = true
	defer c.leave()
	if err != nil {
		return c.end(0, ArgumentError{err})
	}
	switch c.running, c.ran = p.Kind, p.Algorithms[0]; {
	case ctx == nil:
		err = errNilContext
	case p.Overlaps(src, dst):
		err = plan.ErrOverlap
	case p.SrcLen > 0 && Gone(src) || p.DstLen > 0 && Gone(dst):
		err = errGone
	case ctx.Err() != nil:
		err = c.Interrupted(ctx)
	default:
		err = p.Runner.Run(ctx, p, src, dst)
	}
	return c.end(p.Bytes, err)
}

// DoUneven runs an uneven call, and sets its Result.
func (c *Comm) DoUneven(ctx context.Context, u *algorithm.Uneven) error {
	if !c.enter() {
		return c.refusal()
	}
	c.running, c.unfinished = u.Kind, true
	defer c.leave()
	err := u.Check(c.rank, c.size)
	switch {
	case err != nil:
		err = ArgumentError{err}
	case ctx == nil:
		err = errNilContext
	case gone(u.Src.Ptr, u.Dst.Ptr):
		err = errGone
	default:
		err = c.algorithms().RunUneven(ctx, u)
	}
	return c.end(max(u.Src.Len, u.Result.Len)*u.Layout.Size(), err)
}

// Interrupted is the error of a call, or a step of one, whose context ended before it began. If a peer's failure ended it, the fault says more.
func (c *Comm) Interrupted(ctx context.Context) error {
	if f, ok := errors.AsType[*fault.Fault](c.transport.Ended()); ok && f.Relayed && fault.CancelledByPeer(ctx) {
		return f
	}
	return fault.Interrupted(ctx, nil)
}

// end counts a call, and reports its error.
func (c *Comm) end(bytes int, err error) error {
	c.unfinished, c.accumulator.Fold = false, nil
	if err != nil {
		c.EndWait(wait.Clock())
		err, bytes = c.failIn(c.running, err), 0
		c.transport.Reclaim()
	}
	addRelease(&c.meter.bytes, uint64(bytes))
	addRelease(&c.meter.calls, 1)
	return err
}

// leave is deferred, so that a panic does not leave Close and the peers waiting. It is small enough to be inlined.
func (c *Comm) leave() {
	if c.unfinished || c.state.Add(^(stateBusy-1))&(stateClosed|stateAwaited) != 0 {
		c.leaveSlowly()
	}
}

// leaveSlowly ends a call that is panicking, and tells whoever waits for the call to end.
func (c *Comm) leaveSlowly() {
	if c.unfinished {
		_ = c.end(0, cmp.Or(c.Accumulator().Err, fault.ErrPanicked))
		c.leave()
		return
	}
	state := c.state.Load() // with either bit set, no other call can have entered
	if state&stateAwaited != 0 {
		c.callEnded()
	}
	if state&stateClosed != 0 {
		close(c.idle)
	}
}
