package shm

import (
	"context"
	"encoding/binary"
	"math/bits"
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
	sequence, code, send, recv uint64
	payload                    [4]uint64
}

// Each fails to compile unless postWords and headCode put a field where post does.
var (
	_ [0]byte = [unsafe.Offsetof(post{}.head) - unsafe.Offsetof(postWords{}.code)]byte{}
	_ [0]byte = [unsafe.Offsetof(post{}.head) + unsafe.Offsetof(engine.Head{}.Send) - unsafe.Offsetof(postWords{}.send)]byte{}
	_ [0]byte = [unsafe.Offsetof(post{}.head) + unsafe.Offsetof(engine.Head{}.Recv) - unsafe.Offsetof(postWords{}.recv)]byte{}
	_ [0]byte = [unsafe.Offsetof(post{}.locator) - unsafe.Offsetof(postWords{}.payload)]byte{}
	_ [0]byte = [unsafe.Offsetof(engine.Head{}.Kind)]byte{}
	_ [0]byte = [unsafe.Offsetof(engine.Head{}.Type) - typeByte]byte{}
	_ [0]byte = [unsafe.Offsetof(engine.Head{}.Op) - opByte]byte{}
	_ [0]byte = [unsafe.Offsetof(engine.Head{}.Labelled) - labelledByte]byte{}
)

const typeByte, opByte, labelledByte = 1, 2, 3

// Swap is engine.Swapper's.
func (x *exchanger) Swap(kind engine.Kind, t kernel.Type, op kernel.Op, src, dst unsafe.Pointer, n, peer int, label *engine.Label) bool {
	bytes := n * t.Size()
	if kind.Exchange() && peer != x.lastTo || !kind.Exchange() && (!x.pair || kind != engine.AllReduce && kind != engine.Barrier) ||
		x.nextSequence == 0 || x.header.failed.Load() != 0 {
		return false
	}
	x.swapStart = x.ring.written
	var a, b, c, d uint64
	if bytes == inlineBytes {
		a, b, c, d = words((*[inlineBytes]byte)(src))
	} else if bytes < inlineBytes {
		a, b, c, d = shortWords(src, bytes)
	} else if wrote := x.ring.writeWhole(src, bytes); wrote {
		a, d = x.swapStart, firstWritten
	} else {
		return false
	}
	// Back to back: the partner may be polling this line, and takes it away at any pause.
	p, code := x.nextPost(label), headCode(kind, t, op, label)
	mine := (*postWords)(unsafe.Pointer(p))
	mine.code, mine.send, mine.recv = code, uint64(n), uint64(n)
	mine.payload[0], mine.payload[1], mine.payload[2], mine.payload[3] = a, b, c, d
	storeRelease(&p.sequence, x.nextSequence)

	peer = x.lastTo
	count, partner := &x.counts[peer], &x.members[peer]
	count.sent++
	count.received++
	x.acksDue += ackSent + ackReceived
	x.nextSequence = count.nextSequence(peer)
	want := sequenceOf(side(x.rank, count.received), side(x.rank, count.sent))
	theirs := &partner.posts[(x.theirPost+1)%postCount]
	first, second := src, unsafe.Pointer(&theirs.locator)
	reduces, peerFirst := kind.Reduces(), kind == engine.AllReduce && peer < x.rank

	// A partner in step is less than one spin-loop hint away, so the first polls give no hint.
	arrived := theirs.sequence.Load() == want
	for polls := x.wait.spins; !arrived && polls > 0; polls-- {
		arrived = theirs.sequence.Load() == want
	}
	arrived = arrived || x.wait.spinFor(&theirs.sequence, want)
	line := (*postWords)(unsafe.Pointer(theirs))
	if !arrived || line.code != code || line.send != uint64(n) || line.recv != uint64(n) || !sameLabel(label, theirs) ||
		bytes > inlineBytes && theirs.locator.flags != firstWritten {
		x.swapping, x.wantSender, x.wantReceiver = true, sendSide(want), recvSide(want)
		return false
	}
	if bytes > inlineBytes {
		second = x.ring.pointer(peer, x.ring.chunkStart(theirs.locator.start, bytes))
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
	x.ring.freed = max(x.ring.freed, x.swapStart)
	partner.acks.Add(ackSent + ackReceived)
	x.wake(peer)
	return true
}

// completeSwap takes over a swap that has been posted.
func (x *exchanger) completeSwap(ctx context.Context, call *engine.Call) error {
	peer := x.lastTo
	x.swapping, x.call = false, call
	x.me.posts[x.posted%postCount].sequence.Add(0) // orders the post before the look at sleeping
	x.wake(peer)
	if x.wait.spins == 0 && x.members[peer].posts[(x.theirPost+1)%postCount].sequence.Load() == sequenceOf(x.wantSender, x.wantReceiver) {
		x.wait.spins, x.wait.handovers = x.wait.mostSpins, 0 // it has posted since Swap looked, so it has a CPU of its own
	}
	return x.complete(ctx, &transfer{
		call: call, to: peer, from: peer, width: call.Type.Size(), send: call.Src, recv: call.Dst, own: call.Src,
		reduces: call.Kind.Reduces(), peerFirst: call.Kind == engine.AllReduce && peer < x.rank,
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
	code := uint64(kind) | uint64(t)<<(8*typeByte) | uint64(op)<<(8*opByte)
	if label != nil {
		code |= 1 << (8 * labelledByte)
	}
	if bigEndian := binary.NativeEndian.Uint16([]byte{0, 1}) == 1; bigEndian {
		return bits.ReverseBytes64(code)
	}
	return code
}
