// Package portable is the kernel family in plain Go.
//
// As in every family, a NaN that these kernels compute has all its bits set.
package portable

import (
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/internal/kernel/minifloat"
)

// primitives is the arithmetic of one type. Only narrow floats have conversions, and only the other floats division.
type primitives struct {
	ops           [abi.NumOps]abi.Binary
	widen, narrow abi.Unary
	divide        func(p unsafe.Pointer, n, divisor int)
}

// Here and in each list of ops the literal counts its own entries, so that a missing last one does not compile.
var byType [abi.NumTypes]primitives = [...]primitives{
	abi.Float64:      floats[float64](),
	abi.Float32:      floats[float32](),
	abi.Float16:      narrowFloats[uint16](abi.Float16, addFloat16, averageFloat16, multiplyFloat16, widenFloat16, narrowFloat16),
	abi.BFloat16:     narrowFloats[uint16](abi.BFloat16, addBFloat16, averageBFloat16, multiplyBFloat16, widenBFloat16, narrowBFloat16),
	abi.Float8E4M3:   float8s(abi.Float8E4M3, &float8{&minifloat.E4M3, &e4m3Tables}),
	abi.Float8E4M3FN: float8s(abi.Float8E4M3FN, &float8{&minifloat.E4M3FN, &e4m3fnTables}),
	abi.Float8E5M2:   float8s(abi.Float8E5M2, &float8{&minifloat.E5M2, &e5m2Tables}),
	abi.Int8:         integers[int8](),
	abi.Int16:        integers[int16](),
	abi.Int32:        integers[int32](),
	abi.Int64:        integers[int64](),
	abi.Uint8:        integers[uint8](),
	abi.Uint16:       integers[uint16](),
	abi.Uint32:       integers[uint32](),
	abi.Uint64:       integers[uint64](),
}

// Table returns the family.
func Table() *abi.Table {
	table := &abi.Table{CopyStream: copyBytes}
	for _, t := range abi.Types() {
		p := byType[t]
		table.Widen[t], table.Narrow[t] = p.widen, p.narrow
		for _, op := range abi.Ops() {
			if op.AppliesTo(t) {
				table.Ops[t][op] = kernels(t, op)
			}
		}
	}
	return table
}

// Complete returns another family's table with its gaps filled: a missing operation with this family's,
// and missing forms of whole lines with ones built from the plain form. It returns nil for nil.
func Complete(other *abi.Table) *abi.Table {
	if other == nil {
		return nil
	}
	table := *other
	for _, t := range abi.Types() {
		for _, op := range abi.Ops() {
			switch k := &table.Ops[t][op]; {
			case k.Twice != nil || !op.AppliesTo(t):
			case k.Reduce == nil:
				*k = kernels(t, op)
			default:
				*k = forms(k.Reduce, k.Many, t.Size())
			}
		}
	}
	return &table
}

func kernels(t abi.Type, op abi.Op) abi.Kernels {
	reduce, fold := inAnyMode(t, op)
	return forms(reduce, fold, t.Size())
}

func slice[T any](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }

func copyBytes(dst, src unsafe.Pointer, n int) { copy(slice[byte](dst, n), slice[byte](src, n)) }

// pairwise is small enough to be inlined, and f with it.
func pairwise[T any](dst, a, b unsafe.Pointer, n int, f func(x, y T) T) {
	d, x, y := unsafe.Slice((*T)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n)
	for i := range d {
		d[i] = f(x[i], y[i])
	}
}

// If integers or floats were inlined, the compiler would not inline pairwise into their closures.
//
//go:noinline
func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64]() primitives {
	return primitives{ops: [...]abi.Binary{
		abi.Add:  func(dst, a, b unsafe.Pointer, n int) { pairwise(dst, a, b, n, func(x, y T) T { return x + y }) },
		abi.Max:  func(dst, a, b unsafe.Pointer, n int) { pairwise(dst, a, b, n, func(x, y T) T { return max(x, y) }) },
		abi.Min:  func(dst, a, b unsafe.Pointer, n int) { pairwise(dst, a, b, n, func(x, y T) T { return min(x, y) }) },
		abi.Prod: func(dst, a, b unsafe.Pointer, n int) { pairwise(dst, a, b, n, func(x, y T) T { return x * y }) },
		abi.And:  func(dst, a, b unsafe.Pointer, n int) { andBytes(dst, a, b, n*int(unsafe.Sizeof(T(0)))) },
		abi.Or:   func(dst, a, b unsafe.Pointer, n int) { orBytes(dst, a, b, n*int(unsafe.Sizeof(T(0)))) },
		abi.Xor:  func(dst, a, b unsafe.Pointer, n int) { xorBytes(dst, a, b, n*int(unsafe.Sizeof(T(0)))) },
	}}
}

type float interface{ float32 | float64 }

//go:noinline
func floats[T float]() primitives {
	return primitives{ops: [...]abi.Binary{
		abi.Add: func(dst, a, b unsafe.Pointer, n int) {
			pairwise(dst, a, b, n, func(x, y T) T { return canonical(x + y) })
		},
		abi.Max: func(dst, a, b unsafe.Pointer, n int) {
			pairwise(dst, a, b, n, func(x, y T) T { return canonical(max(x, y)) })
		},
		abi.Min: func(dst, a, b unsafe.Pointer, n int) {
			pairwise(dst, a, b, n, func(x, y T) T { return canonical(min(x, y)) })
		},
		abi.Avg: func(dst, a, b unsafe.Pointer, n int) {
			pairwise(dst, a, b, n, func(x, y T) T { return canonical((x + y) / 2) })
		},
		abi.Prod: func(dst, a, b unsafe.Pointer, n int) {
			pairwise(dst, a, b, n, func(x, y T) T { return canonical(x * y) })
		},
		abi.And: nil, abi.Or: nil, abi.Xor: nil,
	}, divide: func(p unsafe.Pointer, n, divisor int) {
		sums, by := slice[T](p, n), T(divisor)
		for i, sum := range sums {
			sums[i] = canonical(sum / by)
		}
	}}
}

var allOnes uint64 = math.MaxUint64

func canonical[T float](x T) T {
	if x != x {
		return *(*T)(unsafe.Pointer(&allOnes))
	}
	return x
}

// forms builds the forms of whole lines from the plain one. Go has no streaming stores.
func forms(reduce abi.Binary, many abi.Fold, size int) abi.Kernels {
	twice := func(dst1, dst2, a, b unsafe.Pointer, n int) {
		reduce(dst1, a, b, n)
		copyBytes(dst2, dst1, n*size)
	}
	return abi.Kernels{Reduce: reduce, Stream: reduce, Twice: twice, TwiceStream: twice, Many: many}
}
