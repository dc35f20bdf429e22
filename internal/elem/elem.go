// Package elem says how the elements of a Go type are reduced and moved, and how ranks tell types apart.
package elem

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

// Other is the code of a type that is not a [reduce.Element].
const Other = ^kernel.Type(0)

// TypeOf returns the code of T, or Other; int and uint count as the sized integer of their width.
func TypeOf[T any]() kernel.Type {
	p := any((*T)(nil))
	// The size is a constant in generic code, so each instance is a leaf with only a few types to try.
	switch unsafe.Sizeof(*new(T)) {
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
		case *uint8:
			return kernel.Uint8
		}
	case 2:
		switch p.(type) {
		case *reduce.BFloat16:
			return kernel.BFloat16
		case *reduce.Float16:
			return kernel.Float16
		case *int16:
			return kernel.Int16
		case *uint16:
			return kernel.Uint16
		}
	case 4:
		if _, ok := p.(*float32); ok {
			return kernel.Float32
		}
		switch p.(type) {
		case *int32, *int:
			return kernel.Int32
		case *uint32, *uint:
			return kernel.Uint32
		}
	case 8:
		if _, ok := p.(*float64); ok {
			return kernel.Float64
		}
		switch p.(type) {
		case *int64, *int:
			return kernel.Int64
		case *uint64, *uint:
			return kernel.Uint64
		}
	}
	return Other
}
