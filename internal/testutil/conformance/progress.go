package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/ctxtest"
)

// timeoutAmidTraffic has rank 0 wait in a barrier that nobody joins, while ranks 1 and 2 exchange long messages.
func timeoutAmidTraffic(ctx context.Context, c *weft.Comm) error {
	const n = 5 << 20
	if c.Rank() > 2 {
		return failsWith(c, idle(ctx, c), weft.ErrPeerLost)
	}
	if c.Rank() == 0 {
		return failsWith(c, firstRankTimesOut(ctx, c, barrier), context.DeadlineExceeded, "timed out")
	}
	buf, err := weft.Alloc[byte](c, 2*n)
	if err != nil {
		return err
	}
	for range 1000 {
		if err := weft.SendRecv(ctx, c, buf[:n], buf[n:], 3-c.Rank(), 3-c.Rank()); err != nil {
			return failsWith(c, err, context.DeadlineExceeded, "rank 0 gave up")
		}
		time.Sleep(stallFor / 20)
	}
	return errors.New("rank 0 never timed out")
}

// queueThatMoves makes rank 2's block of a ScatterV and of a GatherV take longer than the timeout.
// Meanwhile later ranks wait for their turn, and rank 1 for the root to come to its next call.
func queueThatMoves(ctx context.Context, c *weft.Comm) error {
	const timeout, long = 2 * stallFor, 32 << 20
	counts := slices.Repeat([]int{1}, c.Size())
	counts[2] = long
	total := 0
	if c.Rank() == 0 {
		total = long + c.Size() - 1
	}
	buf, err := weft.Alloc[byte](c, total+counts[c.Rank()])
	if err != nil {
		return err
	}
	if err := c.Barrier(ctx); err != nil { // allocating is no progress, and may be slow
		return err
	}
	c.SetTimeout(timeout)
	all, own, before := buf[:total:total], buf[total:], c.Stats().Waiting
	if _, err := weft.ScatterV(slowed(ctx, c, timeout), c, all, counts, own, 0); err != nil {
		return err
	}
	if _, err := weft.GatherV(slowed(ctx, c, timeout), c, own, all, nil, 0); err != nil {
		return err
	}
	if err := c.Barrier(ctx); err != nil {
		return err
	}
	if waited := c.Stats().Waiting - before; c.Rank() == 3 && waited < timeout {
		return fmt.Errorf("the queue took only %v, which tests nothing", waited)
	}
	return nil
}

// slowed makes ranks 0 and 2 pause between their chunks, for twice the timeout in all.
func slowed(ctx context.Context, c *weft.Comm, timeout time.Duration) context.Context {
	if c.Rank() != 0 && c.Rank() != 2 {
		return ctx
	}
	start := sync.OnceValue(time.Now)
	return ctxtest.OnPoll(ctx, func() {
		if time.Since(start()) < 2*timeout {
			time.Sleep(timeout / 50)
		}
	})
}

// timeoutAfterAQueue has the root of a GatherV never come to the next call.
func timeoutAfterAQueue(ctx context.Context, c *weft.Comm) error {
	if _, err := weft.GatherV(ctx, c, make([]byte, (c.Rank()+1)<<18), nil, nil, 0); err != nil {
		return err
	}
	if err := c.Barrier(ctx); err != nil { // so that no timeout runs while a loaded machine allocates
		return err
	}
	if c.Rank() == 0 {
		return failsWith(c, idle(ctx, c), context.DeadlineExceeded)
	}
	c.SetTimeout(stallFor)
	return blames(c.Barrier(ctx), context.DeadlineExceeded, []int{0}, []int{0})
}
