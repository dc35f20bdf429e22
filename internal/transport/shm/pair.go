package shm

import (
	"context"

	"github.com/weftfabric/weft/internal/engine"
)

// transfer is an exchange in terms of what moves. Every call between two ranks becomes one.
type transfer struct {
	call       *engine.Call
	to, from   int
	width      int
	send, recv engine.Buffer
	own        engine.Buffer // what stays on this rank: the local operand, if the call reduces
	reduces    bool
	peerFirst  bool // the received operand comes first, as rank order demands
}

func (x *exchanger) sendRecv(ctx context.Context, call *engine.Call) error {
	t := transfer{
		call: call, to: call.To, from: call.From, width: call.Type.Size(),
		recv: call.Dst, own: call.Src, reduces: call.Kind.Reduces(),
	}
	if call.To != engine.NoRank {
		t.send = call.Src
	}
	return x.transfer(ctx, &t)
}

// pairCollective runs a collective of two ranks as one exchange. Even a one-way call has both
// sides, one of them empty, so that each rank checks the other.
func (x *exchanger) pairCollective(ctx context.Context, call *engine.Call) error {
	me, peer, width, kind := x.rank, 1-x.rank, call.Type.Size(), call.Kind
	t := transfer{
		call: call, to: peer, from: peer, width: width, reduces: kind.Reduces(), peerFirst: peer < me,
		send: call.Src, recv: call.Dst, own: call.Src,
	}
	// This is Call.Sent and Call.Received, which would add a tenth to a small call.
	if kind.Scatters() {
		t.send, t.own = call.Src.Block(peer, call.Src.Len/2, width), call.Src.Block(me, call.Src.Len/2, width)
	}
	if kind.Gathers() {
		t.recv = call.Dst.Block(peer, t.own.Len, width)
	}
	if kind.Rooted() && kind.FromRoot() == (me == call.Root) {
		t.recv = engine.Buffer{}
	} else if kind.Rooted() {
		t.send = engine.Buffer{}
	}
	if err := x.transfer(ctx, &t); err != nil || !kind.Gathers() {
		return err
	}
	call.Dst.Block(me, t.own.Len, width).CopyFrom(t.own, width)
	return nil
}
