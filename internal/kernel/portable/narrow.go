package portable

import (
	"math"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/internal/kernel/minifloat"
)

func narrowFloats[T uint8 | uint16](t abi.Type, add, average, multiply abi.Binary, widen, narrow abi.Unary) primitives {
	return primitives{widen: widen, narrow: narrow, ops: [...]abi.Binary{
		abi.Add: add, abi.Max: extreme[T](t, true), abi.Min: extreme[T](t, false), abi.Avg: average, abi.Prod: multiply,
		abi.And: nil, abi.Or: nil, abi.Xor: nil,
	}}
}

func float8s(t abi.Type, f *float8) primitives {
	ops := softOps[float32]() // the tables outlast the thread that fills them, and its mode
	add := f.tabulated(&f.tables.sums, ops[abi.Add])
	average := f.tabulated(&f.tables.averages, ops[abi.Avg])
	multiply := f.tabulated(&f.tables.products, ops[abi.Prod])
	return narrowFloats[uint8](t, add, average, multiply, f.widen, f.narrow)
}

// extreme picks the greater or the lesser of two floats, by their bits.
func extreme[T uint8 | uint16 | uint32 | uint64](t abi.Type, greater bool) abi.Binary {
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

func averageBFloat16(dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y uint16) uint16 {
		return roundBFloat16((minifloat.WidenBFloat16(x) + minifloat.WidenBFloat16(y)) / 2)
	})
}

func multiplyBFloat16(dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y uint16) uint16 {
		return roundBFloat16(minifloat.WidenBFloat16(x) * minifloat.WidenBFloat16(y))
	})
}

func widenBFloat16(dst, src unsafe.Pointer, n int)  { convert(dst, src, n, minifloat.WidenBFloat16) }
func narrowBFloat16(dst, src unsafe.Pointer, n int) { convert(dst, src, n, roundBFloat16) }

func addFloat16(dst, a, b unsafe.Pointer, n int)     { scaledSumFloat16(dst, a, b, n, 1) }
func averageFloat16(dst, a, b unsafe.Pointer, n int) { scaledSumFloat16(dst, a, b, n, 0.5) }

// scaledSumFloat16 does the usual case, where both terms and the result are normal numbers, without a call.
func scaledSumFloat16(dst, a, b unsafe.Pointer, n int, scale float32) {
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
		sum := math.Float32bits((value(x) + value(y)) * scale)
		scaled := sum&^(1<<31) - rebias
		if normal(x&^sign) && normal(y&^sign) && normal(scaled>>dropped) {
			d[i] = uint16(sum>>16&sign | (scaled+1<<(dropped-1)-1+scaled>>dropped&1)>>dropped)
		} else {
			d[i] = round(half, (half.Widen(xs[i])+half.Widen(ys[i]))*scale)
		}
	}
}

func multiplyFloat16(dst, a, b unsafe.Pointer, n int) {
	half := &minifloat.Float16
	pairwise(dst, a, b, n, func(x, y uint16) uint16 { return round(half, half.Widen(x)*half.Widen(y)) })
}

func widenFloat16(dst, src unsafe.Pointer, n int) { convert(dst, src, n, minifloat.Float16.Widen) }

func narrowFloat16(dst, src unsafe.Pointer, n int) {
	convert(dst, src, n, func(f float32) uint16 { return round(&minifloat.Float16, f) })
}

// float8 looks up values and results in tables, which it fills on first use.
type float8 struct {
	format *minifloat.Format
	tables *float8Tables
}

type float8Tables struct {
	filled                   sync.Once
	values                   [256]float32
	sums, averages, products float8Results
}

type float8Results struct {
	filled sync.Once
	of     [256][256]uint8
}

// These have no initial value, so they take no room in the executable.
var e4m3Tables, e4m3fnTables, e5m2Tables float8Tables

func (f *float8) values() *[256]float32 {
	t := f.tables
	t.filled.Do(func() {
		for bits := range t.values {
			t.values[bits] = f.format.Widen(uint16(bits))
		}
	})
	return &t.values
}

// If tabulated were inlined, the compiler would not inline pairwise into its closure.
//
//go:noinline
func (f *float8) tabulated(results *float8Results, op func(x, y float32) float32) abi.Binary {
	fill := func() {
		values := f.values()
		for i, x := range values {
			for j, y := range values {
				results.of[i][j] = uint8(round(f.format, op(x, y)))
			}
		}
	}
	return func(dst, a, b unsafe.Pointer, n int) {
		results.filled.Do(fill)
		pairwise(dst, a, b, n, func(x, y uint8) uint8 { return results.of[x][y] })
	}
}

func (f *float8) widen(dst, src unsafe.Pointer, n int) {
	values := f.values()
	convert(dst, src, n, func(x uint8) float32 { return values[x] })
}

func (f *float8) narrow(dst, src unsafe.Pointer, n int) {
	convert(dst, src, n, func(x float32) uint8 { return uint8(round(f.format, x)) })
}
