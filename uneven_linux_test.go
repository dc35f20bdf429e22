package weft_test

import (
	"context"
	"errors"
	"runtime/debug"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestAnUnevenCallRefusesTheCapacityOfAClosedComm(t *testing.T) {
	old := joinPair(t)
	stale := allocOnes(t, old[0], 1<<12)
	closePair(t, old)
	pair := joinPair(t)
	err := onBoth(func(rank int) error {
		return failure(weft.AllGatherV(t.Context(), pair[rank], []int32{1}, [][]int32{stale[:0], nil}[rank], nil))
	})
	expect.Error(t, err, weft.ErrPeerLost, "Alloc memory whose Comm has closed")
}

func TestTheRootOfABroadcastMayPassReadOnlyMemory(t *testing.T) {
	memory, err := unix.Mmap(-1, 0, 1<<20, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANON)
	expect.NoError(t, err)
	defer func() { expect.NoError(t, unix.Munmap(memory)) }()
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for _, size := range []int{2, 3} {
			expect.NoError(t, setup.Run(t, size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) (err error) {
				debug.SetPanicOnFault(true)
				for _, n := range []int{8, 100, 4096, len(memory)} {
					buf := memory[:n]
					if c.Rank() != 1 {
						buf = make([]byte, n)
					}
					err = errors.Join(err, weft.Broadcast(ctx, c, buf, 1), failure(weft.BroadcastV(ctx, c, buf, 1)))
				}
				return err
			}))
		}
	})
}
