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
	return bySize[min(unsafe.Sizeof(*new(T)), 9)]((*T)(nil))
}

// bySize has functions of a nil *T. The size is a constant in generic code, and leaves each a few types to try.
var bySize = [...]func(any) kernel.Type{none, typeOf1, typeOf2, none, typeOf4, none, none, none, typeOf8, none}

func none(any) kernel.Type { return Other }

func typeOf1(p any) kernel.Type {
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
	return Other
}

func typeOf2(p any) kernel.Type {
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
	return Other
}

func typeOf4(p any) kernel.Type {
	if _, ok := p.(*float32); ok {
		return kernel.Float32
	}
	switch p.(type) {
	case *int32, *int:
		return kernel.Int32
	case *uint32, *uint:
		return kernel.Uint32
	}
	return Other
}

func typeOf8(p any) kernel.Type {
	if _, ok := p.(*float64); ok {
		return kernel.Float64
	}
	switch p.(type) {
	case *int64, *int:
		return kernel.Int64
	case *uint64, *uint:
		return kernel.Uint64
	}
	return Other
}
