//go:build linux && amd64 && cgo

package main

import (
	"context"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/peers/exchange/rival"
)

// call is one way to move blocks of float32 between ranks. A root goes round the ranks with the steps.
type call struct {
	name                       string
	mpi                        rival.Call
	reduces, scatters, gathers bool
	inPlace                    bool
	even                       *call // of an uneven call
	sends                      func(from, to, size, step int) bool
	weft                       func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error
}

// place is a rank's own view of a step.
type place struct {
	rank, size, step, root int
	counts, received       []int // of an uneven call
}

const none = -1

func everyone(_, _, _, _ int) bool { return true }

var allReduce = &call{name: "AllReduce", mpi: rival.Allreduce, reduces: true, sends: everyone,
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
		return weft.AllReduce(ctx, c, b.src, b.dst, weft.Add)
	}}

var allToAll = &call{name: "AllToAll", mpi: rival.Alltoall, scatters: true, gathers: true, sends: everyone,
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
		return weft.AllToAll(ctx, c, b.src, b.dst)
	}}

var allGather = &call{name: "AllGather", mpi: rival.Allgather, gathers: true, sends: everyone,
	weft: func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
		return weft.AllGather(ctx, c, b.src, b.dst)
	}}

var allCalls = []*call{
	allReduce,
	{name: "ReduceScatter", mpi: rival.ReduceScatter, reduces: true, scatters: true, sends: everyone,
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, _ *place) error {
			return weft.ReduceScatter(ctx, c, b.src, b.dst, weft.Add)
		}},
	{name: "Reduce", mpi: rival.Reduce, reduces: true, sends: func(_, to, size, step int) bool { return to == step%size },
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			return weft.Reduce(ctx, c, b.src, b.dst, at.root, weft.Add)
		}},
	{name: "Broadcast", mpi: rival.Bcast, inPlace: true, sends: func(from, _, size, step int) bool { return from == step%size },
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			return weft.Broadcast(ctx, c, b.src, at.root)
		}},
	allToAll,
	allGather,
	{name: "SendRecv", mpi: rival.Sendrecv, sends: func(from, to, size, _ int) bool { return to == (from+1)%size },
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			to, from := at.rank+1, at.rank-1
			if to == at.size {
				to = 0
			}
			if from < 0 {
				from = at.size - 1
			}
			return weft.SendRecv(ctx, c, b.src, b.dst, to, from)
		}},
	{name: "Ping-pong", mpi: rival.PingPong, sends: func(from, to, _, step int) bool { return to == from^1 && from&1 == step&1 },
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			switch partner := at.rank ^ 1; {
			case partner == at.size:
				return nil
			case at.rank&1 == at.step&1:
				return weft.SendRecv(ctx, c, b.src, nil, partner, weft.NoRank)
			default:
				return weft.SendRecv(ctx, c, nil, b.dst, weft.NoRank, partner)
			}
		}},
	{name: "AllGatherV", even: allGather, mpi: rival.Allgatherv, gathers: true, sends: everyone,
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			_, err := weft.AllGatherV(ctx, c, b.src, b.dst, at.received)
			return err
		}},
	{name: "AllToAllV", even: allToAll, mpi: rival.Alltoallv, scatters: true, gathers: true, sends: everyone,
		weft: func(ctx context.Context, c *weft.Comm, b *buffers, at *place) error {
			_, err := weft.AllToAllV(ctx, c, b.src, at.counts, b.dst, at.received)
			return err
		}},
}

// passes reports whether a rank makes the local pass after a step's call. In a ping-pong only the receiver does.
func (c *call) passes(rank, _, step int) bool { return c.mpi != rival.PingPong || rank&1 != step&1 }

// buffers cuts the call's buffers, with blocks of n elements, from larger ones.
func (c *call) buffers(b buffers, n, size int) buffers {
	cut := buffers{b.src[:n], b.dst[:n]}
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

func (c *call) withWeft(ctx context.Context, name string, comm *weft.Comm, b buffers, n int) contender {
	at := place{rank: comm.Rank(), size: comm.Size(), received: make([]int, comm.Size())}
	for range at.size {
		at.counts = append(at.counts, n)
	}
	return contender{name, b, func(steps int) (err error) {
		for at.step, at.root = 0, 0; at.step < steps && err == nil; at.step++ {
			err = c.weft(ctx, comm, &b, &at)
			switch {
			case len(b.src) != len(b.dst):
				nextBlocks(b.src, b.dst, at.rank, at.size, at.step)
			case c.passes(at.rank, at.size, at.step):
				next(b.src, b.dst, at.rank, at.size, at.step)
			}
			at.root++
			if at.root == at.size {
				at.root = 0
			}
		}
		return err
	}}
}
