// Package reduce combines two slices element by element, at the speed of the CPU's vector units.
//
// It also defines the element types and operations of Weft's collectives, among them the 16- and 8-bit floats of
// machine learning, and converts those to and from float32.
//
// Every kernel gives the same bits, apart from the payload of a NaN. The fastest kernel family for the CPU is chosen
// when the program starts; the environment variable WEFT_KERNEL forces one of asm/avx512, asm/avx2, c/avx512, c/avx2,
// c/neon and go. All functions may be called from many goroutines at once.
package reduce

import (
	"errors"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// Op is an element-wise operation.
type Op uint8

const (
	// Add wraps integers. It widens narrow floats to float32, adds, and rounds to nearest even.
	Add Op = iota
	// Max is Go's max: a NaN in either operand gives NaN, and -0 is less than +0.
	Max
	// Min is Go's min: a NaN in either operand gives NaN, and -0 is less than +0.
	Min
)

// String returns "add", "max" or "min".
func (op Op) String() string { return kernel.Op(op).String() }

// Element is the set of types that can be reduced.
type Element interface {
	float64 | float32 | Float16 | BFloat16 | Float8E4M3 | Float8E4M3FN | Float8E5M2 |
		int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | uint
}

// ErrOverlap is matched by the error for a destination that shares memory with a source without being that source.
var ErrOverlap = errors.New("reduce: dst overlaps a source")

// Into sets dst[i] = op(a[i], b[i]) for every i. It does not allocate.
//
// The three lengths must be equal. dst may be exactly a or b; any other overlap with dst is an [ErrOverlap].
// An unknown op and an unknown or unavailable WEFT_KERNEL are errors too. After an error dst is untouched.
func Into[T Element](dst, a, b []T, op Op) error {
	if len(a) != len(dst) || len(b) != len(dst) {
		return fmt.Errorf("reduce: lengths differ: dst has %d elements, a %d and b %d", len(dst), len(a), len(b))
	}
	if !kernel.Op(op).Valid() {
		return fmt.Errorf("reduce: unknown operation %v", op)
	}
	if err := kernel.Err(); err != nil {
		return err
	}
	d, x, y := data(dst), data(a), data(b)
	bytes := uintptr(len(dst)) * unsafe.Sizeof(dst[0])
	if shifted(d, x, bytes) || shifted(d, y, bytes) {
		return ErrOverlap
	}
	kernel.Reduce(typeOf[T](), kernel.Op(op), d, x, y, len(dst))
	return nil
}

func data[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// shifted reports whether two ranges of one size overlap without being the same.
func shifted(p, q unsafe.Pointer, bytes uintptr) bool {
	return p != q && (uintptr(p)-uintptr(q) < bytes || uintptr(q)-uintptr(p) < bytes)
}

func typeOf[T Element]() kernel.Type {
	switch any((*T)(nil)).(type) {
	case *float64:
		return kernel.Float64
	case *float32:
		return kernel.Float32
	case *Float16:
		return kernel.Float16
	case *BFloat16:
		return kernel.BFloat16
	case *Float8E4M3:
		return kernel.Float8E4M3
	case *Float8E4M3FN:
		return kernel.Float8E4M3FN
	case *Float8E5M2:
		return kernel.Float8E5M2
	case *int8, *int16, *int32, *int64, *int:
		return kernel.Int8 + kernel.Type(bits.TrailingZeros(uint(unsafe.Sizeof(*new(T)))))
	}
	return kernel.Uint8 + kernel.Type(bits.TrailingZeros(uint(unsafe.Sizeof(*new(T)))))
}
