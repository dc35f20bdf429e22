package kernel

import (
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Reducer is one operation on one type, as functions. Counts are in elements.
type Reducer struct {
	// Reduce and Stream are [Reduce] and [ReduceStream].
	Reduce, Stream abi.Binary
	// Twice is [ReduceTwice].
	Twice func(dst1, dst2, a, b unsafe.Pointer, n int, stream bool)
	// Many is [Many].
	Many func(dst unsafe.Pointer, srcs []unsafe.Pointer, n int)

	short      abi.Binary
	shortLimit int
}

// For returns the quickest form of Reduce for n elements.
func (r *Reducer) For(n int) abi.Binary {
	if n <= r.shortLimit {
		return r.short
	}
	return r.Reduce
}

// ReducerOf takes an operation that [Applies] to the type.
func ReducerOf(t Type, op Op) *Reducer { return &reducers()[t][op] }

var reducers = sync.OnceValue(func() *[abi.NumTypes][abi.NumOps]Reducer {
	var all [abi.NumTypes][abi.NumOps]Reducer
	for _, t := range Types() {
		for _, op := range Ops() {
			all[t][op] = Reducer{
				Reduce: func(dst, a, b unsafe.Pointer, n int) { Reduce(t, op, dst, a, b, n) },
				Stream: func(dst, a, b unsafe.Pointer, n int) { ReduceStream(t, op, dst, a, b, n) },
				Twice: func(dst1, dst2, a, b unsafe.Pointer, n int, stream bool) {
					ReduceTwice(t, op, dst1, dst2, a, b, n, stream)
				},
				Many:  func(dst unsafe.Pointer, srcs []unsafe.Pointer, n int) { Many(t, op, dst, srcs, n) },
				short: Direct[t][op].Reduce, shortLimit: Direct[t][op].Limit,
			}
		}
	}
	return &all
})
