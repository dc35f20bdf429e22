//go:build linux && amd64

package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/reduce"
)

// call is one row of the table. bind gives a rank its buffers.
type call struct {
	name, title string
	bind        func(ctx context.Context, c *weft.Comm) bound
}

// bound is a call with its buffers. Inputs change with the round, so that a stale result fails the check.
type bound struct {
	fill  func(round int)
	run   func() error
	check func(round int) error
}

type (
	celsius float32
	sample  struct {
		ID    int32
		Value float32
	}
)

func number[T int32 | int64 | float32 | float64 | celsius](v int) T { return T(v) }
func bfloat16(v int) reduce.BFloat16                                { return reduce.NewBFloat16(float32(v)) }
func complexOf(v int) complex64                                     { return complex(float32(v), float32(-v)) }
func sampleOf(v int) sample                                         { return sample{int32(v), float32(-v)} }

// mix is the calls that are made in turn. The first is also the one that is repeated.
var mix = []call{
	{"float32", "`AllReduce` of 8 float32", allReduce(8, number[float32], weft.Add, sum)},
	{"short", "`AllReduce` of 3 float32", allReduce(3, number[float32], weft.Add, sum)},
	{"max", "`AllReduce` of 4 float64, `Max`", allReduce(4, number[float64], weft.Max, larger)},
	{"bfloat16", "`AllReduce` of 16 bfloat16", allReduce(16, bfloat16, weft.Add, sum)},
	{"named", "`AllReduce` of 8 of a named type", allReduce(8, number[celsius], weft.Add, sum)},
	{"complex64", "`AllReduce` of 4 complex64", allReduce(4, complexOf, weft.Add, sum)},
	{"structs", "`SendRecv` of 4 structs", func(ctx context.Context, c *weft.Comm) bound {
		src, dst, peer := make([]sample, 4), make([]sample, 4), 1-c.Rank()
		return checked(c, src, dst, sampleOf, from(peer), func() error { return weft.SendRecv(ctx, c, src, dst, peer, peer) })
	}},
	{"fused", "`SendRecvReduce` of 8 float32", func(ctx context.Context, c *weft.Comm) bound {
		src, dst, peer := make([]float32, 8), make([]float32, 8), 1-c.Rank()
		return checked(c, src, dst, number, sum, func() error { return weft.SendRecvReduce(ctx, c, src, dst, peer, peer, weft.Add) })
	}},
	{"allgather", "`AllGather` of 8 float32", func(ctx context.Context, c *weft.Comm) bound {
		src, dst := make([]float32, 8), make([]float32, 16)
		want := func(i, round int) int { return input(i/8, i%8, round) }
		return checked(c, src, dst, number, want, func() error { return weft.AllGather(ctx, c, src, dst) })
	}},
	{"alltoall", "`AllToAll` of 2 x 2 int64", func(ctx context.Context, c *weft.Comm) bound {
		src, dst := make([]int64, 4), make([]int64, 4)
		want := func(i, round int) int { return input(i/2, 2*c.Rank()+i%2, round) }
		return checked(c, src, dst, number, want, func() error { return weft.AllToAll(ctx, c, src, dst) })
	}},
	{"reducescatter", "`ReduceScatter` of 2 x 4 int32", func(ctx context.Context, c *weft.Comm) bound {
		src, dst := make([]int32, 8), make([]int32, 4)
		want := func(i, round int) int { return sum(4*c.Rank()+i, round) }
		return checked(c, src, dst, number, want, func() error { return weft.ReduceScatter(ctx, c, src, dst, weft.Add) })
	}},
	{"reduce", "`Reduce` of 6 float32, at the root", func(ctx context.Context, c *weft.Comm) bound {
		src, dst := make([]float32, 6), make([]float32, 6*(1-c.Rank()))
		return checked(c, src, dst, number, sum, func() error { return weft.Reduce(ctx, c, src, dst, 0, weft.Add) })
	}},
	{"root", "`Broadcast` of 8 float32, at the root", broadcast(0)},
	{"leaf", "`Broadcast` of 8 float32, from the peer", broadcast(1)},
	{"ping", "Ping-pong of 8 float32, sending", oneWay(0)},
	{"pong", "Ping-pong of 8 float32, receiving", oneWay(1)},
}

func allReduce[T interface {
	weft.Number
	comparable
}](n int, convert func(int) T, op weft.Op, want result) func(context.Context, *weft.Comm) bound {
	return func(ctx context.Context, c *weft.Comm) bound {
		src, dst := make([]T, n), make([]T, n)
		return checked(c, src, dst, convert, want, func() error { return weft.AllReduce(ctx, c, src, dst, op) })
	}
}

func broadcast(root int) func(context.Context, *weft.Comm) bound {
	return func(ctx context.Context, c *weft.Comm) bound {
		buf := make([]float32, 8)
		return checked(c, buf, buf, number, from(root), func() error { return weft.Broadcast(ctx, c, buf, root) })
	}
}

func oneWay(sender int) func(context.Context, *weft.Comm) bound {
	return func(ctx context.Context, c *weft.Comm) bound {
		src, dst, to, source := make([]float32, 8), []float32(nil), 1-sender, weft.NoRank
		if c.Rank() != sender {
			src, dst, to, source = nil, src, weft.NoRank, sender
		}
		return checked(c, src, dst, number, from(sender), func() error { return weft.SendRecv(ctx, c, src, dst, to, source) })
	}
}

// input is an element of a rank's src. Sums of two stay exact in bfloat16.
func input(rank, i, round int) int { return 1 + (rank+1)*i + 5*rank + round%31 }

// result gives an element of dst.
type result func(i, round int) int

func sum(i, round int) int    { return input(0, i, round) + input(1, i, round) }
func larger(i, round int) int { return max(input(0, i, round), input(1, i, round)) }
func from(rank int) result    { return func(i, round int) int { return input(rank, i, round) } }

func checked[T comparable](c *weft.Comm, src, dst []T, convert func(int) T, want result, run func() error) bound {
	wanted := make([]T, len(dst))
	fill := func(round int) {
		for i := range src {
			src[i] = convert(input(c.Rank(), i, round))
		}
	}
	check := func(round int) error {
		for i := range wanted {
			wanted[i] = convert(want(i, round))
		}
		if !slices.Equal(dst, wanted) {
			return fmt.Errorf("wrong result: got %v, want %v", dst, wanted)
		}
		return nil
	}
	return bound{fill, run, check}
}
