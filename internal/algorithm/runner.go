// Package algorithm has the algorithms that work on every transport, because they are built from the transport's
// exchanges and collectives, or involve no other rank.
package algorithm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/plan"
)

// Comm is what the algorithms tell the Comm that runs them.
type Comm interface {
	plan.Progress
	// ShowProgress is Moved for a step that may have been slow.
	ShowProgress()
	// Ran names the algorithm of the running call.
	Ran(plan.Algorithm)
	// Interrupted returns the error for a context that has ended.
	Interrupted(ctx context.Context) error
	// Failed returns why the group has failed, or nil.
	Failed() error
	// Accumulator returns that of the running call.
	Accumulator() *Accumulator
}

// Runner runs them for one rank. It keeps its scratch memory, so that later calls do not allocate.
type Runner struct {
	*plan.Group
	comm  Comm
	steps plan.Cache // apart from the plans of the user's calls, which they would push out

	outer    plan.Plan // a copy of the plan whose steps are running
	scratch  []uint64
	operands []unsafe.Pointer
	uneven   uneven
}

// NewRunner returns the Runner of a rank of a group.
func NewRunner(group *plan.Group, comm Comm) *Runner {
	r := &Runner{Group: group, comm: comm, steps: plan.Cache{Group: group}, operands: make([]unsafe.Pointer, group.Size)}
	r.uneven.init(r)
	return r
}

// Run runs a plan whose algorithm is one of these.
func (r *Runner) Run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	algorithm := p.Algorithms[0]
	if algorithm == plan.Local {
		return r.local(p.Bind(src, dst))
	}
	defer r.comm.Ran(algorithm)
	r.outer = *p
	call := r.outer.Bind(src, dst)
	if algorithm == plan.Packed {
		return r.packed(ctx, &call)
	}
	whole := call.Call()
	if err := r.Step(ctx, &plan.Call{Kind: plan.Barrier, As: whole.As, Label: whole.Label}); err != nil {
		return err
	}
	if algorithm == plan.Chain {
		return r.chain(ctx, &call)
	}
	return r.pairwise(ctx, &call)
}

// Step runs one call as a part of another. Its buffers do not overlap, except as that kind of call allows.
func (r *Runner) Step(ctx context.Context, call *plan.Call) error {
	p, err := r.steps.FindCall(call)
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return r.comm.Interrupted(ctx)
	}
	r.comm.Ran(p.Algorithms[0])
	return p.Runner.Run(ctx, p, call.Src.Ptr, call.Dst.Ptr)
}

// Clear is [plan.Cache.Clear] for the plans of steps.
func (r *Runner) Clear() { r.steps.Clear() }

// reserve returns scratch memory. A spare word keeps the address of its end inside the allocation.
func reserve(scratch *[]uint64, bytes int) unsafe.Pointer {
	return unsafe.Pointer(&resize(scratch, bytes/8+1)[0])
}

// resize gives a slice n words of any value. A short one still has cache lines of its own.
func resize[T int64 | uint64](s *[]T, n int) []T {
	if cap(*s) < n {
		*s = make([]T, max(n, 16))
	}
	return (*s)[:n]
}
