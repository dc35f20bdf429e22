package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

var (
	collectives = calls.Where(func(c *calls.Call) bool {
		return !c.BenchOnly && !c.Exchange() && !c.Uneven && c.Senders != calls.Nobody
	})
	exchanges = calls.Where(func(c *calls.Call) bool { return !c.BenchOnly && c.Exchange() })
)

func (config Config) collectives(ctx context.Context, c *weft.Comm) error {
	return config.eachRound(ctx, c, func(r *round) error { return r.collectiveOf(collectives) })
}

func (config Config) exchanges(ctx context.Context, c *weft.Comm) error {
	return config.eachRound(ctx, c, (*round).exchange)
}

// check makes a call, given the length of each rank's blocks, and checks both of its buffers.
func (r *round) check(call *calls.Call, p calls.Position, lengths []int, inPlace bool) error {
	r.suit(call)
	t, sent, received := r.element.Type, lengths[p.Rank], lengths[p.Rank]
	if p.From != weft.NoRank {
		received = lengths[p.From]
	}
	srcBlocks, dstBlocks := call.Blocks(p.Ranks)
	src, dst, err := r.buffers(srcBlocks*sent, dstBlocks*received, inPlace)
	if err != nil {
		return err
	}
	source := func(rank, block int) []byte { return r.input(rank, block, lengths[rank]) }
	for block := range srcBlocks {
		copy(src[block*sent*r.element.Size:], source(p.Rank, block))
	}
	input, want := slices.Clone(src), slices.Clone(dst)
	if call.Receives(p) {
		want = slices.Concat(slices.Collect(call.Expected(r.element, r.op, p, source))...)
	}
	if err := r.element.Bind(r.ctx, call, calls.Args{Position: p, Comm: r.c, Op: r.op, Src: src, Dst: dst})(); err != nil {
		return err
	}
	what := fmt.Sprintf("%s of %v (%v, %+v, in place %t)", call.Name, r.element, r.op, p, inPlace)
	if err := compare(what, t, dst, want); err != nil || inPlace {
		return err
	}
	return compare("src after "+what, t, src, input)
}

func (r *round) collectiveOf(list []*calls.Call) error {
	call, size := list[r.number%len(list)], r.c.Size()
	p := calls.Ring(r.c.Rank(), size, r.shared.IntN(size))
	err := r.check(call, p, slices.Repeat([]int{r.length()}, size), r.coin() || call.InPlace)
	if err == nil && r.shared.IntN(8) == 0 {
		err = r.c.Barrier(r.ctx)
	}
	return err
}

// exchange runs a random permutation, perhaps with one link left out, a few times in a row.
func (r *round) exchange() error {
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
	p := calls.Position{Rank: rank, Ranks: size, To: targets[rank], From: slices.Index(targets, rank)}

	for range 1 + r.shared.IntN(4) {
		r.Seed++
		call, inPlace := pick(r.shared, exchanges), r.coin()
		lengths := slices.Repeat([]int{r.length()}, size)
		if !call.Reduces && r.shared.IntN(2) == 0 {
			for i := range lengths {
				lengths[i], inPlace = r.length(), false
			}
		}
		if err := r.check(call, p, lengths, inPlace); err != nil {
			return err
		}
	}
	return nil
}

// separateSides has one rank of each pair send and receive in one call, and the other in two.
func (config Config) separateSides(ctx context.Context, c *weft.Comm) error {
	config.Rounds = config.Rounds/4 + 1
	return config.eachRound(ctx, c, func(r *round) error {
		r.element = calls.ElementOf(kernel.Int32)
		n, sendsFirst, peer := r.length(), r.shared.IntN(2) == 0, c.Rank()^1
		src, dst, err := r.buffers(n, n, false)
		if err != nil || peer == c.Size() {
			return err
		}
		copy(src, r.input(c.Rank(), 0, n))
		partners := [][2]int{{peer, weft.NoRank}, {weft.NoRank, peer}}
		if c.Rank()%2 == r.number%2 {
			partners = [][2]int{{peer, peer}}
		} else if !sendsFirst {
			slices.Reverse(partners)
		}
		for _, pair := range partners {
			if err := weft.SendRecv(ctx, c, calls.As[int32](src), calls.As[int32](dst), pair[0], pair[1]); err != nil {
				return err
			}
		}
		return compare("SendRecv", kernel.Int32, dst, r.input(peer, 0, n))
	})
}

// sameBits gives each rank its own NaN payloads, and floats whose sum depends on the order.
func (config Config) sameBits(ctx context.Context, c *weft.Comm) error {
	config.Rounds, config.RankOrder = config.Rounds/4+1, true
	return config.eachRound(ctx, c, func(r *round) error {
		r.element = calls.ElementOf(kernel.Float32)
		if r.op.Bitwise() {
			r.op = kernel.Add
		}
		n := r.length()
		src, dst, err := r.buffers(n, n, r.coin())
		if err != nil {
			return err
		}
		copy(src, r.input(c.Rank(), 0, n))
		for i := 0; i < n; i += 3 {
			calls.As[uint32](src)[i] = 0x7FC00001 + uint32(c.Rank()) + uint32(c.Rank()+i)<<31
		}
		if err := weft.AllReduce(ctx, c, calls.As[float32](src), calls.As[float32](dst), weft.Op(r.op)); err != nil {
			return err
		}
		first := slices.Clone(dst)
		if err := weft.Broadcast(ctx, c, first, 0); err != nil {
			return err
		}
		return compare("AllReduce beside rank 0's, as bytes,", kernel.Uint8, dst, first)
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
	return errors.Join(compare("AllReduce", kernel.BFloat16, calls.As[byte](all), calls.As[byte](want)),
		compare("ReduceScatter", kernel.BFloat16, calls.As[byte](block), calls.As[byte](want[:n])))
}

// averageAndProduct takes float16 values whose sum, and whose partial products, only float32 can hold.
// It does so on the whole group and on each pair, since a pair's operands travel unwidened.
func averageAndProduct(ctx context.Context, c *weft.Comm) error {
	pair, err := c.Split(ctx, c.Rank()/2, 0)
	if err != nil {
		return err
	}
	for _, c := range []*weft.Comm{c, pair} {
		factor, product := float32(1), float32(1)
		if c.Size() > 2 {
			factor, product = [...]float32{4096, 4096, 1.0 / 4096, 1}[min(c.Rank(), 3)], 4096
		}
		if err := cmp.Or(reducesTo(ctx, c, weft.Avg, 60000, 60000), reducesTo(ctx, c, weft.Prod, factor, product)); err != nil {
			return err
		}
	}
	return pair.Close()
}

// reducesTo checks the float16 result of an all-reduce and of a reduce-scatter.
func reducesTo(ctx context.Context, c *weft.Comm, op weft.Op, mine, result float32) error {
	const n = 5
	src := slices.Repeat([]reduce.Float16{reduce.NewFloat16(mine)}, n*c.Size())
	want := calls.As[byte](slices.Repeat([]reduce.Float16{reduce.NewFloat16(result)}, len(src)))
	all, block := make([]reduce.Float16, len(src)), make([]reduce.Float16, n)
	if err := cmp.Or(weft.AllReduce(ctx, c, src, all, op), weft.ReduceScatter(ctx, c, src, block, op)); err != nil {
		return err
	}
	return errors.Join(compare("AllReduce with "+op.String(), kernel.Float16, calls.As[byte](all), want),
		compare("ReduceScatter with "+op.String(), kernel.Float16, calls.As[byte](block), want[:2*n]))
}
