package abi

import "unsafe"

// Line is the granule of the streaming and two-destination kernels, in bytes.
const Line = 64

// Every entry point counts in elements, accepts any alignment unless its field says otherwise,
// and touches no byte outside its operands. A destination may be exactly a source.
type (
	// Unary converts or copies src into dst.
	Unary func(dst, src unsafe.Pointer, n int)
	// Binary sets dst[i] = op(a[i], b[i]).
	Binary func(dst, a, b unsafe.Pointer, n int)
	// Double sets dst1[i] and dst2[i] to op(a[i], b[i]).
	Double func(dst1, dst2, a, b unsafe.Pointer, n int)
	// Fold reduces elements first to first+n-1 of count sources, left to right, into the same elements of dst.
	// srcs points to an array of count pointers, and count is at least 2.
	// Avg also takes a single source, and divides the sum by divisor, which the other operations ignore.
	Fold func(dst, srcs unsafe.Pointer, count, first, n, divisor int)
)

// Kernels holds the forms of one operation on one type. All give the same bits, NaNs included.
type Kernels struct {
	Reduce Binary
	Many   Fold
	// Twice takes one or more whole lines.
	Twice Double
	// Stream and TwiceStream take one or more whole lines, with aligned destinations. They end in a fence.
	Stream      Binary
	TwiceStream Double
}

// Table is one family of kernels. An operation that does not apply to a type has none.
type Table struct {
	Ops [NumTypes][NumOps]Kernels
	// Widen and Narrow are set for the narrow floats.
	Widen, Narrow [NumTypes]Unary
	// CopyStream counts bytes, and otherwise takes what [Kernels.Stream] does.
	CopyStream Unary
}

// Borrow returns p, hidden from escape analysis, which assumes that a func value keeps its arguments.
// Kernels keep none, so callers' buffers may stay on the stack.
//
//go:nocheckptr
func Borrow(p unsafe.Pointer) unsafe.Pointer {
	address := uintptr(p)
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}
