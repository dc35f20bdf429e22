package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/weftfabric/weft/internal/kernel"
)

// The first step of an uneven call is an even one on a table of counts and capacities. It carries the uneven
// call's signature in place of its own, so nobody reads the table unless all agree on the call.

// agree fills in the plan.
func (p *plan) agree(ctx context.Context) error {
	switch {
	case p.Kind == AllToAllV:
		return p.tradeCounts(ctx)
	case p.Kind.FromRoot():
		return p.spreadCounts(ctx)
	}
	return p.gatherCounts(ctx)
}

// share runs that first step.
func (p *plan) share(ctx context.Context, kind Kind, op kernel.Op, mine, table []int64) error {
	asked := Call{Kind: p.Kind, Type: p.Layout.Unit, Op: p.Op, Root: p.Root, Label: (*Label)(p.Layout.Label)}
	if p.Kind.Reduces() {
		asked.Src.Len = p.Src.Len * p.Layout.Units
	}
	return p.step(ctx, &Call{
		Kind: kind, Type: kernel.Int64, Op: op, Src: Slice(mine), Dst: Slice(table), Label: asked.Label, agreesOn: p.workspace().ask(&asked),
	})
}

// gatherCounts is for the calls in which each rank knows its own block.
func (p *plan) gatherCounts(ctx context.Context) error {
	own, room := int64(p.Src.Len), int64(p.Dst.Len)
	if p.Kind == ReduceScatterV {
		own, room = room, tooMany
	} else if p.Kind.ToRoot() && p.rank != p.Root {
		room = tooMany
	}
	table := resize(&p.workspace().table, 2*p.size)
	mine := table[2*p.rank:][:2]
	mine[0], mine[1] = own, room
	if err := p.share(ctx, AllGather, 0, mine, table); err != nil {
		return err
	}
	for rank := range p.size {
		table[rank], room = table[2*rank], min(room, table[2*rank+1])
	}
	if err := p.adopt(table[:p.size]); err != nil || table[p.rank] != own {
		return ErrCorrupt
	}
	total := p.received.sum()
	if p.Kind == ReduceScatterV && total != int64(p.Src.Len) {
		return Matching(ErrMismatch, fmt.Sprintf("%v: src has %d elements, but the lengths of the ranks' dst add up to %d: %s",
			ErrMismatch, p.Src.Len, total, p.received.String()))
	}
	p.cramped = room < total
	return nil
}

// spreadCounts is for the calls in which the root knows all blocks. One maximum spreads those and finds the least room.
func (p *plan) spreadCounts(ctx context.Context) error {
	blocks := 1
	if p.Kind.Scatters() {
		blocks = p.size
	}
	table := resize(&p.workspace().table, blocks+1)
	clear(table)
	table[0], table[blocks] = int64(p.Src.Len), -int64(p.Dst.Len)
	for rank, n := range p.SendCounts {
		table[rank] = int64(n)
	}
	if err := p.share(ctx, AllReduce, kernel.Max, table, table); err != nil {
		return err
	}
	if err := p.adopt(table[:blocks]); err != nil || p.rank == p.Root && p.sent.sum() != int64(p.Src.Len) {
		return ErrCorrupt
	}
	p.cramped = -table[blocks] < p.most
	return nil
}

// adopt takes the list of blocks that all ranks have.
func (p *plan) adopt(blocks counts) error {
	least := slices.Min(blocks)
	if least < 0 {
		return ErrCorrupt
	}
	p.sent, p.received, p.most = blocks, blocks, slices.Max(blocks)
	p.equal = least == p.most
	return nil
}

// tradeCounts tells each rank the length of its block, and this rank's room and longest block: complemented, if some are shorter.
// So no rank holds all pairs' counts, and yet all know a bound on every result, which is exact when blocks are equal.
func (p *plan) tradeCounts(ctx context.Context) error {
	longest := int64(slices.Max(p.SendCounts))
	if int64(slices.Min(p.SendCounts)) != longest {
		longest = ^longest
	}
	table := resize(&p.workspace().table, 3*p.size)
	for rank, n := range p.SendCounts {
		table[3*rank], table[3*rank+1], table[3*rank+2] = int64(n), int64(p.Dst.Len), longest
	}
	if err := p.share(ctx, AllToAll, 0, table, table); err != nil {
		return err
	}
	room, bound := int64(tooMany), int64(0)
	p.equal = longest >= 0
	for rank := range p.size {
		n, theirs := table[3*rank], table[3*rank+2]
		p.equal = p.equal && theirs == longest
		theirs = max(theirs, ^theirs)
		if n < 0 || n > theirs || p.equal && n != theirs {
			return ErrCorrupt
		}
		room, bound, p.most = min(room, table[3*rank+1]), plus(bound, theirs), max(p.most, theirs)
		table[rank] = n
	}
	// The user's counts are copied, since the result may overwrite them.
	p.received, p.sent, p.cramped = table[:p.size], table[p.size:2*p.size], room < bound
	for rank, n := range p.SendCounts {
		p.sent[rank] = int64(n)
	}
	if p.sent[p.rank] != p.received[p.rank] || slices.Max(p.sent) > p.most {
		return ErrCorrupt
	}
	return nil
}

func (c counts) String() string {
	if len(c) > mostNamed {
		return fmt.Sprintf("%d and %d more", []int64(c[:mostNamed]), len(c)-mostNamed)
	}
	return fmt.Sprint([]int64(c))
}
