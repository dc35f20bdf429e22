package main

import (
	"context"
	"slices"
	"time"

	"github.com/weftfabric/weft"
)

// An item is a number of a request, or one of its factors. Any struct without pointers can be sent.
type item struct {
	index int // in the request
	value uint64
}

// unfinished is the last factor of a number whose time ran out.
const unfinished = 0

// handle is one request, and all ranks call it. Rank 0 brings the numbers and the time they may take,
// and gets the factors; it computes nothing. ctx is the process's, since its end would break the group.
func handle(ctx context.Context, c *weft.Comm, numbers []uint64, budget, stall time.Duration) ([]item, error) {
	c.SetTimeout(stall)
	if c.Rank() != 0 {
		c.SetTimeout(-1) // the next request may be hours away
	}
	header := []time.Duration{budget}
	if err := weft.Broadcast(ctx, c, header, 0); err != nil {
		return nil, err
	}
	c.SetTimeout(stall)
	budget = header[0]
	deadline := time.Now().Add(budget)

	// Each worker takes a share of the request.
	workers := c.Size() - 1
	items := make([]item, len(numbers))
	for i, n := range numbers {
		items[i] = item{i, n}
	}
	items, counts := byRank(items, c.Size(), func(it item) int { return 1 + it.index%workers })
	share, err := weft.ScatterV(ctx, c, items, counts, nil, 0)
	if err != nil {
		return nil, err
	}

	// It dispatches each number to the worker that owns it, as a mixture of experts routes tokens.
	share, counts = byRank(share, c.Size(), func(it item) int { return 1 + int(it.value%uint64(workers)) })
	mine, err := weft.AllToAllV(ctx, c, share, counts, nil, nil)
	if err != nil {
		return nil, err
	}

	// A worker that runs out of time stops computing, but still makes the call that the others wait in.
	var factors []item
	for _, it := range mine {
		factors = appendFactors(factors, it, deadline)
	}
	c.SetTimeout(budget + stall)
	return weft.GatherV(ctx, c, factors, nil, nil, 0)
}

// byRank puts items in the order of the ranks they go to, and counts those of each.
func byRank(items []item, size int, rank func(item) int) (sorted []item, counts []int) {
	blocks, counts := make([][]item, size), make([]int, size)
	for _, it := range items {
		r := rank(it)
		blocks[r] = append(blocks[r], it)
		counts[r]++
	}
	return slices.Concat(blocks...), counts
}

func appendFactors(factors []item, number item, deadline time.Time) []item {
	n := number.value
	for d := uint64(2); d <= n/d; d++ {
		if d%1024 == 2 && time.Now().After(deadline) {
			return append(factors, item{number.index, unfinished})
		}
		for ; n%d == 0; n /= d {
			factors = append(factors, item{number.index, d})
		}
	}
	if n > 1 {
		factors = append(factors, item{number.index, n})
	}
	return factors
}
