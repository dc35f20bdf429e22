// Package portable is the kernel family in plain Go.
//
// The compiler may swap the operands of an addition, and with them the NaN that survives. So every NaN that
// these kernels compute has all its bits set, as in the C kernels, which therefore give the very same bits.
package portable

import (
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Table returns the family.
func Table() *abi.Table {
	table := &abi.Table{CopyStream: copyBytes}
	for _, t := range abi.Types() {
		var ops [abi.NumOps]abi.Binary
		switch t {
		case abi.Float64:
			ops = floatOps[float64]()
		case abi.Float32:
			ops = floatOps[float32]()
		case abi.Int8:
			ops = integerOps[int8]()
		case abi.Int16:
			ops = integerOps[int16]()
		case abi.Int32:
			ops = integerOps[int32]()
		case abi.Int64:
			ops = integerOps[int64]()
		case abi.Uint8:
			ops = integerOps[uint8]()
		case abi.Uint16:
			ops = integerOps[uint16]()
		case abi.Uint32:
			ops = integerOps[uint32]()
		case abi.Uint64:
			ops = integerOps[uint64]()
		default:
			ops, table.Widen[t], table.Narrow[t] = narrowOps(t)
		}
		for op, reduce := range ops {
			table.Ops[t][op] = forms(reduce, t.Size())
		}
		if t.Narrow() {
			table.Ops[t][abi.Add].Many = sumInFloat32(table.Widen[t], table.Narrow[t], t.Size())
		}
	}
	return table
}

func slice[T any](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }

func copyBytes(dst, src unsafe.Pointer, n int) { copy(slice[byte](dst, n), slice[byte](src, n)) }

// pairwise is the one loop. It is small enough to be inlined, and f with it.
func pairwise[T any](dst, a, b unsafe.Pointer, n int, f func(x, y T) T) {
	d, x, y := unsafe.Slice((*T)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n)
	for i := range d {
		d[i] = f(x[i], y[i])
	}
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func integerOps[T integer]() [abi.NumOps]abi.Binary {
	return [...]abi.Binary{abi.Add: addIntegers[T], abi.Max: maxIntegers[T], abi.Min: minIntegers[T]}
}

func addIntegers[T integer](dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y T) T { return x + y })
}

func maxIntegers[T integer](dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y T) T { return max(x, y) })
}

func minIntegers[T integer](dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y T) T { return min(x, y) })
}

type float interface{ float32 | float64 }

func floatOps[T float]() [abi.NumOps]abi.Binary {
	return [...]abi.Binary{abi.Add: addFloats[T], abi.Max: maxFloats[T], abi.Min: minFloats[T]}
}

func addFloats[T float](dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y T) T { return canonical(x + y) })
}

func maxFloats[T float](dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y T) T { return canonical(max(x, y)) })
}

func minFloats[T float](dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n, func(x, y T) T { return canonical(min(x, y)) })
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

func sumInFloat32(widen, narrow abi.Unary, size int) abi.Fold {
	return func(dst, srcs unsafe.Pointer, count, first, n int) {
		var blocks [2][blockBytes / 4]float32
		sum, term := abi.Borrow(unsafe.Pointer(&blocks[0])), abi.Borrow(unsafe.Pointer(&blocks[1]))
		sources := slice[unsafe.Pointer](srcs, count)
		for end := first + n; first < end; first += len(blocks[0]) {
			length, offset := min(len(blocks[0]), end-first), first*size
			widen(sum, unsafe.Add(sources[0], offset), length)
			for _, src := range sources[1:] {
				widen(term, unsafe.Add(src, offset), length)
				addFloats[float32](sum, sum, term, length)
			}
			narrow(unsafe.Add(dst, offset), sum, length)
		}
	}
}
