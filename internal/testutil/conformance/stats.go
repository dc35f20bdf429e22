package conformance

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weftfabric/weft"
)

// stats has the last rank come late to a call, later each time until the first has seen itself wait from another goroutine.
func stats(ctx context.Context, c *weft.Comm) error {
	want, data := c.Stats(), make([]float32, 5)
	for delay := time.Millisecond; c.Size() > 1 && data[0] == 0; delay *= 2 {
		before, during := c.Stats(), make(chan weft.Stats, 1)
		time.AfterFunc(delay, func() { during <- c.Stats() })
		if c.Rank() == c.Size()-1 {
			time.Sleep(2 * delay)
		}
		err := c.Barrier(ctx)
		if seen := <-during; c.Rank() == 0 && seen.Calls == before.Calls && seen.Waiting > before.Waiting {
			data[0] = 1
		}
		if err := cmp.Or(err, weft.AllReduce(ctx, c, data, data, weft.Max)); err != nil || delay > 5*time.Second {
			return cmp.Or(err, fmt.Errorf("no wait has shown in %+v", c.Stats()))
		}
		want.Calls, want.Bytes = want.Calls+2, want.Bytes+20
	}
	if _, err := weft.AllGatherV(ctx, c, data[:3], make([]float32, 3*c.Size()), nil); err != nil {
		return err
	}
	want.Calls, want.Bytes, want.Waiting = want.Calls+1, want.Bytes+12*uint64(c.Size()), c.Stats().Waiting
	time.Sleep(time.Millisecond) // in no call, it does not wait
	if got := c.Stats(); got != want {
		return fmt.Errorf("the statistics are %+v, want %+v", got, want)
	}
	return nil
}
