package multihost_test

import (
	"context"
	"errors"
	"io"
	"runtime/trace"
	"sync"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/ctxtest"
	"github.com/weftfabric/weft/internal/transport/multihost"
)

// A Split may fail on one rank and succeed on another, which must then hear that the first is not in its new group.
func TestNobodyWaitsForARankWhoseSplitFailed(t *testing.T) {
	ctxtest.CancelAtEachPoll(t, func(cancelled context.Context) {
		var others sync.WaitGroup
		others.Add(1)
		run(t, []int{0, 1}, multihost.Options{Timeout: 5 * time.Second}, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() == 1 {
				defer others.Wait()
				child, _ := c.Split(cancelled, 0, 0)
				return child.Close()
			}
			defer others.Done()
			child, err := c.Split(ctx, 0, 0)
			if err == nil {
				err = child.Barrier(ctx)
			}
			return failsWith(err, weft.ErrPeerLost, "rank 1")
		})
	})
}

// The race detector is what checks this: rank 0 waits on its host and on the network at once.
func TestTracingAnExchangeWithTwoSides(t *testing.T) {
	if err := trace.Start(io.Discard); err != nil {
		t.Skip(err)
	}
	defer trace.Stop()
	run(t, []int{0, 0, 1}, multihost.Options{}, func(ctx context.Context, c *weft.Comm) (err error) {
		for range 20 {
			time.Sleep(time.Duration(c.Rank()) * time.Millisecond)
			err = errors.Join(err, weft.SendRecv(ctx, c, []int{1}, []int{0}, (c.Rank()+1)%3, (c.Rank()+2)%3))
		}
		if err == nil && c.Rank() == 0 && c.Stats().Waiting == 0 {
			return errors.New("no wait was counted")
		}
		return err
	})
}

// Data keeps moving, so no wait lasts long enough to check the context.
func TestAContextEndsACallThatNeverSleeps(t *testing.T) {
	const bytes = 1 << 20
	traffic := run(t, []int{0, 1}, multihost.Options{Tuning: tiny}, func(ctx context.Context, c *weft.Comm) error {
		want, words, polls := weft.ErrPeerLost, "canceled", 0
		if c.Rank() == 0 {
			cancellable, cancel := context.WithCancel(ctx)
			defer cancel()
			want, words, ctx = context.Canceled, "waiting for rank", ctxtest.OnPoll(cancellable, func() {
				if polls++; polls == 100 {
					cancel()
				}
			})
		}
		return failsWith(weft.SendRecv(ctx, c, make([]byte, bytes), make([]byte, bytes), 1-c.Rank(), 1-c.Rank()), want, words)
	})
	if sent := traffic[[2]int{0, 1}]; sent > bytes/2 {
		t.Errorf("rank 0 sent %d of its %d bytes", sent, bytes)
	}
}
