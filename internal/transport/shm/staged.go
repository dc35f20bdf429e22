package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// Processes that cannot reach each other's buffers go in rounds: copy into the staging buffer,
// meet, read the others'. A rank's two buffers take turns, so one meeting a round is enough.
// Where each rank has something different for each other, the buffer is one cell for each.

// rounds is how a collective is cut up. Sizes are bytes.
type rounds struct {
	total int // of the whole for AllReduce, Reduce and Broadcast, and otherwise of one rank's block
	piece int // what one rank reads from one other in a round
	step  int // how much of total a round covers
	cell  int
}

func (g *group) rounds(call *engine.Call) rounds {
	r := rounds{total: call.Src.Len * call.Type.Size(), cell: g.tuning.stageBytes / g.size &^ (lineBytes - 1)}
	switch call.Kind {
	case engine.AllReduce, engine.Reduce:
		// Rounds of equal size, so that all ranks have a share of even a short one.
		share := ceilDiv(r.total, g.size)
		r.piece = roundUp(ceilDiv(share, ceilDiv(share, r.cell)), lineBytes)
		r.step = r.piece * g.size
	case engine.ReduceScatter, engine.AllToAll:
		r.total /= g.size
		r.piece, r.step = r.cell, r.cell
	default:
		r.piece, r.step = g.tuning.stageBytes, g.tuning.stageBytes
	}
	return r
}

// span is the length of the piece that starts at the given byte, which may be past the end.
func (r rounds) span(at int) int { return max(0, min(r.piece, r.total-at)) }

func (g *group) reducesAlone(call *engine.Call) bool {
	bytes := call.Src.Len * call.Type.Size()
	return (call.Kind == engine.AllReduce || call.Kind == engine.Reduce) &&
		bytes <= g.tuning.resultBytes && bytes <= g.tuning.alone/g.size && bytes < g.tuning.groupDirect
}

func (g *group) reduceToResult(call *engine.Call) {
	for rank := range g.operands {
		g.operands[rank] = g.stage(rank, g.meetings)
	}
	kernel.Many(call.Type, call.Op, unsafe.Add(g.memory, g.layout.result), g.operands, call.Src.Len)
}

func (g *group) takeResult(call *engine.Call) error {
	if !g.reducesAlone(call) {
		return errCorrupt
	}
	kernel.Copy(call.Dst.Ptr, unsafe.Add(g.memory, g.layout.result), call.Dst.Len*call.Type.Size())
	return nil
}

// stageRound copies what others need of the round that starts at the given byte, for the next meeting.
func (g *group) stageRound(call *engine.Call, at int) {
	if call.Src.Len == 0 || call.Kind == engine.Broadcast && g.rank != call.Root {
		return
	}
	stage := g.stage(g.rank, g.meetings+1)
	if g.reducesAlone(call) {
		kernel.Copy(stage, call.Src.Ptr, call.Src.Len*call.Type.Size())
		return
	}
	r := g.rounds(call)
	if call.Kind == engine.AllGather || call.Kind == engine.Split || call.Kind == engine.Broadcast {
		kernel.Copy(stage, unsafe.Add(call.Src.Ptr, at), r.span(at))
		return
	}
	for rank := range g.size {
		from, bytes := rank*r.total+at, r.span(at)
		if call.Kind == engine.AllReduce || call.Kind == engine.Reduce {
			from = at + rank*r.piece
			bytes = r.span(from)
		}
		if rank != g.rank && bytes > 0 {
			kernel.Copy(unsafe.Add(stage, rank*r.cell), unsafe.Add(call.Src.Ptr, from), bytes)
		}
	}
}

// staged finishes a collective whose first round is staged and met over.
func (g *group) staged(ctx context.Context, call *engine.Call) error {
	if call.Src.Len == 0 {
		return errCorrupt
	}
	r := g.rounds(call)
	shared := call.Kind == engine.AllReduce || call.Kind == engine.Reduce
	for at := 0; ; at += r.step {
		if shared && at > 0 {
			g.gatherShares(call, r, at-r.step)
		}
		if at >= r.total {
			return nil
		}
		g.readRound(call, r, at)
		if at+r.step < r.total {
			g.stageRound(call, at+r.step)
		} else if !shared {
			return nil
		}
		if ctx.Err() != nil {
			return g.stopped(ctx, nil)
		}
		if _, err := g.meet(ctx, nil); err != nil {
			return err
		}
	}
}

func (g *group) readRound(call *engine.Call, r rounds, at int) {
	src, dst, bytes := call.Src.Ptr, call.Dst.Ptr, r.span(at)
	switch call.Kind {
	case engine.AllReduce, engine.Reduce:
		// The reduced share goes in this rank's own cell, beside the next round's inputs.
		if mine := at + g.rank*r.piece; mine < r.total {
			share := unsafe.Add(g.stage(g.rank, g.meetings+1), g.rank*r.cell)
			g.reduceCells(call, r, share, unsafe.Add(src, mine), r.span(mine))
		}
	case engine.ReduceScatter:
		g.reduceCells(call, r, unsafe.Add(dst, at), unsafe.Add(src, g.rank*r.total+at), bytes)
	case engine.Broadcast:
		if g.rank != call.Root {
			kernel.Copy(unsafe.Add(dst, at), g.stage(call.Root, g.meetings), bytes)
		}
	default:
		cell, own := 0, at
		if call.Kind == engine.AllToAll {
			cell, own = g.rank*r.cell, g.rank*r.total+at
		}
		for rank := range g.size {
			from := unsafe.Add(g.stage(rank, g.meetings), cell)
			if rank == g.rank {
				from = unsafe.Add(src, own)
			}
			copyUnlessSame(unsafe.Add(dst, rank*r.total+at), from, bytes)
		}
	}
}

// reduceCells reduces, in rank order, this rank's own operand and what the others staged for it.
func (g *group) reduceCells(call *engine.Call, r rounds, dst, own unsafe.Pointer, bytes int) {
	for rank := range g.operands {
		g.operands[rank] = unsafe.Add(g.stage(rank, g.meetings), g.rank*r.cell)
	}
	g.operands[g.rank] = own
	kernel.Many(call.Type, call.Op, dst, g.operands, bytes/call.Type.Size())
	g.operands[g.rank] = nil
}

// gatherShares copies out the round that every rank reduced a share of before the last meeting.
func (g *group) gatherShares(call *engine.Call, r rounds, at int) {
	if call.Dst.Len == 0 {
		return
	}
	for rank := 0; rank < g.size && at < r.total; rank, at = rank+1, at+r.piece {
		kernel.Copy(unsafe.Add(call.Dst.Ptr, at), unsafe.Add(g.stage(rank, g.meetings), rank*r.cell), r.span(at))
	}
}

func copyUnlessSame(dst, src unsafe.Pointer, bytes int) {
	if dst != src {
		kernel.Copy(dst, src, bytes)
	}
}
