// Package elem maps Go's element types to the kernels' type codes.
package elem

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

// TypeOf returns the code of T; int and uint count as the sized integer of their width.
func TypeOf[T reduce.Element]() kernel.Type {
	// The size is a constant in each instantiation, which leaves a few comparisons of one pointer and no call.
	switch p := any((*T)(nil)); unsafe.Sizeof(*new(T)) {
	case 1:
		switch p.(type) {
		case *reduce.Float8E4M3:
			return kernel.Float8E4M3
		case *reduce.Float8E4M3FN:
			return kernel.Float8E4M3FN
		case *reduce.Float8E5M2:
			return kernel.Float8E5M2
		case *int8:
			return kernel.Int8
		}
		return kernel.Uint8
	case 2:
		switch p.(type) {
		case *reduce.BFloat16:
			return kernel.BFloat16
		case *reduce.Float16:
			return kernel.Float16
		case *int16:
			return kernel.Int16
		}
		return kernel.Uint16
	case 4:
		switch p.(type) {
		case *float32:
			return kernel.Float32
		case *int32, *int:
			return kernel.Int32
		}
		return kernel.Uint32
	default:
		switch p.(type) {
		case *float64:
			return kernel.Float64
		case *int64, *int:
			return kernel.Int64
		}
		return kernel.Uint64
	}
}
