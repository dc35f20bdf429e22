// Package pass is the local work between two exchanges: it reads a whole result and writes the whole next input.
// It is vectorised so that, like a real program's, its cost is that of moving the data.
//
// dst and src are equally long, and either the same or apart.
package pass

import (
	"encoding/binary"
	"unsafe"
)

const (
	// vector is the number of bytes that the assembly takes at a time.
	vector = 32
	// chunk bounds one call of assembly, which cannot be preempted.
	chunk = 256 << 10
)

// Scale sets dst[i] = src[i]*factor + k. With a power of two as factor, fusing the two operations changes no normal result.
func Scale(dst, src []float32, factor, k float32) {
	for Vectorised && len(src) >= vector/4 {
		n := min(len(src), chunk/4) &^ (vector/4 - 1)
		ScaleVectors(unsafe.Pointer(&dst[:n][0]), unsafe.Pointer(&src[0]), 4*n, factor, k)
		dst, src = dst[n:], src[n:]
	}
	for i, x := range src {
		dst[i] = x*factor + k
	}
}

// Scramble sets each 64-bit word of dst, and a last partial one, to (src^k)&keep | set.
func Scramble(dst, src []byte, k, keep, set uint64) {
	for Vectorised && len(src) >= vector {
		n := min(len(src), chunk) &^ (vector - 1)
		scramble(unsafe.Pointer(&dst[:n][0]), unsafe.Pointer(&src[0]), n, k, keep, set)
		dst, src = dst[n:], src[n:]
	}
	for ; len(src) >= 8; dst, src = dst[8:], src[8:] {
		binary.NativeEndian.PutUint64(dst, (binary.NativeEndian.Uint64(src)^k)&keep|set)
	}
	if len(src) > 0 {
		var word [8]byte
		copy(word[:], src)
		binary.NativeEndian.PutUint64(word[:], (binary.NativeEndian.Uint64(word[:])^k)&keep|set)
		copy(dst, word[:])
	}
}
