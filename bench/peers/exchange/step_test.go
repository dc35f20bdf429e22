//go:build linux && amd64 && cgo

package main

import (
	"testing"

	"github.com/weftfabric/weft/bench/internal/pass"
)

func TestCheckCatchesAStaleExchange(t *testing.T) {
	if !pass.Vectorised {
		t.Skip("the local pass needs assembly")
	}
	const n, steps, never = 200, 100, -1
	for _, skipped := range []int{never, steps - 1, steps - 2} {
		ranks, sum := [2]buffers{ordinary(n), ordinary(n)}, make([]float32, n)
		for rank, b := range ranks {
			firstInput(b.src, rank)
		}
		for step := range steps {
			for i := 0; i < n && step != skipped; i++ {
				sum[i] = ranks[0].src[i] + ranks[1].src[i]
			}
			for rank, b := range ranks {
				next(b.src, sum, rank, 2, step)
			}
		}
		if err := check(sum, 2, steps, false); (err == nil) != (skipped == never) {
			t.Errorf("with exchange %d skipped, the check gave %v", skipped, err)
		}
	}
}
