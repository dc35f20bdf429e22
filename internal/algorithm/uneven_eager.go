package algorithm

import (
	"context"

	"github.com/weftfabric/weft/internal/plan"
)

// Two ranks need no step for the counts: each sends its block at once, and says how much room it has.
// If both blocks fit, that is the whole call. Otherwise both ranks know it, drop the blocks, and take the usual steps.

// eager reports whether it has run the whole call.
func (u *uneven) eager(ctx context.Context) (done bool, err error) {
	send, own, room := u.eagerBlocks()
	units, most, reduces := u.Layout.Units, u.eagerBytes/u.width, u.Kind.Reduces()
	call := plan.Call{Kind: u.Kind, Type: u.Layout.Unit, Op: u.Op, Root: u.Root, Label: (*plan.Label)(u.Layout.Label), As: &u.head, Received: &u.eagerLen}
	u.eagerLen = plan.NoRoom
	// A reduction's head has all of src, and two such heads must never mirror each other.
	if room >= 0 && send.Len <= most && !u.aliased() && (!reduces || send.Len > 0 && room <= most) {
		at := 0
		if u.Rank == 0 {
			at = own.Len
		}
		if call.Src, call.Dst = send, u.Dst.Part(at, min(room, most), u.width); reduces {
			call.Src = u.Src
		}
		call.Src.Len *= units
		call.Dst.Len *= units
		u.eagerLen = call.Dst.Len
	}
	if u.sign(call.Src.Len, u.eagerLen); reduces {
		u.head.Send = int64(u.Src.Len * units)
	}
	if err := u.Step(ctx, &call); err != nil || u.eagerLen < 0 {
		return false, err
	}
	received, at := u.eagerLen/units, 0
	if u.Rank == 1 {
		at = received
	}
	u.Dst.Part(at, own.Len, u.width).CopyFrom(own, u.width, u.comm)
	u.Result = plan.Buffer{Ptr: u.Dst.Ptr, Len: own.Len + received}
	if u.receives() && u.RecvCounts != nil {
		u.RecvCounts[u.Rank], u.RecvCounts[1-u.Rank] = own.Len, received
	}
	return true, nil
}

// eagerBlocks returns what goes to the other rank, what goes straight to this rank's result, and the room left there.
func (u *uneven) eagerBlocks() (send, own plan.Buffer, room int) {
	root := u.Kind.Rooted() && u.Rank == u.Root
	switch send, own = u.Src, u.Src; {
	case u.Kind.Reduces():
		return plan.Buffer{Len: u.Src.Len - u.Dst.Len}, plan.Buffer{}, u.Dst.Len
	case u.SendCounts != nil:
		own, send = u.Src.Part(0, u.SendCounts[0], u.width), u.Src.Part(u.SendCounts[0], u.SendCounts[1], u.width)
		if u.Rank == 1 {
			own, send = send, own
		}
	case u.Kind.ToRoot() && root:
		send = plan.Buffer{}
	case u.Kind.ToRoot():
		own = plan.Buffer{}
	}
	if room = u.Dst.Len - own.Len; root && u.Kind.FromRoot() {
		room = min(room, 0)
	}
	return send, own, room
}
