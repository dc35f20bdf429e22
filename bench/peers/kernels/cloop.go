//go:build cgo

// Package kernels times package reduce beside its rivals: viterin/vek, x448/float16, a lookup table, and plain C.
package kernels

/*
#cgo CFLAGS: -O3 -march=native
#include <stddef.h>
#include <stdint.h>

// The repeats run in C, so that it pays nothing for cgo. Unaligned, a loop this short can take twice as long.
#define ADD(name, T) \
	static __attribute__((noinline, aligned(64), optimize("align-loops=64"))) void name##_once(T *restrict dst, const T *restrict a, const T *restrict b, size_t n) { \
		for (size_t i = 0; i < n; i++) dst[i] = a[i] + b[i]; \
	} \
	static void name(void *dst, void *a, void *b, size_t n, int repeats) { \
		while (repeats--) { name##_once(dst, a, b, n); __asm__ volatile("" ::: "memory"); } \
	}

ADD(add_float32, float)
ADD(add_float64, double)
ADD(add_8, uint8_t)
ADD(add_16, uint16_t)
ADD(add_32, uint32_t)
ADD(add_64, uint64_t)
*/
import "C"

import "unsafe"

type cNumber interface {
	float32 | float64 | int8 | int16 | int32 | int64
}

// addInC runs a plain C loop that many times.
func addInC[T cNumber](dst, a, b []T, repeats int) {
	d, x, y, n, r := unsafe.Pointer(&dst[0]), unsafe.Pointer(&a[0]), unsafe.Pointer(&b[0]), C.size_t(len(dst)), C.int(repeats)
	switch any(dst).(type) {
	case []float32:
		C.add_float32(d, x, y, n, r)
	case []float64:
		C.add_float64(d, x, y, n, r)
	case []int8:
		C.add_8(d, x, y, n, r)
	case []int16:
		C.add_16(d, x, y, n, r)
	case []int32:
		C.add_32(d, x, y, n, r)
	case []int64:
		C.add_64(d, x, y, n, r)
	}
}
