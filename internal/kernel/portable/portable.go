// Package portable is the kernel family in plain Go.
//
// The compiler may swap the operands of an addition, and with them the NaN that survives. So every NaN that
// these kernels compute has all its bits set, as in the C kernels, which therefore give the very same bits.
package portable

import (
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/internal/kernel/minifloat"
)

// primitives is the arithmetic of one type. Only narrow floats have conversions.
type primitives struct {
	ops           [abi.NumOps]abi.Binary
	widen, narrow abi.Unary
}

// Here and in each list of ops the literal counts its own entries, so that a missing last one does not compile.
var byType [abi.NumTypes]primitives = [...]primitives{
	abi.Float64:      floats[float64](),
	abi.Float32:      floats[float32](),
	abi.Float16:      narrowFloats[uint16](abi.Float16, addFloat16, widenFloat16, narrowFloat16),
	abi.BFloat16:     narrowFloats[uint16](abi.BFloat16, addBFloat16, widenBFloat16, narrowBFloat16),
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
			table.Ops[t][op] = forms(p.ops[op], t.Size())
			if wide := abi.Accumulator(t, op, math.MaxInt); wide != t {
				table.Ops[t][op].Many = foldInFloat32(byType[wide].ops[op], p.widen, p.narrow, t.Size())
			}
		}
	}
	return table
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
		abi.Add: func(dst, a, b unsafe.Pointer, n int) { pairwise(dst, a, b, n, func(x, y T) T { return x + y }) },
		abi.Max: func(dst, a, b unsafe.Pointer, n int) { pairwise(dst, a, b, n, func(x, y T) T { return max(x, y) }) },
		abi.Min: func(dst, a, b unsafe.Pointer, n int) { pairwise(dst, a, b, n, func(x, y T) T { return min(x, y) }) },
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
	}}
}

var allOnes uint64 = math.MaxUint64

func canonical[T float](x T) T {
	if x != x {
		return *(*T)(unsafe.Pointer(&allOnes))
	}
	return x
}

// blockBytes is the size of the partial results that the many-source forms keep on the stack.
const blockBytes = 512

// forms builds the other forms from the plain one. Go has no streaming stores.
func forms(reduce abi.Binary, size int) abi.Kernels {
	twice := func(dst1, dst2, a, b unsafe.Pointer, n int) {
		reduce(dst1, a, b, n)
		copyBytes(dst2, dst1, n*size)
	}
	many := func(dst, srcs unsafe.Pointer, count, first, n int) {
		var block [blockBytes / 8]uint64
		partial, sources := abi.Borrow(unsafe.Pointer(&block)), slice[unsafe.Pointer](srcs, count)
		for end := first + n; first < end; first += blockBytes / size {
			length, offset := min(blockBytes/size, end-first), first*size
			sofar := unsafe.Add(sources[0], offset)
			for _, src := range sources[1 : count-1] {
				reduce(partial, sofar, unsafe.Add(src, offset), length)
				sofar = partial
			}
			reduce(unsafe.Add(dst, offset), sofar, unsafe.Add(sources[count-1], offset), length)
		}
	}
	return abi.Kernels{Reduce: reduce, Stream: reduce, Twice: twice, TwiceStream: twice, Many: many}
}

// foldInFloat32 is the many-source form for narrow floats that round. reduce works on float32.
func foldInFloat32(reduce abi.Binary, widen, narrow abi.Unary, size int) abi.Fold {
	return func(dst, srcs unsafe.Pointer, count, first, n int) {
		var blocks [2][blockBytes / 4]float32
		partial, term := abi.Borrow(unsafe.Pointer(&blocks[0])), abi.Borrow(unsafe.Pointer(&blocks[1]))
		sources := slice[unsafe.Pointer](srcs, count)
		for end := first + n; first < end; first += len(blocks[0]) {
			length, offset := min(len(blocks[0]), end-first), first*size
			widen(partial, unsafe.Add(sources[0], offset), length)
			for _, src := range sources[1:] {
				widen(term, unsafe.Add(src, offset), length)
				reduce(partial, partial, term, length)
			}
			narrow(unsafe.Add(dst, offset), partial, length)
		}
	}
}
