package shm

import (
	"context"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// swap is the straight-line form of the commonest transfer: one chunk each way, with the same partner
// as last time. It speaks the same protocol, and hands over to complete when anything is unusual.
//
// A small step costs one handshake plus every instruction between seeing the partner's post and
// making the next. So what can wait is done after posting, while the cache lines travel.

// swapBytes returns the size of a call that swap can run, and otherwise -1.
func (g *group) swapBytes(call *engine.Call) int {
	x := &g.exchange
	if call.Kind.Exchange() {
		if call.To != x.lastTo || call.From != x.lastTo || call.Src.Len != call.Dst.Len || call.Src.Strides != nil || call.Dst.Strides != nil {
			return -1
		}
	} else if !g.pair || call.Kind != engine.AllReduce && call.Kind != engine.Barrier {
		return -1
	}
	bytes := call.Src.Len * call.Type.Size()
	if x.nextStamp == 0 || bytes > inlineBytes && (bytes > g.tuning.chunkBytes || g.probeDue(bytes) || !g.hasRoom(bytes)) {
		return -1
	}
	return bytes
}

// postWords is the first cache line of a post.
type postWords struct {
	stamp, code, send, recv uint64
	payload                 [4]uint64
}

func (g *group) swap(ctx context.Context, call *engine.Call, bytes int) error {
	x := &g.exchange
	start, p := x.written, g.nextPost(call)
	var a, b, c, d uint64
	switch {
	case bytes == inlineBytes:
		a, b, c, d = words((*[inlineBytes]byte)(call.Src.Ptr))
	case bytes < inlineBytes:
		var padded [inlineBytes]byte
		copy(padded[:], unsafe.Slice((*byte)(call.Src.Ptr), bytes))
		a, b, c, d = words(&padded)
	default:
		at := g.place(start, bytes)
		g.store(at, call.Src.Ptr, bytes)
		g.countTraffic(bytes)
		x.written, a, d = at+uint64(bytes), start, firstStaged
	}
	// Back to back: the partner may be polling this line, and takes it away at any pause.
	code, n, mine := headCode(call), uint64(call.Src.Len), (*postWords)(unsafe.Pointer(p))
	mine.code, mine.send, mine.recv = code, n, n
	mine.payload[0], mine.payload[1], mine.payload[2], mine.payload[3] = a, b, c, d
	storeRelease(&p.stamp, x.nextStamp)

	peer := x.lastTo
	t, partner := &x.tallies[peer], &g.members[peer]
	t.sent++
	t.received++
	x.acksDue += ackSent + ackReceived
	x.call, x.nextStamp = call, t.nextStamp(peer)
	want := uint64(side(g.rank, t.received)) | uint64(side(g.rank, t.sent))<<32
	theirs := &partner.posts[(x.theirPost+1)%postCount]
	for polls := 0; theirs.stamp.Load() != want; polls++ {
		if polls >= g.wait.spins {
			g.wait.polls = polls
			return g.completeSwap(ctx, call, start, want)
		}
		relax()
	}

	line := (*postWords)(unsafe.Pointer(theirs))
	if line.code != code || line.send != n || line.recv != n || !sameLabel(call, theirs) {
		return g.completeSwap(ctx, call, start, want)
	}
	first, second := call.Src.Ptr, unsafe.Pointer(&theirs.route)
	if bytes > inlineBytes {
		if theirs.route.flags != firstStaged {
			return g.completeSwap(ctx, call, start, want)
		}
		second = g.inRing(peer, g.place(theirs.route.start, bytes))
	}
	if call.Kind.Reduces() {
		if call.Kind == engine.AllReduce && peer < g.rank {
			first, second = second, first
		}
		kernel.Reduce(call.Type, call.Op, call.Dst.Ptr, first, second, call.Src.Len)
	} else {
		kernel.Copy(call.Dst.Ptr, second, bytes)
	}
	x.theirPost++
	x.freed = max(x.freed, start)
	partner.acks.Add(ackSent + ackReceived)
	g.wake(peer)
	return nil
}

// completeSwap takes over a swap that has been posted.
func (g *group) completeSwap(ctx context.Context, call *engine.Call, start, want uint64) error {
	x := &g.exchange
	peer := x.lastTo
	g.me.posts[x.posted%postCount].stamp.Add(0) // orders the post before the look at sleeping
	g.wake(peer)
	x.wantSender, x.wantReceiver = sendSide(want), recvSide(want)
	return g.complete(ctx, &transfer{
		call: call, to: peer, from: peer, width: call.Type.Size(), send: call.Src, recv: call.Dst, own: call.Src,
		reduces: call.Kind.Reduces(), peerFirst: call.Kind == engine.AllReduce && peer < g.rank,
	}, &progress{head: call.Head(), sent: call.Src.Len, start: start})
}

func words(p *[inlineBytes]byte) (a, b, c, d uint64) {
	order := binary.NativeEndian
	return order.Uint64(p[0:]), order.Uint64(p[8:]), order.Uint64(p[16:]), order.Uint64(p[24:])
}

// headCode is the first word of the Head of a call with no root. Made in a register, it spares
// the stall of loading as one word what was just stored as several bytes.
func headCode(call *engine.Call) uint64 {
	code := uint64(call.Kind) | uint64(call.Type)<<8 | uint64(call.Op)<<16
	if call.Label != nil {
		code |= 1 << 24
	}
	if bigEndian := binary.NativeEndian.Uint16([]byte{0, 1}) == 1; bigEndian {
		return bits.ReverseBytes64(code)
	}
	return code
}
