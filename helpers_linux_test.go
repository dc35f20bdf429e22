package weft_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// joinPair returns both ranks of a group on the path of processes.
func joinPair(t *testing.T) (pair [2]*weft.Comm) {
	t.Helper()
	name := ranktest.FreshName()
	expect.NoError(t, onBoth(func(rank int) (err error) {
		pair[rank], err = weft.Join(t.Context(), name, rank, 2, ranktest.Watchdog)
		return err
	}))
	t.Cleanup(func() { closePair(t, pair) })
	return pair
}

func splitPair(t *testing.T, parents [2]*weft.Comm) (pair [2]*weft.Comm) {
	t.Helper()
	expect.NoError(t, onBoth(func(rank int) (err error) {
		pair[rank], err = parents[rank].Split(t.Context(), 0, 0)
		return err
	}))
	t.Cleanup(func() { closePair(t, pair) })
	return pair
}

func closePair(t *testing.T, pair [2]*weft.Comm) {
	t.Helper()
	expect.NoError(t, errors.Join(pair[0].Close(), pair[1].Close()))
}

func onBoth(f func(rank int) error) error {
	second := make(chan error)
	go func() { second <- f(1) }()
	return errors.Join(f(0), <-second)
}

func allocOnes(t *testing.T, c *weft.Comm, n int) []int32 {
	t.Helper()
	s, err := weft.Alloc[int32](c, n)
	expect.NoError(t, err)
	copy(s, slices.Repeat([]int32{1}, n))
	return s
}

func sharedPages(t *testing.T) int64 {
	t.Helper()
	_, pages, err := ranktest.MemoryUsage()
	expect.NoError(t, err)
	return pages
}
