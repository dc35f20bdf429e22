//go:build mpi && cgo && linux

package mpi_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
)

func TestFreeDuringACallLeavesItsResultRight(t *testing.T) {
	if world.Size() == 1 {
		t.Skip("needs a rank to wait for")
	}
	c := split(t, 0, 0)
	src, dst := alloc(t, world), make([]byte, pinnedBytes)
	copy(src, slices.Repeat([]byte{1}, len(src)))
	result := make(chan error, 1)
	start := func() { result <- weft.AllReduce(t.Context(), c, src, dst, weft.Add) }
	last := world.Rank() == world.Size()-1
	if !last {
		go start()
		for before := c.Stats().Waiting; c.Stats().Waiting == before && c.Err() == nil; {
			runtime.Gosched()
		}
		check(t, weft.Free(world, src))
	}
	check(t, world.Barrier(t.Context()))
	if last {
		start()
		check(t, weft.Free(world, src))
	}
	check(t, <-result)
	if want := byte(c.Size()); slices.Min(dst) != want || slices.Max(dst) != want {
		t.Errorf("the sums are from %d to %d, want %d", slices.Min(dst), slices.Max(dst), want)
	}
}
