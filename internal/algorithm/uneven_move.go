package algorithm

import (
	"context"
	"fmt"

	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/sysmem"
)

const (
	// scratchBytes bounds what a rank keeps for padded blocks, and for a run of short ones.
	scratchBytes = 64 << 10
	// paddedBytes is the longest block that is worth two more copies to save a handshake.
	paddedBytes = 2 << 10
)

// choose returns the algorithm that moves the data, or None for the even call. All ranks choose the same.
func (u *uneven) choose() plan.Algorithm {
	own := plan.None
	for _, a := range [...]plan.Algorithm{plan.Bruck, plan.Linear, plan.Pairwise, plan.ReduceEach} {
		if a.Takes(u.Kind) {
			own = a
		}
	}
	canPad := plan.Padded.Takes(u.Kind) && u.most <= int64(min(paddedBytes, scratchBytes/u.Size)/u.width)
	switch special := u.Specialises(u.Kind.Even()); {
	case u.unposted == 0:
		return plan.Outbox
	case u.Forced == own && own != plan.None, u.Forced == plan.Padded && canPad:
		return u.Forced
	case u.equal && (special || own != plan.Linear):
		return plan.None
	case canPad && special && u.Size > 2:
		return plan.Padded
	}
	return own
}

// move fills the Result.
func (u *uneven) move(ctx context.Context) error {
	algorithm := u.choose()
	if algorithm != plan.None {
		defer u.comm.Ran(algorithm)
	}
	switch {
	case algorithm == plan.Outbox:
		return u.collect()
	case algorithm == plan.Padded:
		return u.padded(ctx)
	case algorithm == plan.ReduceEach:
		return u.reduceEach(ctx)
	case algorithm == plan.Pairwise:
		return u.allToAll(ctx)
	case u.Kind == plan.BroadcastV || u.Kind == plan.ReduceScatterV || u.Kind == plan.AllToAllV:
		return u.evenly(ctx, u.Src, u.Result)
	}
	src, dst := u.Src, u.Result
	// With its own block in place, a rank has nothing else to fear from a src and a result that start together.
	if u.Kind.Gathers() && u.Result.Len > 0 && (algorithm != plan.None || src.Ptr == dst.Ptr) {
		src = u.block(dst, u.received, u.Rank)
		src.CopyFrom(u.Src, u.width, u.comm)
	} else if u.Kind.Scatters() && src.Ptr == dst.Ptr {
		dst = u.block(src, u.sent, u.Rank)
	}
	var err error
	switch algorithm { //nolint:exhaustive // the rest are above
	case plan.Bruck:
		err = u.bruck(ctx)
	case plan.Linear:
		err = u.linear(ctx, src, dst)
	default:
		err = u.evenly(ctx, src, dst)
	}
	if err == nil {
		u.Result.CopyFrom(dst, u.width, u.comm)
	}
	return err
}

// part returns n elements of a buffer, starting at first.
func (u *uneven) part(b plan.Buffer, first int, n int64) plan.Buffer {
	return b.Part(first, int(n), u.width)
}

func (u *uneven) block(b plan.Buffer, blocks counts, rank int) plan.Buffer {
	return u.part(b, blocks.start(rank), blocks[rank])
}

// onElements runs a step whose lengths count elements.
func (u *uneven) onElements(ctx context.Context, call *plan.Call) error {
	call.Type = u.Layout.Unit
	call.Src.Len *= u.Layout.Units
	call.Dst.Len *= u.Layout.Units
	defer u.comm.Moved()
	return u.Step(ctx, call)
}

func (u *uneven) evenly(ctx context.Context, src, dst plan.Buffer) error {
	if u.Kind == plan.BroadcastV {
		src = dst
	}
	return u.onElements(ctx, &plan.Call{Kind: u.Kind.Even(), Op: u.Op, Root: u.Root, Src: src, Dst: dst})
}

// exchange leaves out a side that is empty, as its partner does.
func (u *uneven) exchange(ctx context.Context, src, dst plan.Buffer, to, from int) error {
	if to == u.Rank {
		dst.CopyFrom(src, u.width, u.comm)
		return nil
	}
	if src.Len == 0 {
		to = plan.NoRank
	}
	if dst.Len == 0 {
		from = plan.NoRank
	}
	if to == plan.NoRank && from == plan.NoRank {
		return nil
	}
	return u.onElements(ctx, &plan.Call{Kind: plan.SendRecv, To: to, From: from, Src: src, Dst: dst})
}

// padded runs the even call in place, on a copy in which every block is as long as the longest.
func (u *uneven) padded(ctx context.Context) error {
	most := int(u.most)
	all := plan.Buffer{Ptr: reserve(&u.scratch, u.Size*most*u.width), Len: u.Size * most}
	src, dst := all, all
	if !u.Kind.Scatters() {
		src = all.Block(u.Rank, most, u.width)
		src.CopyFrom(u.Src, u.width, u.comm)
	} else if u.Src.Len > 0 {
		for rank, at := 0, 0; rank < u.Size; rank, at = rank+1, at+int(u.sent[rank]) {
			all.Block(rank, most, u.width).CopyFrom(u.part(u.Src, at, u.sent[rank]), u.width, u.comm)
		}
	}
	if !u.Kind.Gathers() {
		dst = all.Block(u.Rank, most, u.width)
	}
	if err := u.evenly(ctx, src, dst); err != nil || u.Result.Len == 0 {
		return err
	}
	if !u.Kind.Gathers() {
		u.Result.CopyFrom(u.part(dst, 0, int64(u.Result.Len)), u.width, u.comm)
		return nil
	}
	for rank, at := 0, 0; rank < u.Size; rank, at = rank+1, at+int(u.received[rank]) {
		u.part(u.Result, at, u.received[rank]).CopyFrom(u.part(all, rank*most, u.received[rank]), u.width, u.comm)
	}
	return nil
}

// bruck doubles, in each round, the run of blocks that a rank holds, from its own upwards and round the end.
func (u *uneven) bruck(ctx context.Context) error {
	for held := 1; held < u.Size; held *= 2 {
		to, from, blocks := (u.Rank-held+u.Size)%u.Size, (u.Rank+held)%u.Size, min(held, u.Size-held)
		send, recv := u.wrapped(u.Rank, blocks), u.wrapped(from, blocks)
		for i := range send {
			if err := u.exchange(ctx, send[i], recv[i], to, from); err != nil {
				return err
			}
		}
	}
	return nil
}

// wrapped returns some consecutive blocks of the result: those up to its end, and those that continue at its start.
func (u *uneven) wrapped(first, blocks int) [2]plan.Buffer {
	end := min(first+blocks, u.Size)
	return [2]plan.Buffer{
		u.part(u.Result, u.received.start(first), u.received[first:end].sum()),
		u.part(u.Result, 0, u.received[:first+blocks-end].sum()),
	}
}

// linear has the root of a GatherV or ScatterV serve the ranks in turn.
func (u *uneven) linear(ctx context.Context, src, dst plan.Buffer) error {
	if u.Rank != u.Root {
		return u.exchange(ctx, src, dst, u.Root, u.Root)
	}
	for rank, at := 0, 0; rank < u.Size; rank, at = rank+1, at+int(u.sent[rank]) {
		var send, recv plan.Buffer
		if rank == u.Rank {
			send, recv = src, dst
		}
		if u.Kind.Scatters() {
			send = u.part(src, at, u.sent[rank])
		} else {
			recv = u.part(dst, at, u.received[rank])
		}
		if err := u.exchange(ctx, send, recv, rank, rank); err != nil {
			return err
		}
	}
	return nil
}

// allToAll pairs the ranks off afresh in each round.
func (u *uneven) allToAll(ctx context.Context) error {
	src, err := u.sourceApart()
	if err != nil {
		return err
	}
	peer := (u.Size - u.Rank) % u.Size
	sendAt, recvAt := u.sent.start(peer), u.received.start(peer)
	for range u.Size {
		send, recv := u.part(src, sendAt, u.sent[peer]), u.part(u.Result, recvAt, u.received[peer])
		if err := u.exchange(ctx, send, recv, peer, peer); err != nil {
			return err
		}
		peer, sendAt, recvAt = peer+1, sendAt+send.Len, recvAt+recv.Len
		if peer == u.Size {
			peer, sendAt, recvAt = 0, 0, 0
		}
	}
	return nil
}

// sourceApart returns src, or a copy if the result will overwrite it. The copy is kept for later calls.
func (u *uneven) sourceApart() (plan.Buffer, error) {
	if u.Src.Ptr != u.Result.Ptr || u.Result.Len == 0 {
		return u.Src, nil
	}
	bytes := u.Src.Len * u.width
	if bytes/8 >= cap(u.scratch) {
		if err := sysmem.CheckHeap(int64(bytes)); err != nil {
			return plan.Buffer{}, fmt.Errorf("copying src, which is also dst: %w", err)
		}
	}
	saved := plan.Buffer{Ptr: reserve(&u.scratch, bytes), Len: u.Src.Len}
	saved.CopyFrom(u.Src, u.width, u.comm)
	return saved, nil
}

// reduceEach runs a Reduce for each long block, and an AllReduce for each run of short ones.
// The arithmetic is thus the transport's own.
func (u *uneven) reduceEach(ctx context.Context) error {
	for first, at := 0, 0; first < u.Size; {
		end, n := first+1, u.sent[first]
		for end < u.Size && (n+u.sent[end])*int64(u.width) <= scratchBytes {
			end, n = end+1, n+u.sent[end]
		}
		call := plan.Call{Kind: plan.Reduce, Op: u.Op, Root: first, Src: u.part(u.Src, at, n), Dst: u.Result}
		var all plan.Buffer
		if n > u.sent[first] {
			all = plan.Buffer{Ptr: reserve(&u.scratch, int(n)*u.width), Len: int(n)}
			call.Kind, call.Root, call.Dst = plan.AllReduce, 0, all
		}
		if n > 0 {
			if err := u.onElements(ctx, &call); err != nil {
				return err
			}
		}
		if all.Len > 0 && first <= u.Rank && u.Rank < end {
			u.Result.CopyFrom(u.block(all, u.sent[first:end], u.Rank-first), u.width, u.comm)
		}
		first, at = end, at+int(n)
	}
	return nil
}
