package engine

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// Call is one rank's arguments. Fields that its Kind does not use are zero.
// By the time a transport sees it, so is a buffer that this rank does not use.
// A Broadcast has its one buffer in both Src and Dst.
type Call struct {
	Kind     Kind
	Type     kernel.Type
	Op       kernel.Op
	Root     int
	To, From int
	Src, Dst Buffer
	Label    *Label // nil unless the caller has more for its peers to check

	agreesOn *Call // whose signature it carries in place of its own. The two have one Label.
}

// BlockLen returns the elements that a sender gives a receiver in a collective of size ranks.
func (call *Call) BlockLen(size int) int {
	switch {
	case call.Kind == Scatter: // only the root has a src
		return call.Dst.Len
	case call.Kind.Scatters():
		return call.Src.Len / size
	}
	return call.Src.Len
}

// Sent returns the part of a rank's src that a collective gives another, which may be empty.
func (call *Call) Sent(from, to, size int) Buffer {
	return call.block(&call.Src, call.Kind.Scatters(), to, from, to, size)
}

// Received returns the part of the other rank's dst that this goes to.
func (call *Call) Received(from, to, size int) Buffer {
	return call.block(&call.Dst, call.Kind.Gathers(), from, from, to, size)
}

func (call *Call) block(b *Buffer, divided bool, index, from, to, size int) Buffer {
	switch {
	case call.Kind.FromRoot() && from != call.Root, call.Kind.ToRoot() && to != call.Root:
		return Buffer{}
	case divided:
		return b.Block(index, b.Len/size, call.Type.Size())
	}
	return *b
}

// check rejects arguments that no peer could make right, and drops the buffers this rank does not use.
func (call *Call) check(rank, size int) error {
	return call.checkElements(rank, size, call.Type.Size())
}

func checkOpAndRoot(kind Kind, t kernel.Type, op kernel.Op, root, size int) error {
	if kind.Reduces() && !kernel.Applies(t, op) {
		return kernel.Refusal(t, op)
	}
	if kind.Rooted() && uint(root) >= uint(size) {
		return fmt.Errorf("root %d is not one of the %d ranks", root, size)
	}
	return nil
}

// checkElements is check for lengths that count elements of width bytes.
func (call *Call) checkElements(rank, size, width int) error {
	if call.Kind.has(reduces | toRoot | fromRoot) {
		if err := checkOpAndRoot(call.Kind, call.Type, call.Op, call.Root, size); err != nil {
			return err
		}
	}
	if call.Kind.Exchange() {
		return call.checkExchange(rank, size, width)
	}
	src, dst := call.Src.Len, call.Dst.Len
	offset := 0 // where src may sit in dst, in elements
	switch scatters, gathers := call.Kind.Scatters(), call.Kind.Gathers(); {
	case call.Kind.ToRoot() && rank != call.Root:
		call.Dst = Buffer{}
	case call.Kind == Scatter && rank != call.Root:
		call.Src = Buffer{}
	case scatters && !gathers:
		if int64(src) != int64(dst)*int64(size) {
			return fmt.Errorf("src has %d elements, want %d ranks times the %d of dst", src, size, dst)
		}
		offset = -rank * dst
	case gathers && !scatters:
		if int64(dst) != int64(src)*int64(size) {
			return fmt.Errorf("dst has %d elements, want %d ranks times the %d of src", dst, size, src)
		}
		offset = rank * src
	case src != dst:
		return unequalLengths(src, dst)
	case scatters && src%size != 0:
		return fmt.Errorf("%d elements do not divide among %d ranks", src, size)
	}
	return call.checkOverlap(offset, width)
}

func (call *Call) checkExchange(rank, size, width int) error {
	switch {
	case call.To < NoRank || call.To >= size:
		return fmt.Errorf("cannot send to rank %d: the group has %d ranks", call.To, size)
	case call.From < NoRank || call.From >= size:
		return fmt.Errorf("cannot receive from rank %d: the group has %d ranks", call.From, size)
	case (call.To == rank) != (call.From == rank):
		return fmt.Errorf("rank %d names itself on one side only (to %d, from %d), which nothing can match",
			rank, call.To, call.From)
	}
	src, dst := call.Src.Len, call.Dst.Len
	if call.To == NoRank && (!call.Kind.Reduces() || call.From == NoRank) {
		call.Src = Buffer{}
	}
	if call.From == NoRank {
		call.Dst = Buffer{}
	} else if call.Kind.Reduces() && src != dst {
		return unequalLengths(src, dst)
	}
	if src != dst && call.Src.Ptr == call.Dst.Ptr && call.Src.Len > 0 && call.Dst.Len > 0 && width > 0 {
		return errOverlap
	}
	return call.checkOverlap(0, width)
}

var errOverlap = errors.New("src and dst overlap: they may be the same slice, " +
	"or in a call that gathers or scatters the short one may be this rank's block of the long one")

// checkOverlap allows src to start offset elements into dst, or to lie clear of it.
// Whoever makes strided buffers checks those.
func (call *Call) checkOverlap(offset, width int) error {
	src, dst := &call.Src, &call.Dst
	if src.Strides == nil && dst.Strides == nil && overlap(src.Ptr, src.Len*width, dst.Ptr, dst.Len*width) &&
		uintptr(src.Ptr) != uintptr(dst.Ptr)+uintptr(offset*width) {
		return errOverlap
	}
	return nil
}

func overlap(a unsafe.Pointer, aBytes int, b unsafe.Pointer, bBytes int) bool {
	return uintptr(a) < uintptr(b)+uintptr(bBytes) && uintptr(b) < uintptr(a)+uintptr(aBytes) && aBytes > 0 && bBytes > 0
}

func unequalLengths(src, dst int) error {
	return fmt.Errorf("src has %d elements and dst has %d: they must be equal", src, dst)
}
