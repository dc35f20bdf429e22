package conformance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/reduce"
)

func (config Config) collectives(ctx context.Context, c *weft.Comm) error {
	return config.eachRound(ctx, c, func(r *round) error { return types[r.shared.IntN(len(types))].collective(r) })
}

func (config Config) exchanges(ctx context.Context, c *weft.Comm) error {
	return config.eachRound(ctx, c, func(r *round) error { return types[r.shared.IntN(len(types))].exchange(r) })
}

// buffers returns src and dst. In place, the shorter is the given block of the longer.
func buffers[T weft.Element](r *round, srcLen, dstLen, block int, inPlace bool) (src, dst []T, err error) {
	allocSrc := r.coin()
	allocDst := allocSrc != (r.shared.IntN(8) == 0)
	if !inPlace {
		if src, err = buffer[T](r, srcLen, allocSrc); err == nil {
			dst, err = buffer[T](r, dstLen, allocDst)
		}
		return src, dst, err
	}
	whole, err := buffer[T](r, max(srcLen, dstLen), allocSrc)
	switch {
	case err != nil || srcLen == dstLen:
		return whole, whole, err
	case srcLen < dstLen:
		return whole[block*srcLen:][:srcLen], whole, nil
	}
	return whole, whole[block*dstLen:][:dstLen], nil
}

var collectiveKinds = []engine.Kind{
	engine.AllReduce, engine.ReduceScatter, engine.AllGather, engine.AllToAll, engine.Reduce, engine.Broadcast,
}

func collective[T weft.Element](r *round) error {
	ctx, c, rank, size := r.ctx, r.c, r.c.Rank(), r.c.Size()
	kind, root, n := collectiveKinds[r.number%len(collectiveKinds)], r.shared.IntN(size), r.length()
	srcLen, dstLen, inPlace := n, n, r.coin() || kind == engine.Broadcast
	if kind == engine.ReduceScatter || kind == engine.AllToAll {
		srcLen *= size
	}
	if kind == engine.AllGather || kind == engine.AllToAll {
		dstLen *= size
	}
	src, dst, err := buffers[T](r, srcLen, dstLen, rank, inPlace)
	if err != nil {
		return err
	}
	inputs, myBlocks := make([][]T, size), make([][]T, size)
	for peer := range inputs {
		if inputs[peer] = input[T](r, peer, srcLen); srcLen == n*size {
			myBlocks[peer] = inputs[peer][rank*n:][:n]
		}
	}
	copy(src, inputs[rank])

	var want []T
	switch kind {
	case engine.AllReduce:
		want, err = fold(r.op, inputs...), weft.AllReduce(ctx, c, src, dst, r.op)
	case engine.ReduceScatter:
		want, err = fold(r.op, myBlocks...), weft.ReduceScatter(ctx, c, src, dst, r.op)
	case engine.AllGather:
		want, err = slices.Concat(inputs...), weft.AllGather(ctx, c, src, dst)
	case engine.AllToAll:
		want, err = slices.Concat(myBlocks...), weft.AllToAll(ctx, c, src, dst)
	case engine.Reduce:
		if want = slices.Clone(dst); rank == root {
			want = fold(r.op, inputs...)
		}
		err = weft.Reduce(ctx, c, src, dst, root, r.op)
	default:
		want, err = inputs[root], weft.Broadcast(ctx, c, dst, root)
	}
	if err != nil {
		return err
	}
	what := fmt.Sprintf("%v (%v, root %d, in place %t)", kind, r.op, root, inPlace)
	if err = compare(what, dst, want); err == nil && !inPlace {
		err = compare("src after "+what, src, inputs[rank])
	}
	if err == nil && r.shared.IntN(8) == 0 {
		err = c.Barrier(ctx)
	}
	return err
}

// exchange runs a random permutation, perhaps with one link left out, a few times in a row.
func exchange[T weft.Element](r *round) error {
	rank, size := r.c.Rank(), r.c.Size()
	targets := r.shared.Perm(size)
	if r.shared.IntN(2) == 0 { // pairs
		order := slices.Clone(targets)
		for i, a := range order {
			targets[a] = order[min(i^1, size-1)]
		}
	}
	if silent := r.shared.IntN(4 * size); silent < size {
		targets[silent] = weft.NoRank
	}
	to, from := targets[rank], slices.Index(targets, rank)

	for range 1 + r.shared.IntN(4) {
		r.Seed++
		reduces, inPlace := r.shared.IntN(2) == 0, r.coin()
		lengths := slices.Repeat([]int{r.length()}, size)
		if !reduces && r.shared.IntN(2) == 0 {
			for i := range lengths {
				lengths[i], inPlace = r.length(), false
			}
		}
		dstLen := lengths[rank]
		if from != weft.NoRank {
			dstLen = lengths[from]
		}
		src, dst, err := buffers[T](r, lengths[rank], dstLen, 0, inPlace)
		if err != nil {
			return err
		}
		copy(src, input[T](r, rank, len(src)))
		want := slices.Clone(dst)
		if from != weft.NoRank {
			if want = input[T](r, from, dstLen); reduces {
				want = fold(r.op, src, want)
			}
		}
		if reduces {
			err = weft.SendRecvReduce(r.ctx, r.c, src, dst, to, from, r.op)
		} else {
			err = weft.SendRecv(r.ctx, r.c, src, dst, to, from)
		}
		if err == nil {
			err = compare(fmt.Sprintf("exchange (to %d, from %d, reduces %t, in place %t)", to, from, reduces, inPlace), dst, want)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// separateSides has one rank of each pair send and receive in one call, and the other in two.
func (config Config) separateSides(ctx context.Context, c *weft.Comm) error {
	config.Rounds = config.Rounds/4 + 1
	return config.eachRound(ctx, c, func(r *round) error {
		n, sendsFirst, peer := r.length(), r.shared.IntN(2) == 0, c.Rank()^1
		src, dst, err := buffers[int32](r, n, n, 0, false)
		if err != nil || peer == c.Size() {
			return err
		}
		copy(src, input[int32](r, c.Rank(), n))
		calls := [][2]int{{peer, weft.NoRank}, {weft.NoRank, peer}}
		if c.Rank()%2 == r.number%2 {
			calls = [][2]int{{peer, peer}}
		} else if !sendsFirst {
			slices.Reverse(calls)
		}
		for _, call := range calls {
			if err := weft.SendRecv(ctx, c, src, dst, call[0], call[1]); err != nil {
				return err
			}
		}
		return compare("SendRecv", dst, input[int32](r, peer, n))
	})
}

// sameBits gives each rank its own NaN payloads, and floats whose sum depends on the order.
func (config Config) sameBits(ctx context.Context, c *weft.Comm) error {
	config.Rounds, config.RankOrder = config.Rounds/4+1, true
	return config.eachRound(ctx, c, func(r *round) error {
		n := r.length()
		src, dst, err := buffers[float32](r, n, n, 0, r.coin())
		if err != nil {
			return err
		}
		copy(src, input[float32](r, c.Rank(), n))
		for i := 0; i < n; i += 3 {
			src[i] = math.Float32frombits(0x7FC00001 + uint32(c.Rank()) + uint32(c.Rank()+i)<<31)
		}
		if err := weft.AllReduce(ctx, c, src, dst, r.op); err != nil {
			return err
		}
		first := slices.Clone(bytesOf(dst))
		if err := weft.Broadcast(ctx, c, first, 0); err != nil {
			return err
		}
		return compare("AllReduce against rank 0's, as bytes,", bytesOf(dst), first)
	})
}

// roundOnce adds ones to 256, which in bfloat16 would each be rounded away.
func roundOnce(ctx context.Context, c *weft.Comm) error {
	mine := float32(1)
	if c.Rank() == 0 {
		mine = 256
	}
	const n = 5
	src := slices.Repeat([]reduce.BFloat16{reduce.NewBFloat16(mine)}, n*c.Size())
	want := slices.Repeat([]reduce.BFloat16{reduce.NewBFloat16(float32(255 + c.Size()))}, len(src))
	all, block := make([]reduce.BFloat16, len(src)), make([]reduce.BFloat16, n)
	if err := errors.Join(weft.AllReduce(ctx, c, src, all, weft.Add), weft.ReduceScatter(ctx, c, src, block, weft.Add)); err != nil {
		return err
	}
	return errors.Join(compare("AllReduce", all, want), compare("ReduceScatter", block, want[:n]))
}
