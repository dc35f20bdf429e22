package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// Processes that cannot reach each other's buffers go in rounds: copy into the staging buffer,
// pass a barrier, read the others'. A rank's two buffers take turns, so one barrier a round is enough.
// Where each rank has something different for each other, the buffer is one cell for each.

// rounds is how a collective is cut up. Sizes are bytes.
type rounds struct {
	total int // of the whole for AllReduce, Reduce and Broadcast, and otherwise of one rank's block
	piece int // what one rank reads from one other in a round
	step  int // how much of total a round covers
	cell  int
}

func (c *collective) rounds(call *engine.Call) rounds {
	r := rounds{total: c.blockBytes(call), cell: c.tuning.stagingBytes / c.size &^ (lineBytes - 1)}
	r.piece, r.step = c.tuning.stagingBytes, c.tuning.stagingBytes
	if call.Kind.ReducesWhole() {
		// Rounds of equal size, so that all ranks have a share of even a short one.
		share := ceilDiv(r.total, c.size)
		r.piece = roundUp(ceilDiv(share, ceilDiv(share, r.cell)), lineBytes)
		r.step = r.piece * c.size
	} else if call.Kind.Scatters() {
		r.piece, r.step = r.cell, r.cell
	}
	return r
}

// staging returns the buffer that a rank fills before the barrier of an epoch.
func (c *collective) staging(rank int, epoch uint64) unsafe.Pointer {
	return unsafe.Add(c.channel(rank), c.tuning.ringBytes+int(epoch&1)*c.tuning.stagingBytes)
}

// span is the length of the piece that starts at the given byte, which may be past the end.
func (r rounds) span(at int) int { return max(0, min(r.piece, r.total-at)) }

func (c *collective) reducesAlone(call *engine.Call) bool {
	bytes := call.Src.Len * call.Type.Size()
	return c.relay == nil && call.Kind.ReducesWhole() &&
		bytes <= c.tuning.resultBytes && bytes <= c.tuning.alone/c.size && bytes < c.tuning.groupDirect
}

func (c *collective) reduceToResult(call *engine.Call) {
	for rank := range c.operands {
		c.operands[rank] = c.staging(rank, c.epoch)
	}
	kernel.Many(call.Type, call.Op, unsafe.Add(c.memory, c.layout.result), c.operands, call.Src.Len)
}

func (c *collective) takeResult(call *engine.Call) error {
	if !c.reducesAlone(call) {
		return engine.ErrCorrupt
	}
	kernel.Copy(call.Dst.Ptr, unsafe.Add(c.memory, c.layout.result), call.Dst.Len*call.Type.Size())
	return nil
}

// stageRound copies what others need of the round that starts at the given byte, for the next barrier.
func (c *collective) stageRound(call *engine.Call, at int) {
	if call.Src.Len == 0 || call.Kind.FromRoot() && c.rank != call.Root || call.Kind == engine.Gather && c.rank == call.Root {
		return
	}
	staging := c.staging(c.rank, c.epoch+1)
	if c.reducesAlone(call) {
		kernel.Copy(staging, call.Src.Ptr, call.Src.Len*call.Type.Size())
		return
	}
	r := c.rounds(call)
	if !call.Kind.ReducesWhole() && !call.Kind.Scatters() {
		kernel.Copy(staging, unsafe.Add(call.Src.Ptr, at), r.span(at))
		return
	}
	for rank := range c.size {
		from, bytes := rank*r.total+at, r.span(at)
		if call.Kind.ReducesWhole() {
			from = at + rank*r.piece
			bytes = r.span(from)
		}
		if rank != c.rank && bytes > 0 {
			kernel.Copy(unsafe.Add(staging, rank*r.cell), unsafe.Add(call.Src.Ptr, from), bytes)
		}
	}
}

// staged finishes a collective whose first round is staged and past its barrier.
func (c *collective) staged(ctx context.Context, call *engine.Call) error {
	r := c.rounds(call)
	shared := call.Kind.ReducesWhole()
	for at := 0; ; at += r.step {
		if shared && at > 0 {
			c.gatherShares(call, r, at-r.step)
		}
		if at >= r.total {
			return nil
		}
		algorithms[call.Kind].read(c, call, r, at)
		if at+r.step < r.total {
			c.stageRound(call, at+r.step)
		} else if !shared {
			return nil
		}
		if ctx.Err() != nil {
			return c.stopped(ctx, nil)
		}
		if _, err := c.barrier(ctx, nil); err != nil {
			return err
		}
	}
}

// reduceShare leaves this rank's share of a round in its own cell, beside the next round's inputs.
func (c *collective) reduceShare(call *engine.Call, r rounds, at int) {
	if mine := at + c.rank*r.piece; mine < r.total {
		share := unsafe.Add(c.staging(c.rank, c.epoch+1), c.rank*r.cell)
		c.reduceCells(call, r, share, unsafe.Add(call.Src.Ptr, mine), r.span(mine))
	}
}

func (c *collective) reduceBlock(call *engine.Call, r rounds, at int) {
	c.reduceCells(call, r, unsafe.Add(call.Dst.Ptr, at), unsafe.Add(call.Src.Ptr, c.rank*r.total+at), r.span(at))
}

func (c *collective) readRoot(call *engine.Call, r rounds, at int) {
	if c.rank != call.Root {
		c.deliver(call, unsafe.Add(call.Dst.Ptr, at), c.staging(call.Root, c.epoch), r.span(at))
	}
}

func (c *collective) readRootsCell(call *engine.Call, r rounds, at int) {
	from := unsafe.Add(c.staging(call.Root, c.epoch), c.rank*r.cell)
	if c.rank == call.Root {
		from = unsafe.Add(call.Src.Ptr, c.rank*r.total+at)
	}
	if to := unsafe.Add(call.Dst.Ptr, at); to != from {
		c.deliver(call, to, from, r.span(at))
	}
}

func (c *collective) readBlocks(call *engine.Call, r rounds, at int) {
	if call.Dst.Len == 0 {
		return
	}
	cell, own := 0, at
	if call.Kind.Scatters() {
		cell, own = c.rank*r.cell, c.rank*r.total+at
	}
	for rank := range c.size {
		from := unsafe.Add(c.staging(rank, c.epoch), cell)
		if rank == c.rank {
			from = unsafe.Add(call.Src.Ptr, own)
		}
		if to := unsafe.Add(call.Dst.Ptr, rank*r.total+at); to != from {
			c.deliver(call, to, from, r.span(at))
		}
	}
}

// reduceCells reduces, in rank order, this rank's own operand and what the others staged for it.
func (c *collective) reduceCells(call *engine.Call, r rounds, dst, own unsafe.Pointer, bytes int) {
	for rank := range c.operands {
		c.operands[rank] = unsafe.Add(c.staging(rank, c.epoch), c.rank*r.cell)
	}
	c.operands[c.rank] = own
	kernel.Many(call.Type, call.Op, dst, c.operands, bytes/call.Type.Size())
	c.operands[c.rank] = nil
}

// gatherShares copies out the round that every rank reduced a share of before the last barrier.
func (c *collective) gatherShares(call *engine.Call, r rounds, at int) {
	if call.Dst.Len == 0 {
		return
	}
	for rank := 0; rank < c.size && at < r.total; rank, at = rank+1, at+r.piece {
		c.deliver(call, unsafe.Add(call.Dst.Ptr, at), unsafe.Add(c.staging(rank, c.epoch), rank*r.cell), r.span(at))
	}
}

// deliver copies into the result, past the caches if it is too large for them.
func (c *collective) deliver(call *engine.Call, dst, src unsafe.Pointer, bytes int) {
	if call.Dst.Len*call.Type.Size() >= c.tuning.stream/2 {
		kernel.CopyStream(dst, src, bytes)
	} else {
		kernel.Copy(dst, src, bytes)
	}
}
