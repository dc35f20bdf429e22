// Package conformance is what every kind of Comm must do, as functions that each rank runs.
// It does not import testing, so the ranks may be goroutines, child processes or an MPI job.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weftfabric/weft"
)

// Config fits the suite to a transport. All ranks pass the same.
type Config struct {
	Seed   uint64
	Rounds int // random calls in each case that checks results
	MaxLen int // elements in one rank's block, at most

	// RankOrder says that the transport folds in rank order, so that any floats can be checked.
	// Otherwise floats are those whose sums are exact in any order.
	RankOrder bool
}

// Case is one thing to check. Every rank of a group calls Run, which returns nil if all was as promised.
type Case struct {
	Name string
	// Breaks says that the case leaves its Comm broken or closed, and so needs one of its own.
	// Such a case needs at least two ranks.
	Breaks bool
	Run    func(ctx context.Context, c *weft.Comm) error
}

// Cases returns the whole suite.
func Cases(config Config) []Case {
	return append([]Case{
		{Name: "collectives", Run: config.collectives},
		{Name: "exchanges", Run: config.exchanges},
		{Name: "sides-match-separately", Run: config.separateSides},
		{Name: "exchanges-in-place", Run: inPlace(8, 100, 150, 300, 3000)},
		{Name: "memory-is-reused-clean", Run: reuse},
		{Name: "same-bits", Run: config.sameBits},
		{Name: "narrow-sums-round-once", Run: roundOnce},
		{Name: "narrow-averages-and-products", Run: averageAndProduct},
		{Name: "bitwise", Run: bitwise},
		{Name: "floating-point-modes", Run: config.inEveryMode},
		{Name: "uneven", Run: config.uneven},
		{Name: "ordered", Run: config.ordered},
		{Name: "folds-of-any-size", Run: foldsOfAnySize},
		{Name: "names-of-types-do-not-matter", Run: namesDoNotMatter},
		{Name: "foreign-floats-move", Run: foreignFloatsMove},
		{Name: "each-algorithm", Run: config.eachAlgorithm},
		{Name: "stats", Run: stats},
		{Name: "split", Run: config.split},
		pairwise(Case{Name: "collectives", Run: config.collectives}),
		pairwise(Case{Name: "uneven", Run: config.uneven}),
		pairwise(Case{Name: "same-bits", Run: config.sameBits}),
		pairwise(Case{Name: "narrow-sums-round-once", Run: roundOnce}),
		pairwise(Case{Name: "floating-point-modes", Run: config.inEveryMode}),
	}, slices.Concat(config.messageCases(), lostMessageCases(), config.failureCases(), orderedFailureCases(), refusalCases(), foreignFloatCases())...)
}

// split runs collectives in a child and its parent at once, and then in a grandchild that outlives the child.
func (config Config) split(ctx context.Context, c *weft.Comm) error {
	config.Rounds = config.Rounds/4 + 1
	color := c.Rank()%3 - 1
	child, err := c.Split(ctx, color, -c.Rank())
	if err != nil {
		return err
	}
	if (child == nil) != (color < 0) {
		return fmt.Errorf("color %d gave a nil Comm: %t", color, child == nil)
	}
	inChild := make(chan error, 1)
	go func() { inChild <- config.useChild(ctx, c, child) }()
	return errors.Join(config.collectives(ctx, c), <-inChild)
}

func (config Config) useChild(ctx context.Context, parent, child *weft.Comm) error {
	if child == nil {
		return nil
	}
	defer child.Close()
	mine, err := weft.Alloc[int32](parent, 1)
	if err != nil {
		return err
	}
	mine[0] = int32(parent.Rank())
	members := make([]int32, child.Size())
	if err := weft.AllGather(ctx, child, mine, members); err != nil {
		return err
	}
	last := parent.Rank() + (parent.Size()-1-parent.Rank())/3*3
	for i, member := range members {
		if int(member) != last-3*i || members[child.Rank()] != mine[0] || len(members) != last/3+1 {
			return fmt.Errorf("parent rank %d is rank %d of %v, want every third rank downwards", mine[0], child.Rank(), members)
		}
	}
	grandchild, err := child.Split(ctx, child.Rank()/2, 0)
	if err != nil {
		return err
	}
	defer grandchild.Close()
	if err := errors.Join(config.collectives(ctx, child), child.Close(), weft.Free(parent, mine)); err != nil {
		return err
	}
	return config.exchanges(ctx, grandchild)
}
