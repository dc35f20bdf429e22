// Package pass is the local work of a step: it reads the whole result and writes the whole next input.
// Go and C callers run the same machine code, and neither crosses cgo to reach it. It needs AVX2.
package pass

// Run sets src[i] = dst[i]*scale + k for n elements, a multiple of 8.
//
//go:noescape
func Run(src, dst *float32, n int, scale, k float32)

// Address returns Run as a C function: void (float *src, const float *dst, long n, float scale, float k).
func Address() uintptr
