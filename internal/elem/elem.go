// Package elem maps Go's element types to the kernels' type codes.
package elem

import (
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

// TypeOf returns the code of T; int and uint count as the sized integer of their width.
func TypeOf[T reduce.Element]() kernel.Type {
	switch any((*T)(nil)).(type) {
	case *float64:
		return kernel.Float64
	case *float32:
		return kernel.Float32
	case *reduce.Float16:
		return kernel.Float16
	case *reduce.BFloat16:
		return kernel.BFloat16
	case *reduce.Float8E4M3:
		return kernel.Float8E4M3
	case *reduce.Float8E4M3FN:
		return kernel.Float8E4M3FN
	case *reduce.Float8E5M2:
		return kernel.Float8E5M2
	case *int8, *int16, *int32, *int64, *int:
		return kernel.Int8 + kernel.Type(bits.TrailingZeros(uint(unsafe.Sizeof(*new(T)))))
	}
	return kernel.Uint8 + kernel.Type(bits.TrailingZeros(uint(unsafe.Sizeof(*new(T)))))
}
