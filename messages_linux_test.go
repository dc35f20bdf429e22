package weft_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestTheMemoryOfMessagesIsTakenLateBoundedAndGivenBack(t *testing.T) {
	const mib = 1 << 20
	expect.NoError(t, ranktest.Joined.Run(t, 1, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		child, err := c.Split(ctx, 0, 0)
		expect.NoError(t, err)
		_, before, err := ranktest.MemoryUsage()
		expect.NoError(t, err)
		grown := func(least, most int64) {
			t.Helper()
			if _, now, err := ranktest.MemoryUsage(); err != nil || now-before < least || now-before > most {
				t.Errorf("shared memory has grown by %d bytes, want %d to %d: %v", now-before, least, most, err)
			}
		}
		expect.NoError(t, weft.Send(ctx, child, []byte{1}, 0, 1))
		grown(1, mib/8)

		const count = 100
		src, dst, sent := make([]byte, mib), make([]byte, mib), make(chan error)
		go func() {
			var err error
			for range count {
				err = errors.Join(err, weft.Send(ctx, child, src, 0, 0))
			}
			sent <- err
		}()
		expect.NoError(t, ranktest.UntilWaited(child, 0))
		for range count {
			_, _, err := weft.Recv(ctx, child, dst, 0, 0)
			expect.NoError(t, err)
		}
		expect.NoError(t, <-sent)
		grown(32*mib, 64*mib)
		expect.NoError(t, child.Close())
		grown(-mib, mib/8)
		return nil
	}))
}

// The goroutine that sleeps in shared memory for a long Recv outlasts that call, but must not outlast the memory.
func TestCloseEndsTheGoroutineOfALongRecv(t *testing.T) {
	sleepsOnAFutex := func() bool {
		var stacks strings.Builder
		expect.NoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		return strings.Contains(stacks.String(), "shm.futexWait")
	}
	expect.NoError(t, ranktest.Joined.Run(t, 1, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		for tries := 0; !sleepsOnAFutex(); tries++ {
			if tries == 100 {
				return errors.New("no Recv has left such a goroutine")
			}
			brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
			_, _, err := weft.Recv[byte](brief, c, nil, 0, 0)
			cancel()
			expect.Error(t, err, context.DeadlineExceeded)
		}
		return nil
	}))
	if sleepsOnAFutex() {
		t.Error("it is still asleep")
	}
}

func TestASendOutlastsTheAllocMemoryOfAnotherGroup(t *testing.T) {
	const n = 9 << 20 // beyond the budget, so that Send waits
	expect.NoError(t, weft.Run(t.Context(), 1, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		owner, err := weft.Join(ctx, ranktest.FreshName(), 0, 1, ranktest.Watchdog)
		expect.NoError(t, err)
		src, err := weft.Alloc[int32](owner, n)
		expect.NoError(t, err)
		defer weft.Free(owner, src) //nolint:errcheck // it says that owner has closed
		src[0], src[n-1] = 1, 2
		sent := make(chan error)
		go func() { sent <- weft.Send(ctx, c, src, 0, 0) }()
		expect.NoError(t, errors.Join(ranktest.UntilWaited(c, 0), owner.Close()))
		got, _, err := weft.Recv[int32](ctx, c, nil, 0, 0)
		if err = errors.Join(err, <-sent); err != nil || !slices.Equal([]int32{got[0], got[n-1]}, []int32{1, 2}) {
			return errors.Join(err, fmt.Errorf("the message has %d elements, or they have changed", len(got)))
		}
		expect.Error(t, weft.Send(ctx, c, src[:1], 0, 0), nil, "Alloc memory whose Comm has closed")
		return nil
	}))
}

// Rank 0 times out in Recv from rank 1, which has one from rank 0. They are deadlocked only if that is on rank 1's own goroutine.
func TestBlameTellsAStuckRankFromADeadlock(t *testing.T) {
	t.Parallel()
	for _, atFault := range [][]int{{0, 1}, {1}} {
		body := func(ctx context.Context, c *weft.Comm) error {
			defer c.Close()
			recv := func() error {
				_, _, err := weft.Recv[byte](ctx, c, nil, 1-c.Rank(), 0)
				return err
			}
			expect.NoError(t, c.Barrier(ctx))
			switch {
			case c.Rank() == 0:
				c.SetTimeout(500 * time.Millisecond)
				ranktest.ExpectBlame(t, recv(), &weft.RankError{Ranks: atFault, WorldRanks: atFault, Call: "Recv", Err: context.DeadlineExceeded})
			case len(atFault) == 2:
				expect.Error(t, recv(), weft.ErrPeerLost)
			default:
				ended := make(chan error)
				go func() { ended <- recv() }()
				expect.Error(t, <-ended, weft.ErrPeerLost)
			}
			return nil
		}
		var all sync.WaitGroup
		all.Go(func() { expect.NoError(t, weft.Run(t.Context(), 2, ranktest.Watchdog, body)) })
		name := ranktest.FreshName()
		for rank := range 2 {
			all.Go(func() {
				c, err := weft.Join(t.Context(), name, rank, 2, ranktest.Watchdog)
				expect.NoError(t, err)
				expect.NoError(t, body(t.Context(), c))
			})
		}
		all.Wait()
	}
}

func TestLostReceiversHoldNoMemory(t *testing.T) {
	expect.NoError(t, ranktest.Goroutines.Run(t, 6, ranktest.Watchdog, conformance.LostReceivers(conformance.HeapInUse)))
	expect.NoError(t, ranktest.Joined.Run(t, 6, ranktest.Watchdog, conformance.LostReceivers(func() (int64, error) {
		_, pages, err := ranktest.MemoryUsage()
		return pages, err
	})))
}
