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
	Label    *Label // nil unless the call is about tiles
}

// check rejects arguments that no peer could make right, and drops the buffers this rank does not use.
func (call *Call) check(rank, size int) error {
	if call.Kind.Reduces() && !call.Op.Valid() {
		return fmt.Errorf("unknown operation %d: want Add, Max or Min", call.Op)
	}
	if call.Kind.Rooted() && uint(call.Root) >= uint(size) {
		return fmt.Errorf("root %d is not one of the %d ranks", call.Root, size)
	}
	src, dst := call.Src.Len, call.Dst.Len
	offset := 0 // where src may sit in dst, in elements
	switch call.Kind {
	case Barrier, Broadcast:
		return nil
	case SendRecv, SendRecvReduce:
		if err := call.checkPartners(rank, size); err != nil {
			return err
		}
		if call.To == NoRank && (call.Kind == SendRecv || call.From == NoRank) {
			call.Src = Buffer{}
		}
		if call.From == NoRank {
			call.Dst = Buffer{}
		} else if call.Kind == SendRecvReduce && src != dst {
			return unequalLengths(src, dst)
		}
		if src != dst && call.Src.Ptr == call.Dst.Ptr && call.Src.Len > 0 && call.Dst.Len > 0 {
			return errOverlap
		}
	case Reduce:
		if rank != call.Root {
			call.Dst = Buffer{}
		} else if src != dst {
			return unequalLengths(src, dst)
		}
	case AllReduce, AllToAll:
		if src != dst {
			return unequalLengths(src, dst)
		}
		if call.Kind == AllToAll && src%size != 0 {
			return fmt.Errorf("%d elements do not divide among %d ranks", src, size)
		}
	case ReduceScatter:
		if int64(src) != int64(dst)*int64(size) {
			return fmt.Errorf("src has %d elements, want %d ranks times the %d of dst", src, size, dst)
		}
		offset = -rank * dst
	case AllGather, Split:
		if int64(dst) != int64(src)*int64(size) {
			return fmt.Errorf("dst has %d elements, want %d ranks times the %d of src", dst, size, src)
		}
		offset = rank * src
	}
	return call.checkOverlap(offset)
}

func (call *Call) checkPartners(rank, size int) error {
	switch {
	case call.To < NoRank || call.To >= size:
		return fmt.Errorf("cannot send to rank %d: the group has %d ranks", call.To, size)
	case call.From < NoRank || call.From >= size:
		return fmt.Errorf("cannot receive from rank %d: the group has %d ranks", call.From, size)
	case (call.To == rank) != (call.From == rank):
		return fmt.Errorf("rank %d names itself on one side only (to %d, from %d), which nothing can match",
			rank, call.To, call.From)
	}
	return nil
}

var errOverlap = errors.New("src and dst overlap: they may be the same slice, " +
	"or in AllGather and ReduceScatter the short one may be this rank's block of the long one")

// checkOverlap allows src to start offset elements into dst, or to lie clear of it.
// Whoever makes strided buffers checks those.
func (call *Call) checkOverlap(offset int) error {
	src, dst := &call.Src, &call.Dst
	if src.Len == 0 || dst.Len == 0 || src.Strides != nil || dst.Strides != nil {
		return nil
	}
	width := call.Type.Size()
	s, d := uintptr(src.Ptr), uintptr(dst.Ptr)
	if s < d+uintptr(dst.Len*width) && d < s+uintptr(src.Len*width) && s != d+uintptr(offset*width) {
		return errOverlap
	}
	return nil
}

func unequalLengths(src, dst int) error {
	return fmt.Errorf("src has %d elements and dst has %d: they must be equal", src, dst)
}

// Slice describes a Go slice as a Buffer.
func Slice[T any](s []T) Buffer {
	return Buffer{Ptr: unsafe.Pointer(unsafe.SliceData(s)), Len: len(s)}
}
