package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// Processes that cannot reach each other's buffers go in rounds: copy into the staging buffer,
// pass a barrier, read the others'. A rank's two buffers take turns, so one barrier a round is enough.
// Where each rank has something different for each other, the buffer is one cell for each.
// Two ranks seldom stage, and do so in their outboxes, which they have no other use for and goroutines make only then.

// rounds is how a collective is cut up. Sizes are bytes.
type rounds struct {
	total int // of the whole for AllReduce, Reduce and Broadcast, and otherwise of one rank's block
	piece int // what one rank reads from one other in a round
	step  int // how much of total a round covers
	cell  int
}

func (g *group) cellBytes() int {
	if g.size == 2 {
		return g.tuning.OutboxBytes / 2
	}
	return g.tuning.StagingBytes / g.size &^ (lineBytes - 1)
}

func (c *collective) rounds() rounds {
	r := rounds{total: c.call.BlockBytes(), cell: c.cellBytes()}
	r.piece, r.step = c.tuning.StagingBytes, c.tuning.StagingBytes
	if c.call.Kind.ReducesWhole() {
		// Rounds of equal size, so that all ranks have a share of even a short one.
		share := ceilDiv(r.total, c.size)
		r.piece = roundUp(ceilDiv(share, ceilDiv(share, r.cell)), lineBytes)
		if grain := c.call.Grain; c.call.Kind.Folds() {
			r.piece = min(ceilDiv(r.piece, grain), r.cell/grain) * grain
		}
		r.step = r.piece * c.size
	} else if c.call.Kind.Scatters() {
		r.piece, r.step = r.cell, r.cell
	}
	return r
}

// staging returns the buffer that a rank fills before the barrier of an epoch.
func (c *collective) staging(rank int, epoch uint64) unsafe.Pointer {
	if c.size == 2 {
		return unsafe.Pointer(&c.Outbox(rank, int(epoch&1))[0])
	}
	return unsafe.Add(c.channel(rank), int(epoch&1)*c.tuning.StagingBytes)
}

// span is the length of the piece that starts at the given byte, which may be past the end.
func (r rounds) span(at int) int { return max(0, min(r.piece, r.total-at)) }

// stageRound copies what others need of the round that starts at the given byte, for the next barrier.
func (c *collective) stageRound(at int) {
	if c.call.Src.Len == 0 || c.call.Kind.FromRoot() && c.rank != c.call.Root || c.call.Kind == plan.Gather && c.rank == c.call.Root {
		return
	}
	staging := c.staging(c.rank, c.epoch+1)
	r := c.rounds()
	if !c.call.Kind.ReducesWhole() && !c.call.Kind.Scatters() {
		kernel.Copy(staging, unsafe.Add(c.call.Src.Ptr, at), r.span(at))
		return
	}
	for rank := range c.size {
		from, bytes := rank*r.total+at, r.span(at)
		if c.call.Kind.ReducesWhole() {
			from = at + rank*r.piece
			bytes = r.span(from)
		}
		if rank != c.rank && bytes > 0 {
			kernel.Copy(unsafe.Add(staging, rank*r.cell), unsafe.Add(c.call.Src.Ptr, from), bytes)
		}
	}
}

// staged finishes a collective whose first round is staged and past its barrier.
func (c *collective) staged(ctx context.Context) error {
	r := c.rounds()
	shared := c.call.Kind.ReducesWhole()
	for at := 0; ; at += r.step {
		if shared && at > 0 {
			c.gatherShares(r, at-r.step)
		}
		if at >= r.total {
			return nil
		}
		if own := at + c.rank*r.piece; !c.call.Kind.Ordered() {
			c.readRound(r, at)
		} else if err := c.accumulate(ctx, shareOf{c, nil, own, c.rank * r.cell}, own+r.span(own)); err != nil {
			return err
		}
		if at+r.step < r.total {
			c.stageRound(at + r.step)
		} else if !shared {
			return nil
		}
		if ctx.Err() != nil {
			return c.stopped(ctx, nil)
		}
		if err := c.next(ctx); err != nil {
			return err
		}
	}
}

// readRound takes in the round that starts at the given byte.
func (c *collective) readRound(r rounds, at int) {
	call := &c.call
	cell, own := 0, at // where this rank's part is in another's staging buffer, and in its own src
	if call.Kind.Scatters() {
		cell, own = c.rank*r.cell, c.rank*r.total+at
	}
	switch {
	case call.Kind.ReducesWhole(): // its share goes to its own cell, beside the next round's inputs
		if own += c.rank * r.piece; own < r.total {
			c.reduceCells(r, unsafe.Add(c.staging(c.rank, c.epoch+1), c.rank*r.cell), unsafe.Add(call.Src.Ptr, own), r.span(own))
		}
		return
	case call.Kind.Reduces():
		c.reduceCells(r, unsafe.Add(call.Dst.Ptr, at), unsafe.Add(call.Src.Ptr, own), r.span(at))
		return
	}
	for rank := range c.size {
		if !call.Sends(rank, c.rank) {
			continue
		}
		from := unsafe.Add(c.staging(rank, c.epoch), cell)
		if rank == c.rank {
			from = unsafe.Add(call.Src.Ptr, own)
		}
		if to := unsafe.Add(call.Incoming(c.rank, rank).Ptr, at); to != from {
			c.deliver(to, from, r.span(at))
		}
	}
}

// reduceCells reduces, in rank order, this rank's own operand and what the others staged for it.
func (c *collective) reduceCells(r rounds, dst, own unsafe.Pointer, bytes int) {
	for rank := range c.operands {
		c.operands[rank] = unsafe.Add(c.staging(rank, c.epoch), c.rank*r.cell)
	}
	c.operands[c.rank] = own
	c.call.Reducer.Many(dst, c.operands, bytes/c.call.Width)
	c.operands[c.rank] = nil
}

// gatherShares copies out the round that every rank reduced a share of before the last barrier.
func (c *collective) gatherShares(r rounds, at int) {
	if c.call.Dst.Len == 0 {
		return
	}
	for rank := 0; rank < c.size && at < r.total; rank, at = rank+1, at+r.piece {
		if !c.call.Kind.Ordered() {
			c.deliver(unsafe.Add(c.call.Dst.Ptr, at), unsafe.Add(c.staging(rank, c.epoch), rank*r.cell), r.span(at))
		} else if rank != c.rank { // the result has replaced what this rank staged
			c.deliver(unsafe.Add(c.call.Dst.Ptr, at), unsafe.Add(c.staging(c.rank, c.epoch-1), rank*r.cell), r.span(at))
		}
	}
}

// deliver copies into the result, past the caches if it is too large for them. A reduction in place has just read its lines anyway.
func (c *collective) deliver(dst, src unsafe.Pointer, bytes int) {
	call, least := &c.call, c.tuning.Stream/2
	if c.size == 2 { // as in an exchange between near cores
		least = c.tuning.Stream + 1
	}
	inPlace := call.Kind.ReducesWhole() && call.Dst.Ptr == call.Src.Ptr
	store(dst, src, bytes, call.DstLen*call.Width >= least && !inPlace)
}
