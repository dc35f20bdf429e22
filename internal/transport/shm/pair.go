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
	me, peer, width := x.rank, 1-x.rank, call.Type.Size()
	t := transfer{
		call: call, to: peer, from: peer, width: width, reduces: call.Kind.Reduces(), peerFirst: peer < me,
		send: call.Sent(me, peer, 2), recv: call.Received(peer, me, 2), own: call.Sent(me, me, 2),
	}
	if err := x.transfer(ctx, &t); err != nil || t.reduces {
		return err
	}
	call.Received(me, me, 2).CopyFrom(t.own, width)
	return nil
}
