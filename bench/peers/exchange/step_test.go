//go:build linux && amd64 && cgo

package main

import (
	"testing"

	"github.com/weftfabric/weft/bench/internal/pass"
)

func TestCheckCatchesAStaleCall(t *testing.T) {
	if !pass.Vectorised {
		t.Skip("the local pass needs assembly")
	}
	const steps = 100
	for _, c := range allCalls {
		for _, size := range []int{2, 3} {
			want := c.replay(size, steps, none)
			for _, skipped := range []int{none, steps - 1} {
				caught := false
				for rank, b := range c.replay(size, steps, skipped) {
					caught = caught || check(b.dst, replayed, want[rank].dst, false) != nil
				}
				if caught != (skipped != none) {
					t.Errorf("%s on %d ranks with call %d skipped: caught is %v", c.name, size, skipped, caught)
				}
			}
		}
	}
}
