package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/plan"
)

// When every buffer is reachable, a collective reads sources and writes results in place.
// Each element of a result has one writer, which has first read whatever that element overlaps.

// offerBuffers puts this rank's addresses in its entry, and reports whether peers can reach them.
func (c *collective) offerBuffers() bool {
	call, e := &c.call, &c.me.entry
	src, dst := call.BufferBytes()
	e.src, e.dst = 0, 0
	if call.SrcLen > 0 {
		e.src = c.backend.address(call.Src.Ptr, src)
	}
	if call.DstLen > 0 {
		e.dst = c.grant(call.Dst.Ptr, dst, call.BlockBytes())
	}
	return (call.SrcLen == 0 || e.src != 0) && (call.DstLen == 0 || e.dst != 0)
}

// directAll does every rank's share.
func (c *collective) directAll(ctx context.Context) error {
	if c.call.Kind.ReducesWhole() {
		return c.directRange(ctx, c.rank, 0, c.call.BlockBytes())
	}
	for rank := range c.size {
		if err := c.directRange(ctx, rank, 0, c.call.BlockBytes()); err != nil {
			return err
		}
	}
	return nil
}

// directShare does this rank's share: a slice of a reduction that all or one receive, and otherwise its own block or result.
func (c *collective) directShare(ctx context.Context) error {
	begin, end := 0, c.call.BlockBytes()
	if c.call.Kind.ReducesWhole() {
		// Slivers would cost more in pointers than in data, so a short reduction leaves some ranks idle.
		share := roundUp(max(ceilDiv(end, c.size), min(c.tuning.DirectChunk, kib)), apartBytes)
		if grain := c.call.Grain; c.call.Kind.Folds() {
			share = ceilDiv(share, grain) * grain
		}
		begin = min(c.rank*share, end)
		end = min(begin+share, end)
	}
	return c.directRange(ctx, c.rank, begin, end)
}

// directRange does bytes begin to end of each block, on behalf of a rank.
func (c *collective) directRange(ctx context.Context, rank, begin, end int) error {
	defer clear(c.operands)
	o := &c.offered
	*o = offered{c: c, block: c.call.BlockBytes()}
	o.srcBytes, o.dstBytes = c.call.BufferBytes()
	if c.call.Kind.Ordered() {
		return c.accumulate(ctx, shareOf{c, o, begin, 0}, end)
	}
	for at := begin; at < end; at += c.tuning.DirectChunk {
		if err := c.beginTouch(ctx, at); err != nil {
			return err
		}
		o.work(rank, at, min(c.tuning.DirectChunk, end-at))
		if o.err != nil {
			return o.err
		}
		if at > begin {
			c.beat()
		}
		if err := c.endTouch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// offered resolves the addresses that ranks have offered. After an error it returns nil, and does no more work.
type offered struct {
	c                         *collective
	srcBytes, dstBytes, block int
	err                       error
}

func (o *offered) at(address uint64, bytes, offset int) unsafe.Pointer {
	if o.err != nil {
		return nil
	}
	p, err := o.c.backend.resolve(address, bytes)
	if err != nil {
		o.err = err
		return nil
	}
	return unsafe.Add(p, offset)
}

func (o *offered) src(rank, offset int) unsafe.Pointer {
	return o.at(o.c.members[rank].entry.src, o.srcBytes, offset)
}

func (o *offered) dst(rank, offset int) unsafe.Pointer {
	return o.at(o.c.members[rank].entry.dst, o.dstBytes, offset)
}

func (o *offered) copy(dst, src unsafe.Pointer, bytes int) {
	if o.err == nil && dst != src {
		store(dst, src, bytes, o.dstBytes > o.c.tuning.Stream && bytes >= pageBytes)
	}
}

func (o *offered) reduce(dst unsafe.Pointer, offset, bytes int) {
	for rank := range o.c.operands {
		o.c.operands[rank] = o.src(rank, offset)
	}
	if call := &o.c.call; o.err == nil {
		call.Reducer.Many(dst, o.c.operands, bytes/call.Width)
	}
}

// work does some bytes of each block, on behalf of a rank.
func (o *offered) work(rank, at, bytes int) {
	root, own := o.c.call.Root, rank*o.block+at
	switch o.c.call.Kind { //nolint:exhaustive // the rest gather to all, or are not among the algorithm's kinds
	case plan.AllReduce:
		result := o.dst(rank, at)
		o.reduce(result, at, bytes)
		for other := range o.c.size {
			o.copy(o.dst(other, at), result, bytes)
		}
	case plan.Reduce:
		o.reduce(o.dst(root, at), at, bytes)
	case plan.ReduceScatter:
		o.reduce(o.dst(rank, at), own, bytes)
	case plan.Broadcast:
		o.copy(o.dst(rank, at), o.src(root, at), bytes)
	case plan.Gather:
		o.copy(o.dst(root, own), o.src(rank, at), bytes)
	case plan.Scatter:
		o.copy(o.dst(rank, at), o.src(root, own), bytes)
	case plan.AllToAll:
		for other := range o.c.size {
			o.transpose(rank, other, at, bytes)
		}
	default:
		for other := range o.c.size {
			o.copy(o.dst(rank, other*o.block+at), o.src(other, at), bytes)
		}
	}
}

// transpose is a rank's part in what it and another give each other in an AllToAll.
func (o *offered) transpose(rank, other, at, bytes int) {
	mine, theirs := &o.c.members[rank].entry, &o.c.members[other].entry
	forOther, forRank := other*o.block+at, rank*o.block+at
	if rank == other || mine.src != mine.dst && theirs.src != theirs.dst {
		o.copy(o.dst(rank, forOther), o.src(other, forRank), bytes)
		return
	}
	// In place, one of the two moves both blocks. Parity shares that work out evenly.
	if (rank < other) != ((rank+other)%2 == 0) {
		return
	}
	spare, spareBytes := o.c.staging(o.c.rank, 0), 2*o.c.tuning.StagingBytes
	for done := 0; done < bytes; done += spareBytes {
		n := min(spareBytes, bytes-done)
		o.copy(spare, o.src(rank, forOther+done), n)
		o.copy(o.dst(rank, forOther+done), o.src(other, forRank+done), n)
		o.copy(o.dst(other, forRank+done), spare, n)
	}
}
