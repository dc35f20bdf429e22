package weft_test

import (
	"bytes"
	"context"
	"errors"
	"runtime/trace"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestStatsCountTheTimeSpentWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var early atomic.Pointer[weft.Comm]
		expectWaiting := func(when string, want time.Duration) {
			if got := early.Load().Stats().Waiting; got != want {
				t.Errorf("%s, rank 0 has waited %v of fake time, want %v", when, got, want)
			}
		}
		expect.NoError(t, weft.Run(t.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() == 0 {
				early.Store(c)
				err := c.Barrier(ctx)
				time.Sleep(time.Second)
				expectWaiting("a second after its call", 2*time.Second)
				return err
			}
			time.Sleep(time.Second)
			expectWaiting("during its call", time.Second)
			time.Sleep(time.Second)
			return c.Barrier(ctx)
		}))
	})
}

// One trace stops and another starts during a wait. The region's name is in the first only if the region began,
// and in the second only if it ended.
func TestWaitsShowInATrace(t *testing.T) {
	if trace.IsEnabled() {
		t.Skip("a trace is already running")
	}
	var begin, end bytes.Buffer
	expect.NoError(t, trace.Start(&begin))
	defer trace.Stop()
	expect.NoError(t, weft.Run(t.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == 1 {
			<-c.Done()
			return nil
		}
		ctx, cancel := context.WithCancel(ctx)
		restarted := make(chan error)
		go func() {
			err := ranktest.UntilWaited(c, time.Millisecond)
			trace.Stop()
			err = errors.Join(err, trace.Start(&end))
			cancel()
			restarted <- err
		}()
		_ = weft.AllGather(ctx, c, []int8{1}, make([]int8, 2)) // cancelled
		return <-restarted
	}))
	trace.Stop()
	for event, recording := range map[string][]byte{"begin": begin.Bytes(), "end": end.Bytes()} {
		if !bytes.Contains(recording, []byte("weft: waiting in AllGather")) {
			t.Errorf("the wait's region does not %s", event)
		}
	}
}
