// Package kernel runs element-wise reductions, conversions and copies on raw memory, in the fastest family of kernels.
//
// Nothing here checks its arguments, not even with [Applies], or allocates. Counts are in elements and may be zero,
// any alignment will do, and a destination may be exactly a source but must not otherwise overlap one.
// Long inputs go in chunks, so that the garbage collector never waits long, and the race detector is told of every byte.
//
// A result depends only on its operands and their order: not on the family, their address, the length, which function
// computed it, or the thread's floating-point mode. That holds for NaNs too: see [Reference].
package kernel

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Reduce sets dst[i] = op(a[i], b[i]).
func Reduce(t Type, op Op, dst, a, b unsafe.Pointer, n int) { active.reduce(t, op, dst, a, b, n) }

// Direct lets a short call save the call to [Reduce]. Its limits are negative, so that no call uses it,
// when the operation does not apply, there is an [Err] to report or the race detector is on.
var Direct = direct()

func direct() Shortcuts {
	shortcuts := active.direct
	if activeErr != nil || raceEnabled {
		for t := range shortcuts {
			for op := range shortcuts[t] {
				shortcuts[t][op].Limit = -1
			}
		}
	}
	return shortcuts
}

// ReduceStream is [Reduce] with stores that bypass the caches, fenced before it returns.
func ReduceStream(t Type, op Op, dst, a, b unsafe.Pointer, n int) {
	active.reduceLong(t, op, dst, a, b, n, true)
}

// ReduceTwice is [Reduce], or [ReduceStream], into two destinations. Either may be exactly either source.
// It is fastest when they are a multiple of 64 bytes apart.
func ReduceTwice(t Type, op Op, dst1, dst2, a, b unsafe.Pointer, n int, stream bool) {
	active.reduceTwice(t, op, dst1, dst2, a, b, n, stream)
}

// Many folds 1 to 2048 sources from left to right. Narrow floats accumulate in float32 and round once.
// One source is copied. Avg divides their sum by their number.
func Many(t Type, op Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n int) {
	active.many(t, op, dst, srcs, n)
}

// Finish is [Many] for sources that are partial results, made with [Partial], of this many operands in all.
func Finish(t Type, op Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n, operands int) {
	active.finish(t, op, dst, srcs, n, operands)
}

// Divide makes n sums, of this many floats each, into their averages.
func Divide(t Type, dst, sums unsafe.Pointer, n, operands int) {
	active.fold(t, Avg, dst, []unsafe.Pointer{sums}, n, operands)
}

// Widen converts n elements of the narrow float t to float32. dst and src must not overlap.
// A NaN keeps its sign and payload.
func Widen(t Type, dst, src unsafe.Pointer, n int) { active.widen(t, dst, src, n) }

// Narrow rounds n float32 values to the narrow float t. dst and src must not overlap.
// A NaN becomes all ones.
func Narrow(t Type, dst, src unsafe.Pointer, n int) { active.narrow(t, dst, src, n) }

// at is the address that a kernel is given.
func at(p unsafe.Pointer, offset int) unsafe.Pointer { return abi.Borrow(unsafe.Add(p, offset)) }
