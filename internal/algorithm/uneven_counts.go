package algorithm

import (
	"context"
	"fmt"
	"slices"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// The first step of an uneven call is an even one on a table of counts, capacities and whether outboxes are filled.
// It carries the uneven call's signature in place of its own, so nobody reads the table unless all agree on the call.

// exchangeCounts also checks that all ranks make the same call.
func (u *uneven) exchangeCounts(ctx context.Context) error {
	switch {
	case u.Kind == plan.AllToAllV:
		return u.transposeCounts(ctx)
	case u.Kind.FromRoot():
		return u.spreadCounts(ctx)
	}
	return u.gatherCounts(ctx)
}

// share runs that first step.
func (u *uneven) share(ctx context.Context, kind plan.Kind, op kernel.Op, mine, table []int64) error {
	length := 0
	if u.Kind.Reduces() {
		length = u.Src.Len * u.Layout.Units
	}
	u.sign(length, length)
	return u.Step(ctx, &plan.Call{
		Kind: kind, Type: kernel.Int64, Op: op, Src: plan.Slice(mine), Dst: plan.Slice(table), Label: (*plan.Label)(u.Layout.Label), As: &u.head,
	})
}

// gatherCounts is for the calls in which each rank knows its own block.
func (u *uneven) gatherCounts(ctx context.Context) error {
	own, room := int64(u.Src.Len), int64(u.Dst.Len)
	if u.Kind == plan.ReduceScatterV {
		own, room = room, tooMany
	} else if u.Kind.ToRoot() && u.Rank != u.Root {
		room = tooMany
	}
	table := resize(&u.table, 3*u.Size)
	mine := table[3*u.Rank:][:3]
	mine[0], mine[1], mine[2] = own, room, u.unposted
	if err := u.share(ctx, plan.AllGather, 0, mine, table); err != nil {
		return err
	}
	for rank := range u.Size {
		table[rank], room, u.unposted = table[3*rank], min(room, table[3*rank+1]), u.unposted|table[3*rank+2]
	}
	if err := u.adopt(table[:u.Size]); err != nil || table[u.Rank] != own {
		return fault.ErrCorrupt
	}
	total := u.received.sum()
	if u.Kind == plan.ReduceScatterV && total != int64(u.Src.Len) {
		return fault.Matching(fault.ErrMismatch, fmt.Sprintf("%v: src has %d elements, but the lengths of the ranks' dst add up to %d: %s",
			fault.ErrMismatch, u.Src.Len, total, u.received.String()))
	}
	u.cramped = room < total
	return nil
}

// spreadCounts is for the calls in which the root knows all blocks. One maximum spreads those and finds the least room.
func (u *uneven) spreadCounts(ctx context.Context) error {
	blocks := 1
	if u.Kind.Scatters() {
		blocks = u.Size
	}
	table := resize(&u.table, blocks+2)
	clear(table)
	table[0], table[blocks], table[blocks+1] = int64(u.Src.Len), -int64(u.Dst.Len), u.unposted
	for rank, n := range u.SendCounts {
		table[rank] = int64(n)
	}
	if err := u.share(ctx, plan.AllReduce, kernel.Max, table, table); err != nil {
		return err
	}
	if err := u.adopt(table[:blocks]); err != nil || u.Rank == u.Root && u.sent.sum() != int64(u.Src.Len) {
		return fault.ErrCorrupt
	}
	u.cramped, u.unposted = -table[blocks] < u.most, u.unposted|table[blocks+1]
	return nil
}

// adopt takes the list of blocks that all ranks have.
func (u *uneven) adopt(blocks counts) error {
	least := slices.Min(blocks)
	if least < 0 {
		return fault.ErrCorrupt
	}
	u.sent, u.received, u.most = blocks, blocks, slices.Max(blocks)
	u.equal = least == u.most
	return nil
}

// transposeCounts tells each rank the length of its block, and this rank's room and longest block: complemented, if some are shorter.
// So no rank holds all pairs' counts, and yet all know a bound on every result, which is exact when blocks are equal.
func (u *uneven) transposeCounts(ctx context.Context) error {
	longest := int64(slices.Max(u.SendCounts))
	if int64(slices.Min(u.SendCounts)) != longest {
		longest = ^longest
	}
	table := resize(&u.table, 4*u.Size)
	for rank, n := range u.SendCounts {
		*(*[4]int64)(table[4*rank:]) = [...]int64{int64(n), int64(u.Dst.Len), longest, u.unposted}
	}
	if err := u.share(ctx, plan.AllToAll, 0, table, table); err != nil {
		return err
	}
	room, bound := int64(tooMany), int64(0)
	u.equal, u.most = longest >= 0, 0
	for rank := range u.Size {
		n, theirs := table[4*rank], table[4*rank+2]
		u.unposted |= table[4*rank+3]
		u.equal = u.equal && theirs == longest
		theirs = max(theirs, ^theirs)
		if n < 0 || n > theirs || u.equal && n != theirs {
			return fault.ErrCorrupt
		}
		room, bound, u.most = min(room, table[4*rank+1]), plus(bound, theirs), max(u.most, theirs)
		table[rank] = n
	}
	// The user's counts are copied, since the result may overwrite them.
	u.received, u.sent, u.cramped = table[:u.Size], table[u.Size:2*u.Size], room < bound
	for rank, n := range u.SendCounts {
		u.sent[rank] = int64(n)
	}
	if u.sent[u.Rank] != u.received[u.Rank] || slices.Max(u.sent) > u.most {
		return fault.ErrCorrupt
	}
	return nil
}

func (c counts) String() string {
	const mostNamed = 8
	if len(c) > mostNamed {
		return fmt.Sprintf("%d and %d more", []int64(c[:mostNamed]), len(c)-mostNamed)
	}
	return fmt.Sprint([]int64(c))
}
