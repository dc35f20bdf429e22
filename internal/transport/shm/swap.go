package shm

import (
	"context"
	"encoding/binary"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// A swap is the straight-line form of the commonest transfer: one chunk each way, with the same partner
// as last time. It speaks the same protocol, and hands over to complete when anything is unusual.
//
// A small step costs one handshake plus every instruction between seeing the partner's post and
// making the next. So what can wait is done after posting, while the cache lines travel.

// postWords is the first cache line of a post.
type postWords struct {
	stamp, code, send, recv uint64
	payload                 [4]uint64
}

func (g *group) Swap(kind engine.Kind, t kernel.Type, op kernel.Op, src, dst unsafe.Pointer, n, peer int, label *engine.Label) bool {
	x, bytes := &g.exchange, n*t.Size()
	if kind.Exchange() && peer != x.lastTo || !kind.Exchange() && (!g.pair || kind != engine.AllReduce && kind != engine.Barrier) ||
		x.nextStamp == 0 || g.header.failed.Load() != 0 {
		return false
	}
	x.swapStart = x.written
	var a, b, c, d uint64
	if bytes == inlineBytes {
		a, b, c, d = words((*[inlineBytes]byte)(src))
	} else if bytes < inlineBytes {
		a, b, c, d = shortWords(src, bytes)
	} else if g.stageWhole(src, bytes) {
		a, d = x.swapStart, firstStaged
	} else {
		return false
	}
	// Back to back: the partner may be polling this line, and takes it away at any pause.
	p, code := g.nextPost(label), headCode(kind, t, op, label)
	mine := (*postWords)(unsafe.Pointer(p))
	mine.code, mine.send, mine.recv = code, uint64(n), uint64(n)
	mine.payload[0], mine.payload[1], mine.payload[2], mine.payload[3] = a, b, c, d
	storeRelease(&p.stamp, x.nextStamp)

	peer = x.lastTo
	tally, partner := &x.tallies[peer], &g.members[peer]
	tally.sent++
	tally.received++
	x.acksDue += ackSent + ackReceived
	x.nextStamp = tally.nextStamp(peer)
	want := stampOf(side(g.rank, tally.received), side(g.rank, tally.sent))
	theirs := &partner.posts[(x.theirPost+1)%postCount]
	first, second := src, unsafe.Pointer(&theirs.route)
	reduces, peerFirst := kind.Reduces(), kind == engine.AllReduce && peer < g.rank

	// A partner in step is less than one spin-loop hint away, so the first polls go without.
	arrived := theirs.stamp.Load() == want
	for polls := g.wait.spins; !arrived && polls > 0; polls-- {
		arrived = theirs.stamp.Load() == want
	}
	line := (*postWords)(unsafe.Pointer(theirs))
	if !arrived && !g.spinFor(&theirs.stamp, want) ||
		line.code != code || line.send != uint64(n) || line.recv != uint64(n) || !sameLabel(label, theirs) ||
		bytes > inlineBytes && theirs.route.flags != firstStaged {
		x.swapping, x.wantSender, x.wantReceiver = true, sendSide(want), recvSide(want)
		return false
	}
	if bytes > inlineBytes {
		second = g.inRing(peer, g.place(theirs.route.start, bytes))
	}
	if peerFirst {
		first, second = second, first
	}
	switch k := &kernel.Direct[t][op]; {
	case !reduces:
		kernel.Copy(dst, second, bytes)
	case n <= k.Limit:
		k.Reduce(dst, first, second, n)
	default:
		kernel.Reduce(t, op, dst, first, second, n)
	}
	x.theirPost++
	x.freed = max(x.freed, x.swapStart)
	partner.acks.Add(ackSent + ackReceived)
	g.wake(peer)
	return true
}

// stageWhole puts a message in the ring, if it is one chunk and nothing more is needed.
func (g *group) stageWhole(src unsafe.Pointer, bytes int) bool {
	if bytes > g.tuning.chunkBytes || g.probeDue(bytes) || !g.hasRoom(bytes) {
		return false
	}
	at := g.place(g.exchange.written, bytes)
	g.store(at, src, bytes)
	g.countTraffic(bytes)
	g.exchange.written = at + uint64(bytes)
	return true
}

// spinFor is the spinning part of a wait. If it fails, pause goes on from there.
func (g *group) spinFor(word *atomic.Uint64, want uint64) bool {
	for range g.wait.spins {
		if relax(); word.Load() == want {
			return true
		}
	}
	g.wait.polls = g.wait.spins
	return false
}

// completeSwap takes over a swap that has been posted.
func (g *group) completeSwap(ctx context.Context, call *engine.Call) error {
	x := &g.exchange
	peer := x.lastTo
	x.swapping, x.call = false, call
	g.me.posts[x.posted%postCount].stamp.Add(0) // orders the post before the look at sleeping
	g.wake(peer)
	if g.wait.spins == 0 && g.members[peer].posts[(x.theirPost+1)%postCount].stamp.Load() == stampOf(x.wantSender, x.wantReceiver) {
		g.wait.spins, g.wait.handovers = g.wait.mostSpins, 0 // it has posted since Swap looked, so it has a CPU of its own
	}
	return g.complete(ctx, &transfer{
		call: call, to: peer, from: peer, width: call.Type.Size(), send: call.Src, recv: call.Dst, own: call.Src,
		reduces: call.Kind.Reduces(), peerFirst: call.Kind == engine.AllReduce && peer < g.rank,
	}, &progress{head: call.Head(), sent: call.Src.Len, start: x.swapStart})
}

func shortWords(src unsafe.Pointer, bytes int) (a, b, c, d uint64) {
	var padded [inlineBytes]byte
	copy(padded[:], unsafe.Slice((*byte)(src), bytes))
	return words(&padded)
}

func words(p *[inlineBytes]byte) (a, b, c, d uint64) {
	order := binary.NativeEndian
	return order.Uint64(p[0:]), order.Uint64(p[8:]), order.Uint64(p[16:]), order.Uint64(p[24:])
}

// headCode is the first word of the Head of a call with no root. Made in a register, it spares
// the stall of loading as one word what was just stored as several bytes.
func headCode(kind engine.Kind, t kernel.Type, op kernel.Op, label *engine.Label) uint64 {
	code := uint64(kind) | uint64(t)<<8 | uint64(op)<<16
	if label != nil {
		code |= 1 << 24
	}
	if bigEndian := binary.NativeEndian.Uint16([]byte{0, 1}) == 1; bigEndian {
		return bits.ReverseBytes64(code)
	}
	return code
}
