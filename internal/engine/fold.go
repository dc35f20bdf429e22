package engine

import (
	"context"
	"errors"

	"github.com/weftfabric/weft/internal/algorithm"
	"github.com/weftfabric/weft/internal/plan"
)

var errNilFold = errors.New("the fold is nil")

// DoFold runs a call that folds slices of T.
func DoFold[T any](ctx context.Context, c *Comm, kind plan.Kind, src, dst []T, root int, fold algorithm.FoldOf[T]) error {
	if !c.enter() {
		return c.refusal()
	}
	c.running = kind
	p, err := plan.Find[T](&c.plans, plan.Key{Form: plan.KindForm * plan.Form(kind), SrcLen: len(src), DstLen: len(dst), To: root})
	if fold == nil {
		err = errNilFold
	}
	c.accumulator.Rank, c.accumulator.Fold = c.rank, fold
	return c.runPlan(ctx, p, err, plan.Slice(src).Ptr, plan.Slice(dst).Ptr)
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
