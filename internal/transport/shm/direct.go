package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// When every buffer is reachable, a collective reads sources and writes results in place.
// Each element of a result has one writer, which has first read whatever that element overlaps.

// offerBuffers fills in the entry's addresses, and reports whether it offers them.
func (g *group) offerBuffers(call *engine.Call, e *entry) bool {
	src, dst := call.Src.Len*call.Type.Size(), call.Dst.Len*call.Type.Size()
	e.direct = 0
	if src == 0 || !g.sameHeap && max(src, dst) < g.tuning.groupDirect {
		return false
	}
	e.src, e.dst = g.host.address(call.Src.Ptr, src), 0
	if dst > 0 {
		e.dst = g.host.address(call.Dst.Ptr, dst)
	}
	if e.src == 0 || dst > 0 && e.dst == 0 {
		return false
	}
	e.direct = 1
	return true
}

// directAlone does every rank's share.
func (g *group) directAlone(ctx context.Context, call *engine.Call) error {
	if call.Kind == engine.AllReduce || call.Kind == engine.Reduce {
		return g.directRange(ctx, call, g.rank, 0, call.Src.Len*call.Type.Size())
	}
	for rank := range g.size {
		if err := g.directRange(ctx, call, rank, 0, g.blockBytes(call)); err != nil {
			return err
		}
	}
	return nil
}

// directShare does this rank's share: a slice of a reduction that all or one receive, and otherwise its own result.
func (g *group) directShare(ctx context.Context, call *engine.Call) error {
	begin, end := 0, g.blockBytes(call)
	if call.Kind == engine.AllReduce || call.Kind == engine.Reduce {
		// Slivers would cost more in pointers than in data, so a short reduction leaves some ranks idle.
		share := roundUp(max(ceilDiv(end, g.size), min(g.tuning.directChunk, kib)), apartBytes)
		begin = min(g.rank*share, end)
		end = min(begin+share, end)
	}
	return g.directRange(ctx, call, g.rank, begin, end)
}

// blockBytes is the size of what one rank takes from one other.
func (g *group) blockBytes(call *engine.Call) int {
	bytes := call.Src.Len * call.Type.Size()
	if call.Kind == engine.ReduceScatter || call.Kind == engine.AllToAll {
		return bytes / g.size
	}
	return bytes
}

// directRange does bytes begin to end of each block, on behalf of a rank.
func (g *group) directRange(ctx context.Context, call *engine.Call, rank, begin, end int) error {
	defer clear(g.operands)
	view := buffers{g: g, srcBytes: call.Src.Len * call.Type.Size(), block: g.blockBytes(call)}
	view.dstBytes = view.srcBytes
	if call.Kind != engine.Reduce {
		view.dstBytes = call.Dst.Len * call.Type.Size()
	}
	for at := begin; at < end; at += g.tuning.directChunk {
		if err := g.beginTouch(ctx); err != nil {
			return err
		}
		if view.work(call, rank, at, min(g.tuning.directChunk, end-at)); view.err != nil {
			return view.err
		}
		if at > begin {
			g.header.pulse.Add(1)
		}
		if err := g.endTouch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// buffers resolves the offered addresses. After an error it returns nil, and does no more work.
type buffers struct {
	g                         *group
	srcBytes, dstBytes, block int
	err                       error
}

func (v *buffers) at(address uint64, bytes, offset int) unsafe.Pointer {
	if v.err != nil {
		return nil
	}
	p, err := v.g.host.resolve(address, bytes)
	if v.err = err; err != nil {
		return nil
	}
	return unsafe.Add(p, offset)
}

func (v *buffers) src(rank, offset int) unsafe.Pointer {
	return v.at(v.g.members[rank].entry.src, v.srcBytes, offset)
}

func (v *buffers) dst(rank, offset int) unsafe.Pointer {
	return v.at(v.g.members[rank].entry.dst, v.dstBytes, offset)
}

func (v *buffers) copy(dst, src unsafe.Pointer, bytes int) {
	switch {
	case v.err != nil || dst == src:
	case v.dstBytes > v.g.tuning.stream && bytes >= pageBytes:
		kernel.CopyStream(dst, src, bytes)
	default:
		kernel.Copy(dst, src, bytes)
	}
}

func (v *buffers) reduce(call *engine.Call, dst unsafe.Pointer, offset, bytes int) {
	for rank := range v.g.operands {
		v.g.operands[rank] = v.src(rank, offset)
	}
	if v.err == nil {
		kernel.Many(call.Type, call.Op, dst, v.g.operands, bytes/call.Type.Size())
	}
}

func (v *buffers) work(call *engine.Call, rank, at, bytes int) {
	size := v.g.size
	switch call.Kind {
	case engine.AllReduce:
		result := v.dst(rank, at)
		v.reduce(call, result, at, bytes)
		for other := range size {
			v.copy(v.dst(other, at), result, bytes)
		}
	case engine.Reduce:
		v.reduce(call, v.dst(call.Root, at), at, bytes)
	case engine.ReduceScatter:
		v.reduce(call, v.dst(rank, at), rank*v.block+at, bytes)
	case engine.Broadcast:
		v.copy(v.dst(rank, at), v.src(call.Root, at), bytes)
	case engine.AllToAll:
		for other := range size {
			v.trade(rank, other, at, bytes)
		}
	default:
		for other := range size {
			v.copy(v.dst(rank, other*v.block+at), v.src(other, at), bytes)
		}
	}
}

// trade is a rank's part in what it and another give each other in an AllToAll.
func (v *buffers) trade(rank, other, at, bytes int) {
	mine, theirs := &v.g.members[rank].entry, &v.g.members[other].entry
	forOther, forRank := other*v.block+at, rank*v.block+at
	if rank == other || mine.src != mine.dst && theirs.src != theirs.dst {
		v.copy(v.dst(rank, forOther), v.src(other, forRank), bytes)
		return
	}
	// In place, one of the two swaps both blocks. Parity shares the swaps out evenly.
	if (rank < other) != ((rank+other)%2 == 0) {
		return
	}
	spare, spareBytes := v.g.stage(v.g.rank, 0), 2*v.g.tuning.stageBytes
	for done := 0; done < bytes; done += spareBytes {
		n := min(spareBytes, bytes-done)
		v.copy(spare, v.src(rank, forOther+done), n)
		v.copy(v.dst(rank, forOther+done), v.src(other, forRank+done), n)
		v.copy(v.dst(other, forRank+done), spare, n)
	}
}
