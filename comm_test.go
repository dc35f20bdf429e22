package weft_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

var _ map[weft.Options]bool // programs may compare Options

func TestBadGroupsAndCommsAreErrors(t *testing.T) {
	nothing := func(context.Context, *weft.Comm) error { return nil }
	expect.Error(t, weft.Run(t.Context(), 0, ranktest.Watchdog, nothing), nil, "not 0")
	expect.Error(t, weft.Run(t.Context(), 2049, ranktest.Watchdog, nothing), nil, "2048")
	expect.Error(t, weft.Run(t.Context(), 1, ranktest.Watchdog, nil), nil, "body")
	for _, c := range []*weft.Comm{nil, {}} {
		expect.Error(t, c.Barrier(t.Context()), nil, "not made by")
		_, err := weft.Alloc[int](c, 1)
		expect.Error(t, err, nil, "not made by")
		expect.NoError(t, c.Close())
	}
	ranktest.NeedLinux(t)
	for words, bad := range map[string]struct {
		name       string
		rank, size int
	}{"empty": {"", 0, 1}, "not 65": {"x", 0, 65}, "rank 2 is not": {"x", 2, 2}} {
		_, err := weft.Join(t.Context(), bad.name, bad.rank, bad.size, ranktest.Watchdog)
		expect.Error(t, err, nil, words)
	}
}

func TestRunReportsTheFirstCause(t *testing.T) {
	for name, test := range map[string]struct {
		end      func() error
		sentinel error
		words    string
	}{
		"error":  {func() error { return io.ErrNoProgress }, io.ErrNoProgress, "rank 2: "},
		"panic":  {func() error { panic("boom") }, nil, "rank 2: panic: boom"},
		"goexit": {func() error { runtime.Goexit(); return nil }, nil, "rank 2: its goroutine exited"},
		"return": {func() error { return nil }, weft.ErrPeerLost, "rank 2 has returned"},
	} {
		t.Run(name, func(t *testing.T) {
			errs := make([]error, 2)
			err := weft.Run(t.Context(), 3, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
				// Waiting in a child shows that the rank's end reaches every group it is in.
				child, err := c.Split(ctx, 0, 0)
				if c.Rank() == 2 {
					return test.end()
				}
				if err == nil {
					err = child.Barrier(ctx)
				}
				errs[c.Rank()] = err
				return err
			})
			expect.Error(t, err, test.sentinel, test.words)
			expect.Error(t, errs[0], weft.ErrPeerLost, "rank 2")
			expect.Error(t, errs[1], weft.ErrPeerLost, "rank 2")
		})
	}
}

func TestManyGoroutines(t *testing.T) {
	size := 2048
	if testing.Short() {
		size = 200
	}
	expect.NoError(t, weft.Run(t.Context(), size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		rank, all := c.Rank(), make([]int32, size)
		for i := range all {
			all[i] = int32(rank*size + i)
		}
		sum, left := []int{rank}, []int{0}
		err := errors.Join(weft.AllToAll(ctx, c, all, all), weft.SendRecv(ctx, c, sum, left, (rank+1)%size, (rank+size-1)%size),
			weft.AllReduce(ctx, c, sum, sum, weft.Add))
		for i, got := range all {
			if err == nil && (got != int32(i*size+rank) || sum[0] != size*(size-1)/2 || left[0] != (rank+size-1)%size) {
				err = fmt.Errorf("block %d is %d, the sum %d, the neighbour %d", i, got, sum[0], left[0])
			}
		}
		return err
	}))
}

func TestTimeoutNamesTheLateRank(t *testing.T) {
	gaveUp := make(chan struct{}, 3)
	errs := ranktest.Goroutines.Errors(t, 4, weft.Options{Timeout: 200 * time.Millisecond}, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == 2 {
			<-gaveUp
		}
		defer func() { gaveUp <- struct{}{} }()
		return c.Barrier(ctx)
	})
	for _, err := range errs {
		expect.Error(t, err, context.DeadlineExceeded, "rank 2")
	}
}

// Fake time passes only while every goroutine is blocked, so a wait that only yields never ends.
func TestWaitsEndUnderSynctest(t *testing.T) {
	late := func(ctx context.Context, c *weft.Comm) error {
		time.Sleep(time.Duration(c.Rank()) * time.Second)
		return c.Barrier(ctx)
	}
	for _, size := range []int{2, 3, 17} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			expect.NoError(t, weft.Run(t.Context(), size, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
				s, err := c.NewStream(ctx)
				if err != nil {
					return err
				}
				s.Go(late)
				return errors.Join(late(ctx, c), s.Wait())
			}))
			if took, want := time.Since(start), time.Duration(size-1)*time.Second; took != want {
				t.Errorf("%d ranks took %v of fake time, want %v", size, took, want)
			}
		})
	}
}

// Rank 0 waits many times with one context, which a transport may then watch in another way, and is cancelled in a last wait.
func TestCancellingEndsAWaitAtOnce(t *testing.T) {
	for _, earlierWaits := range []int{0, 80} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var cancelled time.Time
			errs := ranktest.Goroutines.Errors(t, 2, ranktest.Watchdog, func(_ context.Context, c *weft.Comm) (err error) {
				for range earlierWaits {
					time.Sleep(time.Duration(c.Rank()) * 2 * time.Millisecond)
					err = cmp.Or(err, c.Barrier(ctx))
				}
				if c.Rank() == 1 {
					synctest.Wait() // until rank 0 sleeps
					cancelled = time.Now()
					cancel()
					<-c.Done()
					return err
				}
				err = cmp.Or(err, c.Barrier(ctx))
				if late := time.Since(cancelled); late != 0 {
					t.Errorf("after %d waits, the call outlasted its context by %v of fake time", earlierWaits, late)
				}
				return err
			})
			expect.Error(t, errs[0], context.Canceled)
			expect.NoError(t, errs[1])
		})
	}
}

// brokenContext panics once a call is under way.
type brokenContext struct{ context.Context }

func (brokenContext) Done() <-chan struct{} { panic("broken context") }

func TestAPanicInsideACallEndsIt(t *testing.T) {
	err := weft.Run(t.Context(), 3, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() > 0 {
			<-ctx.Done()
			return nil
		}
		return c.Barrier(brokenContext{ctx})
	})
	expect.Error(t, err, nil, "broken context")
}
