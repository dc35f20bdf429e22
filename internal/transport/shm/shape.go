package shm

import (
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// shape is all that a swap's arguments decide, apart from its buffers' addresses. Programs repeat their calls,
// so each post keeps the shape of its last swap: two of them cover a ping-pong, or a root that alternates.
type shape struct {
	// The arguments, and the partner that was in step. None of the rest is valid unless partner is set.
	form                     engine.Form
	srcLen, dstLen, to, from int
	peer                     int

	greeting
	parts
	head               engine.Head
	srcBytes, dstBytes uintptr
	bytes              int // of the longer buffer that is used
	sendBytes          int
	recvBytes          int
	reduces, peerFirst bool
	kernel             abi.Binary // nil unless it takes this many elements
}

// greeting is a swap's part in the protocol.
type greeting struct {
	partner           *member
	count             *count
	lastTo, lastFrom  int
	words             [3]uint64 // the head
	sides, theirSides uint64    // its sequence, and the one that mirrors it, without their numbers
	acks              uint64    // what it earns, which is also what it adds to the count
	numbered          uint64    // the count's part in the sequence
}

func (x *exchanger) address(g *greeting, head *engine.Head, to, from int) {
	peer := x.inStep
	g.partner, g.count, g.lastTo, g.lastFrom, g.words = &x.members[peer], &x.counts[peer], to, from, *(*[3]uint64)(unsafe.Pointer(head))
	g.acks = 0
	if to != engine.NoRank {
		g.acks = ackSent
	}
	if from != engine.NoRank {
		g.acks |= ackReceived
	}
	g.sides, g.theirSides, g.numbered = g.acks*uint64(side(peer, 0)), bits.RotateLeft64(g.acks, 32)*uint64(side(x.rank, 0)), g.acks*0xFF
}

// The head is three words, with no padding.
var _ [0]byte = [unsafe.Sizeof(engine.Head{}) - unsafe.Sizeof(greeting{}.words)]byte{}

// next returns the sequence of the next post with this greeting, the one that mirrors it, and the count after it.
func (g *greeting) next() (sequence, mirror uint64, after count) {
	after = g.count.plus(g.acks)
	numbers := uint64(after) & g.numbered
	return g.sides | numbers, g.theirSides | bits.RotateLeft64(numbers, 32), after
}

// mirroredBy reports whether a post has this head, with its lengths the other way round.
func (g *greeting) mirroredBy(theirs *post) bool {
	words := (*[3]uint64)(unsafe.Pointer(&theirs.head))
	return words[0] == g.words[0] && words[1] == g.words[2] && words[2] == g.words[1]
}

// reshape reports whether a call with these arguments is valid, and may be a swap.
func (x *exchanger) reshape(s *shape, form engine.Form, srcLen, dstLen, to, from int) bool {
	head, peer := form.Head(), x.inStep
	kind, width := head.Kind, head.Type.Size()
	s.partner = nil
	s.form, s.srcLen, s.dstLen, s.to, s.from, s.peer = form, srcLen, dstLen, to, from, peer
	s.srcBytes, s.dstBytes = uintptr(srcLen*width), uintptr(dstLen*width)
	switch {
	case !kernel.Applies(head.Type, head.Op):
		return false
	case !kind.Exchange():
		n, ok := pairBlock(kind, x.rank == to, srcLen, dstLen)
		if !ok || !x.pair || uint(to) > 1 {
			return false
		}
		s.parts = pairParts(kind, x.rank, to, n, width)
		if kind.ToRoot() && x.rank != to {
			dstLen = 0
		} else if kind == engine.Scatter && x.rank != to {
			srcLen = 0
		}
		head.Root, head.Send, head.Recv = int32(to), int64(srcLen), int64(srcLen)
		if kind == engine.Scatter {
			head.Send, head.Recv = int64(n), int64(n)
		}
		to, from = peer, peer
	case to == peer && from == peer && (srcLen == dstLen || !kind.Reduces()):
	case to == peer && from == engine.NoRank:
		dstLen = 0
	case to == engine.NoRank && from == peer && !kind.Reduces():
		srcLen = 0
	default:
		return false
	}
	if kind.Exchange() {
		s.parts, head.Send, head.Recv = parts{send: srcLen, recv: dstLen}, int64(srcLen), int64(dstLen)
	}
	s.head, s.bytes, s.sendBytes, s.recvBytes = head, max(srcLen, dstLen)*width, s.send*width, s.recv*width
	s.reduces, s.peerFirst, s.kernel = kind.Reduces() && s.recv > 0, peer < x.rank && !kind.Exchange(), nil
	if k := &kernel.Direct[head.Type][head.Op]; s.reduces && s.recv <= k.Limit {
		s.kernel = k.Reduce
	}
	x.address(&s.greeting, &s.head, to, from)
	return true
}
