package multihost_test

import (
	"context"
	"errors"
	"io"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/transport/multihost"
)

// countdown is a context that has ended by the time it has been asked so many times.
type countdown struct {
	context.Context
	left atomic.Int32
}

func (c *countdown) Err() error {
	if left := c.left.Add(-1); left < 0 {
		return context.Canceled
	}
	return nil
}

// A Split may fail on one rank and succeed on another, which must then hear that the first is not in its new group.
func TestNobodyWaitsForARankWhoseSplitFailed(t *testing.T) {
	for looks := range int32(40) {
		var others sync.WaitGroup
		others.Add(1)
		run(t, []int{0, 1}, multihost.Options{Timeout: 5 * time.Second}, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() == 1 {
				defer others.Wait()
				hasty := &countdown{Context: ctx}
				hasty.left.Store(looks)
				child, _ := c.Split(hasty, 0, 0)
				return child.Close()
			}
			defer others.Done()
			child, err := c.Split(ctx, 0, 0)
			if err == nil {
				err = child.Barrier(ctx)
			}
			return failsWith(err, weft.ErrPeerLost, "rank 1")
		})
	}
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
