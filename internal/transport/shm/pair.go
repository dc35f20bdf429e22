package shm

import (
	"context"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// transfer is an exchange in terms of what moves. Every call between two ranks becomes one.
type transfer struct {
	call       *engine.Call
	to, from   int
	width      int
	send, recv engine.Buffer
	own        engine.Buffer // the local operand, if the call reduces
	reduces    bool
	peerFirst  bool // the received operand comes first, as rank order demands
}

func (g *group) sendRecv(ctx context.Context, call *engine.Call) error {
	t := transfer{
		call: call, to: call.To, from: call.From, width: call.Type.Size(),
		recv: call.Dst, own: call.Src, reduces: call.Kind == engine.SendRecvReduce,
	}
	if call.To != engine.NoRank {
		t.send = call.Src
	}
	return g.transfer(ctx, &t)
}

// pairCollective runs a collective of two ranks as one exchange. Even a one-way call has both
// sides, one of them empty, so that each rank checks the other.
func (g *group) pairCollective(ctx context.Context, call *engine.Call) error {
	me, peer, width := g.rank, 1-g.rank, call.Type.Size()
	t := transfer{call: call, to: peer, from: peer, width: width, reduces: call.Kind.Reduces(), peerFirst: peer < me}
	var keep, kept engine.Buffer // what goes from src to dst without leaving the rank
	switch call.Kind {
	case engine.AllReduce:
		t.send, t.own, t.recv = call.Src, call.Src, call.Dst
	case engine.Reduce, engine.Broadcast:
		if (me == call.Root) == (call.Kind == engine.Broadcast) {
			t.send = call.Src
		} else {
			t.own, t.recv = call.Src, call.Dst
		}
	case engine.ReduceScatter:
		n := call.Dst.Len
		t.send, t.own, t.recv = call.Src.Block(peer, n, width), call.Src.Block(me, n, width), call.Dst
	case engine.AllGather, engine.Split:
		n := call.Src.Len
		t.send, t.recv = call.Src, call.Dst.Block(peer, n, width)
		keep, kept = call.Src, call.Dst.Block(me, n, width)
	case engine.AllToAll:
		n := call.Src.Len / 2
		t.send, t.recv = call.Src.Block(peer, n, width), call.Dst.Block(peer, n, width)
		keep, kept = call.Src.Block(me, n, width), call.Dst.Block(me, n, width)
	}
	if err := g.transfer(ctx, &t); err != nil {
		return err
	}
	if keep.Ptr != kept.Ptr {
		kernel.Copy(kept.Ptr, keep.Ptr, keep.Len*width)
	}
	return nil
}
