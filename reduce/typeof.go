package reduce

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// words is the layout of an interface that holds a pointer.
type words struct{ typ, pointer unsafe.Pointer }

func wordsOf(p *any) *words { return (*words)(unsafe.Pointer(p)) }

// typeOf maps a pointer to an element of this size.
func typeOf(p any, size uintptr) kernel.Type {
	switch size {
	case 4:
		return typeOf4(p)
	case 2:
		return typeOf2(p)
	case 1:
		return typeOf1(p)
	}
	return typeOf8(p)
}

// These map Go's types to the kernels'. They take a pointer, which may be nil, to an element of 1, 2, 4 or 8 bytes.
// Splitting by size leaves functions small enough to be inlined.

func typeOf1(p any) kernel.Type {
	switch p.(type) {
	case *Float8E4M3:
		return kernel.Float8E4M3
	case *Float8E4M3FN:
		return kernel.Float8E4M3FN
	case *Float8E5M2:
		return kernel.Float8E5M2
	case *int8:
		return kernel.Int8
	}
	return kernel.Uint8
}

func typeOf2(p any) kernel.Type {
	switch p.(type) {
	case *BFloat16:
		return kernel.BFloat16
	case *Float16:
		return kernel.Float16
	case *int16:
		return kernel.Int16
	}
	return kernel.Uint16
}

func typeOf4(p any) kernel.Type {
	if _, ok := p.(*float32); ok {
		return kernel.Float32
	}
	switch p.(type) {
	case *int32, *int:
		return kernel.Int32
	}
	return kernel.Uint32
}

func typeOf8(p any) kernel.Type {
	if _, ok := p.(*float64); ok {
		return kernel.Float64
	}
	switch p.(type) {
	case *int64, *int:
		return kernel.Int64
	}
	return kernel.Uint64
}
