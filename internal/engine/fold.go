package engine

import (
	"context"

	"github.com/weftfabric/weft/internal/algorithm"
	"github.com/weftfabric/weft/internal/plan"
)

// DoFold runs a call that folds slices of T.
func DoFold[T any](ctx context.Context, c *Comm, kind plan.Kind, src, dst []T, root int, fold algorithm.FoldOf[T]) error {
	var f algorithm.Fold
	if fold != nil {
		f = fold
	}
	key := plan.Key{Form: plan.KindForm * plan.Form(kind), SrcLen: len(src), DstLen: len(dst), To: root}
	return c.DoElements(ctx, plan.ElementOf[T]{}, key, plan.Slice(src).Ptr, plan.Slice(dst).Ptr, f)
}

// Failed is [fault.Link]'s, for the running call.
func (c *Comm) Failed() error { return c.member.Link.Failed() }

// Accumulator returns that of the user's call, of which this Comm may be running a step.
func (c *Comm) Accumulator() *algorithm.Accumulator {
	if c.outer != nil {
		return c.outer.Accumulator()
	}
	return &c.accumulator
}
