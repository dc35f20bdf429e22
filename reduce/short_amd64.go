//go:build !purego

package reduce

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// A short call costs less than the Go that would check it, and than the wrapper between a func value and assembly.
// So dispatch is assembly too, and finds its kernel in a hash table.

// shortcut holds the kernels of one Go type. It fills a cache line.
type shortcut struct {
	element uintptr    // the type word of an interface that holds a pointer to it, or 0
	kernels [7]uintptr // by Op, or 0
}

const (
	homes      = 64
	homeMask   = (homes - 1) * unsafe.Sizeof(shortcut{}) // the bits of a type word that are the offset of its first slot
	numOps     = abi.NumOps
	shortBytes = kernel.DirectBytes
)

// shortcuts is probed linearly. It has room to do so without wrapping, and always ends in an empty slot.
var shortcuts [2 * homes]shortcut

func init() {
	for _, add := range [...]func(){
		addShortcut[float32], addShortcut[float64], addShortcut[BFloat16], addShortcut[Float16],
		addShortcut[Float8E4M3], addShortcut[Float8E4M3FN], addShortcut[Float8E5M2],
		addShortcut[int8], addShortcut[int16], addShortcut[int32], addShortcut[int64], addShortcut[int],
		addShortcut[uint8], addShortcut[uint16], addShortcut[uint32], addShortcut[uint64], addShortcut[uint],
	} {
		add()
	}
}

func addShortcut[T Element]() {
	element := any((*T)(nil))
	word, t := uintptr(wordsOf(&element).typ), typeOf(element, unsafe.Sizeof(*new(T)))
	slot := word & homeMask / unsafe.Sizeof(shortcut{})
	for shortcuts[slot].element != 0 {
		slot++
	}
	s := &shortcuts[slot]
	s.element = word
	for _, op := range kernel.Ops() {
		s.kernels[op] = kernel.Entry(t, op)
	}
}

// dispatch does what [into] does.
//
//go:noescape
func dispatch(first any, a, b unsafe.Pointer, n, lenA, lenB int, sizeAndOp uintptr) error

// dispatch jumps to into with its arguments in place, so the two must have one signature.
var _ = [...]func(any, unsafe.Pointer, unsafe.Pointer, int, int, int, uintptr) error{dispatch, into}
