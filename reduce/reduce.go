// Package reduce combines two slices element by element, at the speed of the CPU's vector units.
//
// It also defines the element types and operations of Weft's collectives, among them the 16- and 8-bit floats of
// machine learning, and converts those to and from float32.
//
// Every kernel gives the same bits, NaNs included, whatever the thread's flush-to-zero or rounding mode.
// The fastest kernel family for the CPU is chosen when the program starts; the environment variable WEFT_KERNEL forces one
// of asm/avx512, asm/avx2, c/avx512, c/avx2, c/neon and go. All functions may be called from many goroutines at once.
package reduce

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Op is an element-wise operation.
type Op uint8

const (
	// Add wraps integers. It widens narrow floats to float32, adds, and rounds to nearest even.
	Add Op = iota
	// Max is Go's max: a NaN in either operand gives NaN, and -0 is less than +0.
	Max
	// Min is Go's min: a NaN in either operand gives NaN, and -0 is less than +0.
	Min
	// Avg is the sum divided by the number of operands. A narrow float is rounded only after the division,
	// so the float16 average of 60000 and 60000 is 60000. Integers have no average.
	Avg
	// Prod is as Add, multiplying.
	Prod
	// And is Go's &. Only integers have it.
	And
	// Or is Go's |. Only integers have it.
	Or
	// Xor is Go's ^. Only integers have it.
	Xor
)

// String returns the name in lower case, such as "add".
func (op Op) String() string { return kernel.Op(op).String() }

// Element is the set of types that can be reduced.
type Element interface {
	float64 | float32 | Float16 | BFloat16 | Float8E4M3 | Float8E4M3FN | Float8E5M2 |
		int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | uint
}

// ErrOverlap is matched by the error for a destination that shares memory with a source without being that source.
var ErrOverlap = errors.New("reduce: dst overlaps a source")

// Into sets dst[i] = op(a[i], b[i]) for every i. It does not allocate.
//
// The three lengths must be equal. dst may be exactly a or b; any other overlap with dst is an [ErrOverlap].
// An unknown op, [Avg] of integers, [And], [Or] or [Xor] of floats, and an unknown or unavailable WEFT_KERNEL are errors too.
// After an error dst is untouched.
func Into[T Element](dst, a, b []T, op Op) error {
	t, n := typeOf[T](), len(dst)
	d, x, y := data(dst), data(a), data(b)
	switch last := uintptr(n)*unsafe.Sizeof(dst[0]) - 1; {
	case len(a) != n || len(b) != n:
		return fmt.Errorf("reduce: lengths differ: dst has %d elements, a %d and b %d", n, len(a), len(b))
	case n > 0 && (!sameOrApart(d, x, last) || !sameOrApart(d, y, last)):
		return ErrOverlap
	case op < abi.NumOps && n <= kernel.Direct[t][op].Limit:
		kernel.Direct[t][op].Reduce(borrow(d), borrow(x), borrow(y), n)
		return nil
	}
	return reduceLong(t, op, d, x, y, n)
}

// streamBytes is the size from which a result would only push its own operands out of the caches.
const streamBytes = 32 << 20

// reduceLong does the calls that [kernel.Direct] does not take, among them those with an operation or a family to refuse.
func reduceLong(t kernel.Type, op Op, dst, a, b unsafe.Pointer, n int) error {
	switch {
	case !kernel.Op(op).Valid():
		return fmt.Errorf("reduce: unknown operation %v: want %s", op, kernel.OpChoices())
	case !kernel.Applies(t, kernel.Op(op)):
		return fmt.Errorf("reduce: %w", kernel.Refusal(t, kernel.Op(op)))
	case kernel.Err() != nil:
		return kernel.Err()
	case n*t.Size() >= streamBytes && dst != a && dst != b:
		kernel.ReduceStream(t, kernel.Op(op), dst, a, b, n)
	default:
		kernel.Reduce(t, kernel.Op(op), dst, a, b, n)
	}
	return nil
}

func typeOf[T Element]() kernel.Type {
	return kernel.TypeOf[T, Float16, BFloat16, Float8E4M3, Float8E4M3FN, Float8E5M2]()
}

func data[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// borrow gets [abi.Borrow] inlined into [Into], which is compiled in the caller's package and there sees only the
// bodies that this package has inlined.
func borrow(p unsafe.Pointer) unsafe.Pointer { return abi.Borrow(p) }

// sameOrApart reports whether two ranges of last+1 bytes are the same, or share nothing.
func sameOrApart(p, q unsafe.Pointer, last uintptr) bool {
	return p == q || uintptr(p)-uintptr(q)+last > 2*last
}
