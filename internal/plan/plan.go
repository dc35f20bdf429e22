// Package plan turns a call into a [Plan]: it checks the arguments, works out the blocks and chooses the algorithm.
// A plan holds no address, so a [Cache] can keep it for the next call like it. Transports only run plans.
package plan

import (
	"context"
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Runner runs plans, on buffers that [Plan.Overlaps] allows. The context was live just before,
// so a Runner need look at it only when it waits, or works for long.
type Runner interface {
	Run(ctx context.Context, p *Plan, src, dst unsafe.Pointer) error
}

// Plan is all that follows from a call's arguments on one rank, apart from its buffers' addresses.
// It does not change once it is made. Lengths count elements of Type.
type Plan struct {
	Kind Kind
	// Algorithms has the choice for each Condition. A transport that tells none apart takes the first.
	Algorithms [NumConditions]Algorithm
	Type       kernel.Type
	Op         kernel.Op

	Runner Runner // of those algorithms

	Signature
	Transfer // of an exchange, or a collective of two ranks that is not ordered

	Root, Ranks    int
	Width          int // bytes in an element
	SrcLen, DstLen int // zero for a buffer that this rank does not use
	Bytes          int // of the longer of the two
	BlockLen       int // what a sender gives a receiver in a collective

	SrcStrides, DstStrides *Strides
	Reducer                *kernel.Reducer // nil unless the call reduces
	Received               *int            // as in the Call

	// Serial tells the plan from every other of its rank. PartnerSerial is the one field that changes: a transport
	// may note there a plan of the partner's whose label it has compared, so as not to do that again.
	Serial, PartnerSerial uint64

	// Grain is the bytes that no piece may cut: a whole element of the user's in a call that folds, and otherwise Width.
	Grain int

	// The buffers overlap if src - dst + srcBytes is from 1 to reach, which is allowed only if it is inPlace.
	srcBytes, reach, inPlace uintptr
}

// Transfer is a call between partners in terms of what moves. A collective of two ranks has both
// partners even if it goes one way, so that each rank checks the other.
type Transfer struct {
	To, From int
	// Partner is the one rank that the call names, or TwoPartners.
	Partner              int
	Sides, SidesMask     uint64 // SendSide and RecvSide, as far as the call has them; and their halves of a word
	SendLen, RecvLen     int
	SendBytes, RecvBytes int

	SendAt, OwnAt  int  // bytes into src: the block that is sent, and the one that stays
	RecvAt, KeepAt int  // bytes into dst: where the partner's block goes, and a copy of the one that stays
	Keeps          bool // there is such a copy

	// Reduce takes RecvLen elements at once, or is nil unless the call reduces some.
	// Every operation commutes, to the bit, so two ranks need not mind their order.
	Reduce abi.Binary
}

// The sides of a call, such that a sum of them counts each in one half of a word.
const (
	SendSide = 1
	RecvSide = 1 << 32
)

// TwoPartners is the Partner of an exchange that sends to one rank and receives from another.
const TwoPartners = -2

// Group is what a rank's plans depend on besides their calls.
type Group struct {
	Rank, Size int
	Offers     []Offer   // the transport's, best first
	Forced     Algorithm // is chosen wherever it can run

	// Transport runs the offers that name no Runner, and Composed the algorithms of package algorithm.
	Transport, Composed Runner

	plans uint64 // made so far
}

// plan fills in a plan, or says why the call is wrong. The call's lengths count elements of the layout.
func (g *Group) plan(p *Plan, call *Call, layout *elem.Layout) error {
	if err := CheckOpAndRoot(call.Kind, layout, call.Op, call.Root, g.Size); err != nil {
		return err
	}
	s, err := call.shape(g.Rank, g.Size)
	if err != nil {
		return err
	}
	units, width := layout.Units, layout.Unit.Size()
	g.plans++
	*p = Plan{
		Kind: call.Kind, Type: layout.Unit, Op: call.Op, Root: call.Root, Ranks: g.Size, Width: width, Grain: width,
		SrcLen: s.src * units, DstLen: s.dst * units, BlockLen: s.block * units, Bytes: max(s.src, s.dst) * units * width,
		SrcStrides: call.Src.Strides, DstStrides: call.Dst.Strides, Received: call.Received, Serial: g.plans,
	}
	p.sign(call, s, max(units, 1)) // elements of no size move nothing, but their numbers must still agree
	if !p.Strided() && p.SrcLen > 0 && p.DstLen > 0 {
		p.srcBytes, p.reach = uintptr(p.SrcLen*width), uintptr((p.SrcLen+p.DstLen)*width-1)
		if !s.apart {
			p.inPlace = uintptr(s.inPlace*units*width) + p.srcBytes
		}
	}
	if call.Kind.Reduces() {
		p.Reducer = kernel.ReducerOf(p.Type, p.Op)
	}
	if call.Kind.Folds() && call.Label != nil {
		p.Grain = max(int((*elem.Label)(call.Label).Size()), 1)
	}
	p.pair(call, g.Rank)
	return g.choose(p)
}

func (p *Plan) sign(call *Call, s shape, units int) {
	p.Head = Head{call.Kind, p.Type, call.Op, call.Label != nil, int32(call.Root), int64(s.src * units), int64(s.dst * units)}
	if call.Kind.Scatters() && call.Kind.FromRoot() { // only the root has a src
		p.Send = p.Recv
	} else if !call.Kind.Exchange() {
		p.Recv = p.Send
	}
	if call.As != nil {
		p.Head = *call.As
	}
	if call.Label != nil {
		p.Label = *call.Label
	}
}

// pair fills in the Transfer.
func (p *Plan) pair(call *Call, rank int) {
	t, kind := &p.Transfer, p.Kind
	switch {
	case kind.Exchange():
		t.To, t.From, t.RecvLen = call.To, call.From, p.DstLen
		if t.To != NoRank {
			t.SendLen = p.SrcLen
		}
	case p.Ranks != 2 || kind.Ordered():
		t.To, t.From = NoRank, NoRank
	case p.Received != nil:
		t.To, t.From, t.SendLen, t.RecvLen = 1-rank, 1-rank, p.SrcLen, p.DstLen
		if kind.Reduces() { // src is rank 0's block and then rank 1's
			t.SendLen -= p.DstLen
			t.SendAt, t.OwnAt = (1-rank)*min(t.SendLen, 1)*p.DstLen*p.Width, rank*min(p.DstLen, 1)*t.SendLen*p.Width
		}
	default:
		t.To, t.From = 1-rank, 1-rank
		if p.Sends(rank, t.To) {
			t.SendLen = p.BlockLen
		}
		if p.Sends(t.From, rank) {
			t.RecvLen = p.BlockLen
		}
		mine, theirs := rank*p.BlockLen*p.Width, (1-rank)*p.BlockLen*p.Width
		if kind.Scatters() && t.SendLen > 0 {
			t.SendAt, t.OwnAt, t.Keeps = theirs, mine, !kind.Reduces()
		}
		if kind.Gathers() && t.RecvLen > 0 {
			t.RecvAt, t.KeepAt, t.Keeps = theirs, mine, true
		}
	}
	t.Partner, t.SendBytes, t.RecvBytes = max(t.To, t.From), t.SendLen*p.Width, t.RecvLen*p.Width
	if t.To != NoRank {
		t.Sides = SendSide
	}
	if t.From != NoRank {
		t.Sides |= RecvSide
	}
	t.SidesMask = t.Sides * math.MaxUint32
	if t.To != t.From && t.Sides == SendSide|RecvSide {
		t.Partner = TwoPartners
	}
	if p.Reducer != nil && t.RecvLen > 0 {
		t.Reduce = p.Reducer.For(t.RecvLen)
	}
}

// Overlaps reports whether these buffers overlap in a way that the call does not allow. Whoever makes strided ones checks those.
func (p *Plan) Overlaps(src, dst unsafe.Pointer) bool {
	end := uintptr(src) - uintptr(dst) + p.srcBytes
	return end-1 < p.reach && end != p.inPlace
}

// Strided reports whether either buffer has gaps.
func (p *Plan) Strided() bool { return p.SrcStrides != nil || p.DstStrides != nil }

// Sends reports whether one rank gives another a block in a collective.
func (p *Plan) Sends(from, to int) bool {
	return (!p.Kind.FromRoot() || from == p.Root) && (!p.Kind.ToRoot() || to == p.Root)
}

// BlockBytes is the size of that block.
func (p *Plan) BlockBytes() int { return p.BlockLen * p.Width }

// BufferBytes is the size of a collective's src and dst, on the ranks that have them.
func (p *Plan) BufferBytes() (src, dst int) {
	src, dst = p.BlockBytes(), p.BlockBytes()
	if p.Kind.Scatters() {
		src *= p.Ranks
	}
	if p.Kind.Gathers() {
		dst *= p.Ranks
	}
	return src, dst
}

// Bound is a plan with its buffers. One that this rank does not use is zero.
type Bound struct {
	*Plan
	Src, Dst Buffer
}

// Bind gives a plan its buffers.
func (p *Plan) Bind(src, dst unsafe.Pointer) Bound {
	b := Bound{Plan: p}
	if p.SrcLen > 0 {
		b.Src = Buffer{src, p.SrcLen, p.SrcStrides}
	}
	if p.DstLen > 0 {
		b.Dst = Buffer{dst, p.DstLen, p.DstStrides}
	}
	return b
}

// Outgoing returns the block of src that this rank gives another in a collective, which may be empty.
func (b *Bound) Outgoing(rank, to int) Buffer {
	return b.block(&b.Src, b.Kind.Scatters(), to, rank, to)
}

// Incoming returns the block of dst that this rank has from another, which may be empty.
func (b *Bound) Incoming(rank, from int) Buffer {
	return b.block(&b.Dst, b.Kind.Gathers(), from, from, rank)
}

func (b *Bound) block(buffer *Buffer, divided bool, index, from, to int) Buffer {
	switch {
	case !b.Sends(from, to):
		return Buffer{}
	case divided:
		return buffer.Block(index, b.BlockLen, b.Width)
	}
	return *buffer
}

// Call returns the call that this is the plan of, for a transport to pass on to a group inside it.
func (b *Bound) Call() Call {
	call := Call{Kind: b.Kind, Type: b.Type, Op: b.Op, Root: b.Root, Src: b.Src, Dst: b.Dst, As: &b.Head}
	if b.Kind.Exchange() {
		call.To, call.From = b.To, b.From
	}
	if b.Labelled {
		call.Label = &b.Label
	}
	return call
}
