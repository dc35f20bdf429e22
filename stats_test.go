package weft_test

import (
	"bytes"
	"cmp"
	"context"
	"runtime/trace"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestWaitsShowInATrace(t *testing.T) {
	var recording bytes.Buffer
	if err := trace.Start(&recording); err != nil {
		t.Skip(err)
	}
	first := make(chan *weft.Comm, 1)
	err := weft.Run(t.Context(), 2, watchdog, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == 0 {
			first <- c
		} else {
			for other := <-first; other.Stats().Waiting == 0; {
				time.Sleep(time.Millisecond)
			}
		}
		return weft.AllGather(ctx, c, []int8{1}, make([]int8, 2))
	})
	trace.Stop()
	expect.NoError(t, err)
	if !bytes.Contains(recording.Bytes(), []byte("weft: waiting in AllGather")) {
		t.Error("the trace has no region for the wait")
	}
}

// A context that has served many sleeps rings the doorbell itself.
func TestALongLivedContextStillEndsASleep(t *testing.T) {
	const sleeps = 80
	ended := make(chan struct{})
	err := place{tiny: true}.run(t, 2, watchdog, func(ctx context.Context, c *weft.Comm) (err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for range sleeps {
			time.Sleep(time.Duration(c.Rank()) * 2 * time.Millisecond)
			err = cmp.Or(err, c.Barrier(ctx))
		}
		if c.Rank() == 1 {
			<-ended
			return err
		}
		defer close(ended)
		time.AfterFunc(5*time.Millisecond, cancel)
		return cmp.Or(err, c.Barrier(ctx))
	})
	expect.Error(t, err, context.Canceled)
}

// brokenContext panics once a call is under way.
type brokenContext struct{ context.Context }

func (brokenContext) Done() <-chan struct{} { panic("broken context") }

func TestAPanicInsideACallEndsIt(t *testing.T) {
	err := weft.Run(t.Context(), 3, watchdog, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() > 0 {
			<-ctx.Done()
			return nil
		}
		return c.Barrier(brokenContext{ctx})
	})
	expect.Error(t, err, nil, "broken context")
}
