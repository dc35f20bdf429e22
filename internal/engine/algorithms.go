package engine

import (
	"context"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/internal/algorithm"
	"github.com/weftfabric/weft/internal/plan"
)

// composedRunner is the Comm's algorithm.Runner, which it makes when that is first needed.
type composedRunner struct{ c *Comm }

func (r composedRunner) Run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	return r.c.algorithms().Run(ctx, p, src, dst)
}

func (c *Comm) algorithms() *algorithm.Runner {
	if c.composed == nil {
		c.composed = algorithm.NewRunner(c.plans.Group, c)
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

// Algorithms lists those that a Comm may take: its transport's, and those of package algorithm.
func (c *Comm) Algorithms() []plan.Algorithm {
	all := []plan.Algorithm{plan.Local, plan.Packed, plan.Chain, plan.Pairwise, plan.Padded, plan.Bruck, plan.Linear, plan.ReduceEach}
	for _, offer := range c.plans.Group.Offers {
		all = append(all, offer.Algorithm)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Force has later calls take an algorithm wherever it can run, or with [plan.None] the best again.
// All ranks force the same, between calls.
func (c *Comm) Force(a plan.Algorithm) {
	c.plans.Group.Forced = a
	c.algorithms().Clear()
	c.plans.Clear()
}
