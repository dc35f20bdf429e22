package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weftfabric/weft"
)

// asideStalls have rank 0 time out while rank 1 has a Recv on another goroutine than its own.
func asideStalls() []Case {
	return []Case{
		{Name: "a-receive-aside-closes-no-circle", Run: stuckWhileAllReceive},
		{Name: "a-receive-aside-from-any-rank-is-no-excuse", Run: stuckWhileReceivingFromAny},
		{Name: "an-old-receive-aside-is-no-excuse", Run: stuckBesideAnOldReceive},
		{Name: "receives-aside-in-line", Run: receivesInLineAside},
		{Name: "a-receive-in-a-stream-passes-the-blame", Run: receiveInAStream},
	}
}

// receiveAside starts a Recv that nothing will match, and returns once it waits.
func receiveAside(ctx context.Context, c *weft.Comm, from int) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended, waited := make(chan error, 1), c.Stats().Waiting
	go func() { ended <- recvFrom(from, 9)(ctx, c) }()
	for c.Stats().Waiting == waited && len(ended) == 0 {
		time.Sleep(time.Millisecond)
	}
	return func() {
		cancel()
		<-ended
	}
}

// firstRankBlames checks whom rank 0 names, and so all ranks.
func firstRankBlames(ctx context.Context, c *weft.Comm, wait call, atFault ...int) error {
	return limit{run: firstRankTimesOut}.stall(ctx, c, wait, atFault, fmt.Sprint("waiting for rank ", atFault[0]))
}

// waitForRankOne does so on rank 0. The others are idle.
func waitForRankOne(ctx context.Context, c *weft.Comm) error {
	if c.Rank() == 0 {
		return receiveFrom(1)(ctx, c)
	}
	return idle(ctx, c)
}

func stuckWhileAllReceive(ctx context.Context, c *weft.Comm) error {
	return firstRankBlames(ctx, c, func(ctx context.Context, c *weft.Comm) error {
		defer receiveAside(ctx, c, 0)()
		if c.Rank() == 1 {
			return idle(ctx, c)
		}
		return c.Barrier(ctx)
	}, 1)
}

func stuckWhileReceivingFromAny(ctx context.Context, c *weft.Comm) error {
	return firstRankBlames(ctx, c, func(ctx context.Context, c *weft.Comm) error {
		defer receiveAside(ctx, c, weft.AnyRank)()
		return waitForRankOne(ctx, c)
	}, 1)
}

// stuckBesideAnOldReceive has rank 1's Recv from rank 2 outlast a collective on another Comm. Either may be the stuck one.
func stuckBesideAnOldReceive(ctx context.Context, c *weft.Comm) error {
	child, err := c.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	defer child.Close()
	if c.Rank() == 1 {
		defer receiveAside(ctx, c, 2)()
	}
	return firstRankBlames(ctx, child, waitForRankOne, 1, 2)
}

func receivesInLineAside(ctx context.Context, c *weft.Comm) error {
	last := c.Size() - 1
	return firstRankBlames(ctx, c, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() != 0 && c.Rank() != last {
			defer receiveAside(ctx, c, c.Rank()+1)()
		}
		return waitForRankOne(ctx, c)
	}, last)
}

func receiveInAStream(ctx context.Context, c *weft.Comm) error {
	s, err := c.NewStream(ctx)
	if err != nil {
		return err
	}
	if c.Rank() == 1 {
		s.Go(func(ctx context.Context, c *weft.Comm) error {
			if err := recvFrom(2, 0)(ctx, c); !errors.Is(err, weft.ErrPeerLost) {
				return fmt.Errorf("the Recv gave %q", fmt.Sprint(err))
			}
			return nil
		})
		time.Sleep(stallFor / 5)
	}
	return errors.Join(firstRankBlames(ctx, c, waitForRankOne, 2), s.Wait(), s.Close())
}
