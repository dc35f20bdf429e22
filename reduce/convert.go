package reduce

import (
	"fmt"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// NarrowFloat is the set of floats with fewer than 32 bits.
type NarrowFloat interface {
	Float16 | BFloat16 | Float8E4M3 | Float8E4M3FN | Float8E5M2
}

// Widen sets dst[i] = src[i].Float32() for every i. It does not allocate.
//
// The lengths must be equal, and the slices must share no memory. After an error dst is untouched.
func Widen[T NarrowFloat](dst []float32, src []T) error {
	if err := checkConversion(dst, src); err != nil {
		return err
	}
	kernel.Widen(typeOf[T](), data(dst), data(src), len(dst))
	return nil
}

// Narrow rounds every src[i] into dst[i], as [NewBFloat16] and its like do, except that a NaN loses its sign and payload.
// It does not allocate.
//
// The lengths must be equal, and the slices must share no memory. After an error dst is untouched.
func Narrow[T NarrowFloat](dst []T, src []float32) error {
	if err := checkConversion(dst, src); err != nil {
		return err
	}
	kernel.Narrow(typeOf[T](), data(dst), data(src), len(dst))
	return nil
}

func checkConversion[D, S Element](dst []D, src []S) error {
	if len(dst) != len(src) {
		return fmt.Errorf("reduce: lengths differ: dst has %d elements and src %d", len(dst), len(src))
	}
	d, s, n := uintptr(data(dst)), uintptr(data(src)), uintptr(len(dst))
	if s-d < n*unsafe.Sizeof(dst[0]) || d-s < n*unsafe.Sizeof(src[0]) {
		return ErrOverlap
	}
	return kernel.Err()
}
