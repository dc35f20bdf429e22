//go:build linux && amd64 && cgo

package main

import (
	"slices"
	"testing"

	"github.com/weftfabric/weft/bench/internal/pass"
)

func TestCheckCatchesAStaleCall(t *testing.T) {
	if !pass.Vectorised {
		t.Skip("the local pass needs assembly")
	}
	const n, steps = 64, 100 // short enough to be replayed in full
	calls := slices.Clone(allCalls)
	for _, c := range unevenCalls {
		calls = append(calls, c.withUnequalCounts())
	}
	for _, c := range calls {
		for _, size := range []int{2, 3} {
			want := c.replay(n, size, steps, none)
			for _, skipped := range []int{none, steps - 1} {
				caught := false
				for rank, b := range c.replay(n, size, steps, skipped) {
					caught = caught || c.check(b.dst, n, want[rank].dst) != nil
				}
				if caught != (skipped != none) {
					t.Errorf("%s on %d ranks with call %d skipped: caught is %v", c.name, size, skipped, caught)
				}
			}
		}
	}
}

func TestCheckSeesEveryElementOfALongResult(t *testing.T) {
	const n = 512
	got, want := ordinary(n), ordinary(shorten(n))
	allReduce.firstInput(got, n, 0)
	allReduce.firstInput(want, shorten(n), 0)
	if err := allReduce.check(got.dst, n, want.dst); err != nil {
		t.Fatal(err)
	}
	for i := range got.dst {
		got.dst[i]++
		if allReduce.check(got.dst, n, want.dst) == nil {
			t.Errorf("a wrong element %d passes", i)
		}
		got.dst[i]--
	}
}
