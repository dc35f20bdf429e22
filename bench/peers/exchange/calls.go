//go:build linux && amd64 && cgo

package main

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/peers/exchange/rival"
)

// call is one way to move blocks of float32 between ranks. A root goes round the ranks with the steps.
type call struct {
	name                       string
	mpi                        rival.Call
	reduces, scatters, gathers bool
	inPlace                    bool
	shortened                  bool   // it takes rival.Lengths lengths in turn, each an element shorter
	unequal                    bool   // see count
	then                       []side // further calls in each step
	even                       *call  // of an uneven call
	sends                      func(from, to, size, step int) bool
	weft                       func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error
}

// side is a call whose size is fixed.
type side struct {
	*call
	bytes int
}

// place is a rank's own view of a step.
type place struct {
	rank, size, step, root int
	fewer                  int   // elements that a shortened call leaves out
	counts, received       []int // of an uneven call
}

// variant is a copy of a call with another name and some changes.
func (c call) variant(name string, change func(*call)) *call {
	c.name = name
	change(&c)
	return &c
}

func everyone(_, _, _, _ int) bool { return true }

var allReduce = &call{name: "AllReduce", mpi: rival.Allreduce, reduces: true, sends: everyone,
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
		return weft.AllReduce(ctx, c, b.src, b.dst, weft.Add)
	}}

var broadcast = &call{name: "Broadcast", mpi: rival.Bcast, inPlace: true, sends: func(from, _, size, step int) bool { return from == step%size },
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
		return weft.Broadcast(ctx, c, b.src, at.root)
	}}

var allToAll = &call{name: "AllToAll", mpi: rival.Alltoall, scatters: true, gathers: true, sends: everyone,
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
		return weft.AllToAll(ctx, c, b.src, b.dst)
	}}

var allGather = &call{name: "AllGather", mpi: rival.Allgather, gathers: true, sends: everyone,
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
		return weft.AllGather(ctx, c, b.src, b.dst)
	}}

var sendRecv = &call{name: "SendRecv", mpi: rival.Sendrecv, sends: func(from, to, size, _ int) bool { return to == (from+1)%size },
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
		to, from := at.neighbours()
		return weft.SendRecv(ctx, c, b.src, b.dst, to, from)
	}}

func (at *place) neighbours() (after, before int) {
	after, before = at.rank+1, at.rank-1
	if after == at.size {
		after = 0
	}
	if before < 0 {
		before = at.size - 1
	}
	return after, before
}

var pingPong = &call{name: "Ping-pong", mpi: rival.PingPong, sends: func(from, to, _, step int) bool { return to == from^1 && from&1 == step&1 },
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
		switch partner := at.rank ^ 1; {
		case partner == at.size:
			return nil
		case at.rank&1 == at.step&1:
			return weft.SendRecv(ctx, c, b.src, nil, partner, weft.NoRank)
		default:
			return weft.SendRecv(ctx, c, nil, b.dst, weft.NoRank, partner)
		}
	}}

var evenCalls = []*call{
	allReduce,
	{name: "ReduceScatter", mpi: rival.ReduceScatter, reduces: true, scatters: true, sends: everyone,
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
			return weft.ReduceScatter(ctx, c, b.src, b.dst, weft.Add)
		}},
	{name: "Reduce", mpi: rival.Reduce, reduces: true, sends: func(_, to, size, step int) bool { return to == step%size },
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			return weft.Reduce(ctx, c, b.src, b.dst, at.root, weft.Add)
		}},
	broadcast, allToAll, allGather, sendRecv, pingPong,
}

var fused = allReduce.variant("SendRecvReduce", func(v *call) {
	v.weft = func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
		return weft.SendRecvReduce(ctx, c, b.src, b.dst, 1-at.rank, 1-at.rank, weft.Add)
	}
})

type (
	celsius float32
	point   struct{ X, Y float32 }
)

// view gives the same memory another element type.
func view[T celsius | point](s []float32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&s[0])), 4*len(s)/int(unsafe.Sizeof(*new(T))))
}

var inPlace = allReduce.variant("InPlace", func(v *call) { v.inPlace = true })

// variants are calls as programs make them. MPI has no named types, and sends the structs as plain floats.
var variants = []*call{
	inPlace,
	allReduce.variant("Named", func(v *call) {
		v.weft = func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
			return weft.AllReduce(ctx, c, view[celsius](b.src), view[celsius](b.dst), weft.Add)
		}
	}),
	inPlace.variant("FiveLengths", func(v *call) {
		v.shortened = true
		v.weft = func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			buffer := b.src[:len(b.src)-at.fewer]
			return weft.AllReduce(ctx, c, buffer, buffer, weft.Add)
		}
	}),
	allReduce.variant("ThreeCalls", func(v *call) { v.then = []side{{allGather, 32}, {broadcast, 64}} }),
	sendRecv.variant("Structs", func(v *call) {
		v.weft = func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			to, from := at.neighbours()
			return weft.SendRecv(ctx, c, view[point](b.src), view[point](b.dst), to, from)
		}
	}),
}

var unevenCalls = []*call{
	allGather.variant("AllGatherV", func(v *call) {
		v.even = allGather
		v.weft = func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			_, err := weft.AllGatherV(ctx, c, b.src, b.dst, at.received)
			return err
		}
	}),
	allToAll.variant("AllToAllV", func(v *call) {
		v.even = allToAll
		v.weft = func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			_, err := weft.AllToAllV(ctx, c, b.src, at.counts, b.dst, at.received)
			return err
		}
	}),
}

func (c *call) withUnequalCounts() *call {
	return c.variant(c.name, func(v *call) { v.unequal = true })
}

// count is the length of the block that one rank gives another, where blocks have n elements on average.
// Unequal counts are a quarter more or less, and every rank receives as much as in the even call.
func (c *call) count(n, from, to, size int) int {
	sign := func(rank int) int {
		if rank^1 == size { // the odd one out
			return 0
		}
		return 1 - rank&1*2
	}
	switch {
	case !c.unequal:
		return n
	case c.scatters:
		return n + sign(from)*sign(to)*n/4
	}
	return n + sign(from)*n/4
}

// passes reports whether a rank makes the local pass after a step's call. In a ping-pong only the receiver does.
func (c *call) passes(rank, step int) bool { return c.mpi != rival.PingPong || rank&1 != step&1 }

// buffers is a source and a result.
type buffers struct{ src, dst []float32 }

func ordinary(n int) buffers { return buffers{make([]float32, n), make([]float32, n)} }

// buffers cuts a rank's buffers, with blocks of n elements, from the starts of larger ones.
func (c *call) buffers(b buffers, n, rank, size int) buffers {
	cut := buffers{b.src[:c.count(n, rank, rank, size)], b.dst[:n]}
	if c.scatters {
		cut.src = b.src[:n*size]
	}
	if c.gathers {
		cut.dst = b.dst[:n*size]
	}
	if c.inPlace {
		cut.dst = cut.src
	}
	return cut
}
