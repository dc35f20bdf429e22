package kernel

import (
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/minifloat"
)

// Reference is [Many] one element at a time, in plain Go that shares no loop with any kernel.
// Its NaN payloads may differ from a kernel's.
func Reference(t Type, op Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n int) {
	size := t.Size()
	for offset := 0; offset < n*size; offset += size {
		var bits uint64
		switch {
		case len(srcs) == 1:
			bits = loadBits(unsafe.Add(srcs[0], offset), size)
		case t == Float64:
			bits = math.Float64bits(fold(op, srcs, offset, size, math.Float64frombits))
		case t.Float():
			bits = fromFloat32(t, fold(op, srcs, offset, size, func(b uint64) float32 { return toFloat32(t, b) }))
		case t.Signed():
			unused := 64 - 8*size
			bits = uint64(fold(op, srcs, offset, size, func(b uint64) int64 { return int64(b) << unused >> unused }))
		default:
			bits = fold(op, srcs, offset, size, func(b uint64) uint64 { return b })
		}
		storeBits(unsafe.Add(dst, offset), size, bits)
	}
}

func fold[V float64 | float32 | int64 | uint64](op Op, srcs []unsafe.Pointer, offset, size int, value func(uint64) V) V {
	result := value(loadBits(unsafe.Add(srcs[0], offset), size))
	for _, src := range srcs[1:] {
		switch v := value(loadBits(unsafe.Add(src, offset), size)); op {
		case Add:
			result += v
		case Max:
			result = max(result, v)
		case Min:
			result = min(result, v)
		}
	}
	return result
}

var formats = [...]*minifloat.Format{
	Float16: &minifloat.Float16, Float8E4M3: &minifloat.E4M3, Float8E4M3FN: &minifloat.E4M3FN, Float8E5M2: &minifloat.E5M2,
}

func toFloat32(t Type, bits uint64) float32 {
	switch t {
	case Float32:
		return math.Float32frombits(uint32(bits))
	case BFloat16:
		return minifloat.WidenBFloat16(uint16(bits))
	}
	return formats[t].Widen(uint16(bits))
}

func fromFloat32(t Type, f float32) uint64 {
	switch t {
	case Float32:
		return uint64(math.Float32bits(f))
	case BFloat16:
		return uint64(minifloat.NarrowBFloat16(f))
	}
	return uint64(formats[t].Narrow(f))
}

func loadBits(p unsafe.Pointer, size int) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

func storeBits(p unsafe.Pointer, size int, bits uint64) {
	switch size {
	case 1:
		*(*uint8)(p) = uint8(bits)
	case 2:
		*(*uint16)(p) = uint16(bits)
	case 4:
		*(*uint32)(p) = uint32(bits)
	default:
		*(*uint64)(p) = bits
	}
}
