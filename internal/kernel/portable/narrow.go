package portable

import (
	"math"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/internal/kernel/minifloat"
)

func narrowFloats[T uint8 | uint16](t abi.Type, add abi.Binary, widen, narrow abi.Unary) primitives {
	return primitives{[...]abi.Binary{abi.Add: add, abi.Max: extreme[T](t, true), abi.Min: extreme[T](t, false)}, widen, narrow}
}

func float8s(t abi.Type, f *float8) primitives {
	return narrowFloats[uint8](t, f.add, f.widen, f.narrow)
}

// extreme picks the greater or the lesser of two narrow floats, by their bits.
func extreme[T uint8 | uint16](t abi.Type, greater bool) abi.Binary {
	largest := T(t.LargestOrdered())
	return func(dst, a, b unsafe.Pointer, n int) {
		magnitude := ^T(0) >> 1
		ordinal := func(x T) T { return x ^ (^magnitude | -(x >> (8*unsafe.Sizeof(x) - 1))) }
		d, x, y := slice[T](dst, n), slice[T](a, n), slice[T](b, n)
		for i := range d {
			result, other := x[i], y[i]
			if max(result&magnitude, other&magnitude) > largest {
				result = ^T(0)
			} else if (ordinal(other) > ordinal(result)) == greater {
				result = other
			}
			d[i] = result
		}
	}
}

func convert[To, From any](dst, src unsafe.Pointer, n int, f func(From) To) {
	d, s := unsafe.Slice((*To)(dst), n), unsafe.Slice((*From)(src), n)
	for i := range d {
		d[i] = f(s[i])
	}
}

func round(format *minifloat.Format, f float32) uint16 {
	if f != f {
		return math.MaxUint16
	}
	return format.Narrow(f)
}

func roundBFloat16(f float32) uint16 {
	if f != f {
		return math.MaxUint16
	}
	return minifloat.NarrowBFloat16(f)
}

func addBFloat16(dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y uint16) uint16 {
		return roundBFloat16(minifloat.WidenBFloat16(x) + minifloat.WidenBFloat16(y))
	})
}

func widenBFloat16(dst, src unsafe.Pointer, n int)  { convert(dst, src, n, minifloat.WidenBFloat16) }
func narrowBFloat16(dst, src unsafe.Pointer, n int) { convert(dst, src, n, roundBFloat16) }

// addFloat16 does the usual case, where both terms and the sum are normal numbers, without a call.
func addFloat16(dst, a, b unsafe.Pointer, n int) {
	const (
		sign, leastNormal, inf = 0x8000, 0x0400, 0x7C00
		dropped                = 23 - 10
		rebias                 = (127 - 15) << 23
	)
	normal := func(magnitude uint32) bool { return magnitude-leastNormal < inf-leastNormal }
	value := func(x uint32) float32 { return math.Float32frombits(x&sign<<16 | (x&^sign<<dropped + rebias)) }
	half, d, xs, ys := &minifloat.Float16, slice[uint16](dst, n), slice[uint16](a, n), slice[uint16](b, n)
	for i := range d {
		x, y := uint32(xs[i]), uint32(ys[i])
		sum := math.Float32bits(value(x) + value(y))
		scaled := sum&^(1<<31) - rebias
		if normal(x&^sign) && normal(y&^sign) && normal(scaled>>dropped) {
			d[i] = uint16(sum>>16&sign | (scaled+1<<(dropped-1)-1+scaled>>dropped&1)>>dropped)
		} else {
			d[i] = round(half, half.Widen(xs[i])+half.Widen(ys[i]))
		}
	}
}

func widenFloat16(dst, src unsafe.Pointer, n int) { convert(dst, src, n, minifloat.Float16.Widen) }

func narrowFloat16(dst, src unsafe.Pointer, n int) {
	convert(dst, src, n, func(f float32) uint16 { return round(&minifloat.Float16, f) })
}

// float8 looks up values and sums in tables, which it fills on first use.
type float8 struct {
	format *minifloat.Format
	tables *float8Tables
}

type float8Tables struct {
	filled sync.Once
	values [256]float32
	sums   [256][256]uint8
}

// These have no initial value, so they take no room in the executable.
var e4m3Tables, e4m3fnTables, e5m2Tables float8Tables

func (f *float8) lookup() *float8Tables {
	t := f.tables
	t.filled.Do(func() {
		for bits := range t.values {
			t.values[bits] = f.format.Widen(uint16(bits))
		}
		for i, x := range t.values {
			for j, y := range t.values {
				t.sums[i][j] = uint8(round(f.format, x+y))
			}
		}
	})
	return t
}

func (f *float8) add(dst, a, b unsafe.Pointer, n int) {
	t := f.lookup()
	pairwise(dst, a, b, n, func(x, y uint8) uint8 { return t.sums[x][y] })
}

func (f *float8) widen(dst, src unsafe.Pointer, n int) {
	t := f.lookup()
	convert(dst, src, n, func(x uint8) float32 { return t.values[x] })
}

func (f *float8) narrow(dst, src unsafe.Pointer, n int) {
	convert(dst, src, n, func(x float32) uint8 { return uint8(round(f.format, x)) })
}
