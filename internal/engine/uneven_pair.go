package engine

import (
	"context"
	"unsafe"
)

// Two ranks need no step for the counts: each offers its block at once, and says how much it has room for.
// If both fit, that is the whole call. Otherwise both know it, drop the blocks, and take the usual steps.

// Trader is the transport of a pair that can do that.
type Trader interface {
	// Trade sends t.Send, checks that the peer's head differs from t.Head in its lengths only, and calls t.Accept with it.
	// If that accepts, it receives t.Recv, or reduces into it with t.Own, and copies t.Own to t.Keep unless that is nil.
	Trade(ctx context.Context, t *Trade) error
}

// Trade is one rank's offer. Lengths count units.
type Trade struct {
	Call      Call // for its signature and its whole Dst
	Head      Head // the lengths are Send's and the room; in a reduction, those of all of src and of dst
	Send, Own Buffer

	Accepted bool
	Recv     Buffer
	Keep     unsafe.Pointer

	rank  int
	keeps bool
}

// noRoom turns any offer down.
const noRoom = -1

// Accept gives both ranks the same answer, and says where the blocks go.
func (t *Trade) Accept(theirs *Head) bool {
	mine, n := &t.Head, theirs.Send
	if mine.Kind.Reduces() {
		t.Accepted = n == mine.Send && min(mine.Recv, theirs.Recv) >= 0 && theirs.Recv == n-mine.Recv
		n = mine.Recv
	} else {
		t.Accepted = n >= 0 && n <= mine.Recv && mine.Send <= theirs.Recv
	}
	if !t.Accepted {
		return false
	}
	width, recvAt, ownAt := mine.Type.Size(), 0, int(n)
	if t.keeps && t.rank == 0 {
		recvAt, ownAt = t.Own.Len, 0
	}
	if n > 0 {
		t.Recv = t.Call.Dst.part(recvAt, int(n), width)
	}
	if t.keeps && t.Own.Len > 0 {
		t.Keep = unsafe.Add(t.Call.Dst.Ptr, ownAt*width)
	}
	return true
}

// trade reports whether it has run the whole call.
func (c *Comm) trade(ctx context.Context, u *Uneven) (done bool, err error) {
	kind, units, width, t := u.Kind, u.Layout.Units, u.Layout.Size(), &c.workspace().trade
	send, own, room := u.Src, u.Src, u.Dst.Len
	if kind.Scatters() && u.Src.Len > 0 {
		first := min(u.Dst.Len, u.Src.Len)
		if !kind.Reduces() {
			first = u.SendCounts[0]
		} else if c.rank == 1 {
			first = u.Src.Len - first
		}
		own.Len, send = first, Buffer{}
		if first < u.Src.Len {
			send = u.Src.part(first, u.Src.Len-first, width)
		}
		if c.rank == 1 {
			own, send = send, own
		}
	}
	root := kind.Rooted() && c.rank == u.Root
	t.rank, t.keeps = c.rank, kind.Gathers() && (root || !kind.ToRoot()) || kind == ScatterV
	if t.keeps {
		room -= own.Len
	}
	if root && kind.ToRoot() {
		send = Buffer{}
	}
	counts := unsafe.Pointer(unsafe.SliceData(u.RecvCounts))
	if room < 0 || kind != BroadcastV && overlap(u.Src.Ptr, u.Src.Len*width, u.Dst.Ptr, u.Dst.Len*width) ||
		overlap(counts, len(u.RecvCounts)*int(unsafe.Sizeof(0)), u.Dst.Ptr, u.Dst.Len*width) {
		send, room = Buffer{}, noRoom
	}

	call := &t.Call
	call.Kind, call.Type, call.Op, call.Root, call.Label = kind, u.Layout.Unit, u.Op, u.Root, (*Label)(u.Layout.Label)
	call.Src.Len, call.Dst.Ptr, call.Dst.Len = u.Src.Len*units, u.Dst.Ptr, u.Dst.Len*units
	t.Send, t.Own = Buffer{Ptr: send.Ptr, Len: send.Len * units}, Buffer{Ptr: own.Ptr, Len: own.Len * units}
	t.Head = Head{kind, call.Type, u.Op, call.Label != nil, int32(u.Root), int64(t.Send.Len), int64(room * units)}
	if kind.Reduces() {
		t.Head.Send = int64(call.Src.Len)
	}
	err = c.trader.Trade(ctx, t)
	received := t.Recv.Len
	if units > 1 {
		received /= units
	}
	call.Dst.Ptr, t.Send.Ptr, t.Own.Ptr, t.Recv, t.Keep = nil, nil, nil, Buffer{}, nil
	if err != nil || !t.Accepted {
		return false, err
	}

	u.Result = Buffer{Ptr: u.Dst.Ptr, Len: received}
	if t.keeps || root {
		u.Result.Len += own.Len
	}
	if len(u.RecvCounts) == 2 && t.keeps {
		u.RecvCounts[c.rank], u.RecvCounts[1-c.rank] = own.Len, received
	} else {
		clear(u.RecvCounts)
	}
	return true, nil
}
