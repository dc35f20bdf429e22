//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/weftfabric/weft/bench/internal/pass"
)

// A step is an exchange that sums src over the ranks into dst, and then next.

// next is the local pass.
func next(src, dst []float32, rank, size, step int) {
	pass.ScaleVectors(unsafe.Pointer(&src[0]), unsafe.Pointer(&dst[0]), 4*len(src), scaleFor(size), kFor(rank, step))
}

// The C loop has the same two formulas. k changes with rank and step, so a stale or skipped exchange fails the check.
func scaleFor(size int) float32   { return 0.5 / float32(size) }
func kFor(rank, step int) float32 { return float32(1 + rank + step&63*3) }

// period is how often the first input repeats. It is prime, so that a misplaced chunk shows.
const period = 61

func firstInput(src []float32, rank int) {
	for i := range min(period, len(src)) {
		src[i] = float32(i*(rank+2) + 1)
	}
	for filled := period; filled < len(src); filled *= 2 {
		copy(src[filled:], src[:filled])
	}
}

// check replays the steps on one period in plain Go, and compares every element of the last result.
// With narrow set the exchange summed the same bytes as bfloat16, and the high halves are compared.
func check(dst []float32, size, steps int, narrow bool) error {
	const n = period + 3
	srcs, want := make([][n]float32, size), make([]float32, n)
	for rank := range srcs {
		firstInput(srcs[rank][:], rank)
	}
	for step := range steps {
		clear(want)
		for rank := range srcs {
			for i, v := range srcs[rank] {
				want[i] += v
			}
		}
		for rank := range srcs {
			next(srcs[rank][:], want, rank, size, step)
		}
	}
	tolerance := 1e-5 // for another order of summing
	if narrow {
		tolerance = 1.0 / 20
	}
	for at := 0; at < len(dst); at += period {
		for i, got := range dst[at:min(at+period, len(dst))] {
			if got != want[i] && !(math.Abs(float64(got-want[i])) <= tolerance*float64(want[i])) {
				return fmt.Errorf("wrong result after %d steps: element %d is %v, want %v", steps, at+i, got, want[i])
			}
		}
	}
	return nil
}
