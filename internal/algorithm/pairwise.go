package algorithm

import (
	"context"

	"github.com/weftfabric/weft/internal/plan"
)

// segmentBytes bounds the operands that a rank holds at once.
const segmentBytes = 256 << 10

// pairwise runs any collective from its traits, with exchanges, once the ranks have agreed on it.
// It keeps every promise, rank order included, but takes a round for each rank.
func (r *Runner) pairwise(ctx context.Context, call *plan.Bound) error {
	if call.Kind.Reduces() {
		return r.reducePairwise(ctx, call)
	}
	return r.rounds(ctx, call, func(peer int) (send, recv plan.Buffer) {
		return call.Outgoing(r.Rank, peer), call.Incoming(r.Rank, peer)
	})
}

func (r *Runner) reducePairwise(ctx context.Context, call *plan.Bound) error {
	width, total := call.Width, call.BlockLen
	most := min(max(segmentBytes/width/r.Size, 1), total)
	scratch := plan.Buffer{Ptr: reserve(&r.scratch, r.Size*most*width)}
	for first := 0; first < total; first += most {
		n := min(most, total-first)
		dst := call.Incoming(r.Rank, r.Rank).Part(first, n, width)
		err := r.rounds(ctx, call, func(peer int) (send, recv plan.Buffer) {
			recv = scratch.Block(peer, dst.Len, width)
			r.operands[peer] = recv.Ptr
			return call.Outgoing(r.Rank, peer).Part(first, n, width), recv
		})
		if err != nil {
			return err
		}
		if dst.Len > 0 {
			call.Reducer.Many(dst.Ptr, r.operands, n)
		}
	}
	return nil
}

// rounds pairs the ranks off afresh in each round. A pair exchanges its blocks in one call, which also works in place.
func (r *Runner) rounds(ctx context.Context, call *plan.Bound, blocks func(peer int) (send, recv plan.Buffer)) error {
	for round := range r.Size {
		peer := (round - r.Rank + r.Size) % r.Size
		send, recv := blocks(peer)
		if peer == r.Rank {
			recv.CopyFrom(send, call.Width, r.comm)
		} else if send.Len > 0 || recv.Len > 0 {
			if err := r.Step(ctx, &plan.Call{Kind: plan.SendRecv, Type: call.Type, To: peer, From: peer, Src: send, Dst: recv}); err != nil {
				return err
			}
			r.comm.Moved()
		}
	}
	return nil
}
