package portable

import "unsafe"

// The bitwise kernels count bytes, and serve every integer type. They take eight at a time, and then the rest.

func andBytes(dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n>>3, func(x, y uint64) uint64 { return x & y })
	afterWords(dst, a, b, n, func(x, y byte) byte { return x & y })
}

func orBytes(dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n>>3, func(x, y uint64) uint64 { return x | y })
	afterWords(dst, a, b, n, func(x, y byte) byte { return x | y })
}

func xorBytes(dst, a, b unsafe.Pointer, n int) {
	pairwise(dst, a, b, n>>3, func(x, y uint64) uint64 { return x ^ y })
	afterWords(dst, a, b, n, func(x, y byte) byte { return x ^ y })
}

// afterWords is pairwise on those of n bytes that fill no word.
func afterWords(dst, a, b unsafe.Pointer, n int, f func(x, y byte) byte) {
	for i := n &^ 7; i < n; i++ {
		*(*byte)(unsafe.Add(dst, i)) = f(*(*byte)(unsafe.Add(a, i)), *(*byte)(unsafe.Add(b, i)))
	}
}
