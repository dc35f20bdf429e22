package conformance

import (
	"context"
	"fmt"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// eachAlgorithm forces each algorithm that the Comm has on each kind of call that it takes, and demands that it ran.
func (config Config) eachAlgorithm(ctx context.Context, c *weft.Comm) error {
	for _, a := range (*engine.Comm)(c).Algorithms() {
		for kind := range plan.Kind(plan.NumKinds) {
			if call := calls.Find(kind.String()); call != nil && mustRun(a, kind, c.Size()) {
				if err := config.force(ctx, c, a, call); err != nil {
					return fmt.Errorf("forced to %v: %w", a, err)
				}
			}
		}
	}
	return nil
}

// mustRun reports whether some call of a kind can be made to take an algorithm, in a group of this size.
func mustRun(a plan.Algorithm, kind plan.Kind, size int) bool {
	switch {
	case !a.Takes(kind) || a == plan.Packed: // slices have no strides
		return false
	case size == 1 || a == plan.Local:
		return size == 1 && a == plan.Local && !kind.Uneven()
	case kind.Uneven():
		return a >= plan.Eager || a == plan.Pairwise
	case a >= plan.Inline && a <= plan.DirectLend:
		return kind.Exchange() || size == 2 && (kind != plan.Barrier || a == plan.Inline)
	case a >= plan.GroupInline && a <= plan.GroupLend && size == 2:
		return kind.Ordered() && a != plan.GroupInline
	case a == plan.GroupInline: // the counter takes no other kinds inline, and the tree has a test of its own
		return kind == plan.Barrier
	case a >= plan.GroupStaged && a <= plan.GroupLend:
		return kind != plan.Barrier
	}
	return true
}

// force checks calls until one has run as the algorithm on some rank. The first few need not: their lengths or their
// buffers may not suit it, and whether one rank finds the other's buffers lent depends on who comes first.
func (config Config) force(ctx context.Context, c *weft.Comm, a plan.Algorithm, call *calls.Call) error {
	const batches = 50
	comm, ran := (*engine.Comm)(c), []int32{0}
	config.Rounds, config.MaxLen = 4, 8
	for range batches {
		comm.Force(a)
		config.Seed++
		err := config.eachRound(ctx, c, func(r *round) error {
			err := r.forced(call)
			if comm.Algorithm() == a {
				ran[0] = 1
			}
			return err
		})
		if comm.Force(plan.None); err != nil {
			return err
		}
		if err := weft.AllReduce(ctx, c, ran, ran, weft.Max); err != nil || ran[0] == 1 {
			return err
		}
	}
	return fmt.Errorf("it never ran a %s", call.Name)
}

// forced checks one call, whose length is by turns that of data in a post, of one chunk of a tiny ring, and of several.
func (r *round) forced(call *calls.Call) error {
	rank, size := r.c.Rank(), r.c.Size()
	if call.Senders == calls.Nobody {
		return r.c.Barrier(r.ctx)
	}
	if call.Uneven {
		r.number = slices.Index(unevenCalls, call)
		return r.uneven()
	}
	r.element, r.op = calls.ElementOf(kernel.Float32), kernel.Add
	p, n := calls.Ring(rank, size, r.shared.IntN(size)), [...]int{5, 40, 150, 700}[r.number]
	if call.Exchange() {
		p.To, p.From = min(rank^1, size-1), min(rank^1, size-1)
	}
	return r.check(call, p, slices.Repeat([]int{n}, size), r.coin() || call.InPlace)
}
