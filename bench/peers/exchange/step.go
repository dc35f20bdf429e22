//go:build linux && amd64 && cgo

package main

import (
	"unsafe"

	"github.com/weftfabric/weft/bench/internal/pass"
)

// A step is a call from src into dst, and then the local pass.

// next is the local pass over as many elements as src has.
func next(src, dst []float32, scale, k float32) {
	if len(src)%8 != 0 {
		pass.Scale(src, dst[:len(src)], scale, k)
		return
	}
	pass.ScaleVectors(unsafe.Pointer(&src[0]), unsafe.Pointer(&dst[0]), 4*len(src), scale, k)
}

// nextBlocks is the local pass for any two lengths: it reads all of dst and writes all of src.
func nextBlocks(src, dst []float32, scale, k float32) {
	for len(src) > len(dst) {
		next(src[:len(dst)], dst, scale, k)
		src = src[len(dst):]
	}
	for len(dst) > 0 {
		n := min(len(src), len(dst))
		next(src[:n], dst, scale, k)
		dst = dst[n:]
	}
}

// The C loop has the same two formulas. k changes with rank and step, so a stale or skipped exchange fails the check.
func scaleFor(size int) float32   { return 0.5 / float32(size) }
func kFor(rank, step int) float32 { return float32(1 + rank + step&63*3) }
