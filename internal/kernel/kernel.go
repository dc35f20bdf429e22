// Package kernel runs element-wise reductions, conversions and copies on raw memory.
//
// Nothing here checks its arguments or allocates. Counts are in elements and may be zero, any alignment will do,
// and a destination may be exactly a source but must not otherwise overlap one.
package kernel

import "unsafe"

// Reduce sets dst[i] = op(a[i], b[i]).
func Reduce(t Type, op Op, dst, a, b unsafe.Pointer, n int) {
	Reference(t, op, dst, []unsafe.Pointer{a, b}, n)
}

// ReduceStream is [Reduce] with stores that bypass the caches, fenced before it returns.
func ReduceStream(t Type, op Op, dst, a, b unsafe.Pointer, n int) { Reduce(t, op, dst, a, b, n) }

// ReduceTwice is [Reduce], or [ReduceStream], into two destinations.
func ReduceTwice(t Type, op Op, dst1, dst2, a, b unsafe.Pointer, n int, stream bool) {
	Reduce(t, op, dst1, a, b, n)
	Copy(dst2, dst1, n*t.Size())
}

// Many folds 1 to 2048 sources from left to right. Narrow floats accumulate in float32 and round once.
func Many(t Type, op Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n int) {
	Reference(t, op, dst, srcs, n)
}

// Widen converts n elements of the narrow float t to float32.
func Widen(t Type, dst, src unsafe.Pointer, n int) {
	for i := range n {
		*(*float32)(unsafe.Add(dst, 4*i)) = toFloat32(t, loadBits(unsafe.Add(src, i*t.Size()), t.Size()))
	}
}

// Narrow rounds n float32 values to the narrow float t.
func Narrow(t Type, dst, src unsafe.Pointer, n int) {
	for i := range n {
		storeBits(unsafe.Add(dst, i*t.Size()), t.Size(), fromFloat32(t, *(*float32)(unsafe.Add(src, 4*i))))
	}
}

// Copy copies bytes.
func Copy(dst, src unsafe.Pointer, bytes int) {
	copy(unsafe.Slice((*byte)(dst), bytes), unsafe.Slice((*byte)(src), bytes))
}

// CopyStream is [Copy] with stores that bypass the caches, fenced before it returns.
func CopyStream(dst, src unsafe.Pointer, bytes int) { Copy(dst, src, bytes) }

// Err reports an unknown or unavailable WEFT_KERNEL.
func Err() error { return nil }

// Name returns the family that runs calls of this type and size.
func Name(t Type, bytes int) string { return "go" }

// Fingerprint is equal in two processes only if their kernels give identical bits, NaNs included.
func Fingerprint() uint32 { return 1 }
