package lnc

import (
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

type (
	whole interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	float interface{ float32 | float64 }
)

// integer holds any signed or unsigned value.
type integer struct {
	bits     uint64 // two's complement
	negative bool
}

func integerOf[T whole](v T) integer { return integer{uint64(v), v < 0} }

func (x integer) less(y integer) bool {
	if x.negative != y.negative {
		return x.negative
	}
	return x.bits < y.bits
}

// codec converts one integer type.
type codec struct {
	toFloat32, toFloat64     func(dst, src unsafe.Pointer, n int)
	fromFloat32, fromFloat64 func(dst, src unsafe.Pointer, n int)
	load                     func(dst []integer, src unsafe.Pointer)
	saturate                 func(dst unsafe.Pointer, src []integer)
	wrapSum                  func(dst unsafe.Pointer, a, b []integer)
}

var codecs = [...]codec{
	kernel.Int8: codecOf[int8](), kernel.Int16: codecOf[int16](), kernel.Int32: codecOf[int32](), kernel.Int64: codecOf[int64](),
	kernel.Uint8: codecOf[uint8](), kernel.Uint16: codecOf[uint16](), kernel.Uint32: codecOf[uint32](), kernel.Uint64: codecOf[uint64](),
}

func codecOf[T whole]() codec {
	return codec{
		cast[float32, T], cast[float64, T], round[T, float32], round[T, float64],
		loadIntegers[T], saturate[T], wrapSum[T],
	}
}

func limits[T whole]() (least, most T) {
	if most = ^T(0); most < 0 {
		least = 1 << (8*unsafe.Sizeof(most) - 1)
	}
	return least, ^least
}

func cast[D float, S whole | float](dst, src unsafe.Pointer, n int) {
	out := unsafe.Slice((*D)(dst), n)
	for i, v := range unsafe.Slice((*S)(src), n) {
		out[i] = D(v)
	}
}

func round[D whole, S float](dst, src unsafe.Pointer, n int) {
	out := unsafe.Slice((*D)(dst), n)
	least, most := limits[D]()
	for i, v := range unsafe.Slice((*S)(src), n) {
		switch r := math.RoundToEven(float64(v)); {
		case r >= float64(most):
			out[i] = most
		case r <= float64(least):
			out[i] = least
		case math.IsNaN(r):
			out[i] = 0
		default:
			out[i] = D(r)
		}
	}
}

func loadIntegers[T whole](dst []integer, src unsafe.Pointer) {
	for i, v := range unsafe.Slice((*T)(src), len(dst)) {
		dst[i] = integerOf(v)
	}
}

func saturate[T whole](dst unsafe.Pointer, src []integer) {
	out := unsafe.Slice((*T)(dst), len(src))
	least, most := limits[T]()
	for i, v := range src {
		switch {
		case v.less(integerOf(least)):
			out[i] = least
		case integerOf(most).less(v):
			out[i] = most
		default:
			out[i] = T(v.bits)
		}
	}
}

func wrapSum[T whole](dst unsafe.Pointer, a, b []integer) {
	out := unsafe.Slice((*T)(dst), len(a))
	for i := range out {
		out[i] = T(a[i].bits + b[i].bits)
	}
}
