//go:build !purego

package pass

// ScaleForC returns [ScaleVectors] as a C function: void (float *dst, const float *src, long bytes, float factor, float k).
// So Go and C callers run the same loop, and neither crosses cgo to reach it. It needs AVX2.
func ScaleForC() uintptr
