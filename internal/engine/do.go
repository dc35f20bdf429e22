package engine

import (
	"context"
	"errors"
	"unsafe"

	"github.com/weftfabric/weft/internal/algorithm"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

// Every call enters the Comm, defers conclude, finds its plan and has that run.
// Any error but a second concurrent call breaks the Comm.

var (
	errPanicked   = fault.ErrPanicked
	errNilContext = errors.New("the context is nil")
)

// caller is the part of a Comm that only its running call uses.
type caller struct {
	running  plan.Kind // the user's call, of which the transport may be running a step
	ran      plan.Algorithm
	plans    plan.Cache
	composed *algorithm.Runner // nil until needed
}

// Do runs a call on slices of T. A collective has its root, if any, in to.
func Do[T any](ctx context.Context, c *Comm, src, dst []T, kind plan.Kind, op kernel.Op, to, from int) (err error) {
	if !c.enter() {
		return c.refusal()
	}
	c.running, err = kind, errPanicked
	defer c.conclude(&err)
	p, planErr := plan.Find[T](&c.plans, kind, op, len(src), len(dst), to, from)
	if planErr != nil {
		return planErr
	}
	return c.run(ctx, p, unsafe.Pointer(unsafe.SliceData(src)), unsafe.Pointer(unsafe.SliceData(dst)))
}

// Do runs a call on buffers.
func (c *Comm) Do(ctx context.Context, call *plan.Call) (err error) {
	if !c.enter() {
		return c.refusal()
	}
	c.running, err = call.Kind, errPanicked
	defer c.conclude(&err)
	p, planErr := c.plans.FindCall(call)
	if planErr != nil {
		return planErr
	}
	return c.run(ctx, p, call.Src.Ptr, call.Dst.Ptr)
}

// run checks what a plan cannot, and runs it.
func (c *Comm) run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) (err error) {
	switch c.ran = p.Algorithms[0]; {
	case ctx == nil:
		return errNilContext
	case p.Overlaps(src, dst):
		return plan.ErrOverlap
	case gone(src, dst) && (p.SrcLen > 0 && Gone(src) || p.DstLen > 0 && Gone(dst)):
		return errGone
	case p.Composed:
		err = c.algorithms().Run(ctx, p, src, dst)
	default:
		err = c.transport.Run(ctx, p, src, dst)
	}
	if err == nil {
		c.meter.count(p.Bytes)
	}
	return err
}

// DoUneven runs an uneven call, and sets its Result.
func (c *Comm) DoUneven(ctx context.Context, u *algorithm.Uneven) (err error) {
	if !c.enter() {
		return c.refusal()
	}
	c.running, err = u.Kind, errPanicked
	defer c.conclude(&err)
	switch err := u.Check(c.rank, c.size); {
	case err != nil:
		return err
	case ctx == nil:
		return errNilContext
	case gone(u.Src.Ptr, u.Dst.Ptr):
		return errGone
	}
	if err := c.algorithms().RunUneven(ctx, u); err != nil {
		return err
	}
	c.meter.count(max(u.Src.Len, u.Result.Len) * u.Layout.Size())
	return nil
}

// conclude leaves a call, and reports its error. It is deferred, so that a panic does not leave Close and the peers waiting.
func (c *Comm) conclude(err *error) {
	if c.meter.waited.Load()&1 != 0 {
		c.EndWait(wait.Clock())
	}
	if *err != nil {
		*err = c.failIn(c.running, *err)
		c.transport.Reclaim()
	}
	c.notifyIdle(c.markIdle())
}

func (c *Comm) algorithms() *algorithm.Runner {
	if c.composed == nil {
		c.composed = algorithm.NewRunner(c.plans.Group, c, c.transport)
	}
	return c.composed
}

// Step runs a call as a part of the running one, for a transport's Subgroup.
func (c *Comm) Step(ctx context.Context, call *plan.Call) error {
	return c.algorithms().Step(ctx, call)
}

// Ran is for whoever runs a plan by another algorithm than its first.
func (c *Comm) Ran(a plan.Algorithm) { c.ran = a }

// Algorithm returns the one by which this rank ran its last call. It must not be called during a call.
func (c *Comm) Algorithm() plan.Algorithm { return c.ran }

// Force has later calls take an algorithm wherever it can run, or with [plan.None] the best again.
// All ranks force the same, between calls.
func (c *Comm) Force(a plan.Algorithm) {
	c.plans.Group.Forced = a
	c.algorithms().Clear()
	c.plans.Clear()
}
