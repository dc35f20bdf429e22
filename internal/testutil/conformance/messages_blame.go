package conformance

import (
	"context"
	"fmt"
	"time"

	"github.com/weftfabric/weft"
)

// listenerStalls have rank 1 stuck outside any call, while another of its goroutines is in Recv.
func listenerStalls() []Case {
	return []Case{
		{Name: "a-listener-closes-no-circle", Run: stuckWithAListener(0, barrier, barrier)},
		{Name: "a-listener-to-any-rank-is-no-excuse", Run: stuckWithAListener(weft.AnyRank, receiveFrom(1), idle)},
		{Name: "an-old-listener-is-no-excuse", Run: func(ctx context.Context, c *weft.Comm) error { return listenAndStall(ctx, c, c) }},
		{Name: "a-listener-elsewhere-is-no-excuse", Run: listenerElsewhere},
		{Name: "receives-in-line-on-other-goroutines", Run: receivesInLineAside},
	}
}

// listen starts a Recv that nothing will match, and returns once it waits.
func listen(ctx context.Context, c *weft.Comm, from int) (stop func()) {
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

// blamesRankOne has rank 0 time out.
func blamesRankOne(ctx context.Context, c *weft.Comm, wait call) error {
	return limit{run: firstRankTimesOut}.stall(ctx, c, wait, []int{1}, "waiting for rank 1")
}

// stuckWithAListener gives every rank one, after the last call that they all make.
func stuckWithAListener(from int, first, others call) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return blamesRankOne(ctx, c, func(ctx context.Context, c *weft.Comm) error {
			defer listen(ctx, c, from)()
			return []call{first, idle, others}[min(c.Rank(), 2)](ctx, c)
		})
	}
}

// listenAndStall has rank 1 listen for rank 2, which is idle, from before a collective.
func listenAndStall(ctx context.Context, c, listenOn *weft.Comm) error {
	if c.Rank() == 0 {
		return blamesRankOne(ctx, c, receiveFrom(1))
	}
	if c.Rank() == 1 {
		defer listen(ctx, listenOn, 2)()
	}
	return blamesRankOne(ctx, c, nil)
}

func listenerElsewhere(ctx context.Context, c *weft.Comm) error {
	child, err := c.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	defer child.Close()
	return listenAndStall(ctx, child, c)
}

func receivesInLineAside(ctx context.Context, c *weft.Comm) error {
	last := c.Size() - 1
	return limit{run: firstRankTimesOut}.stall(ctx, c, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == 0 {
			return receiveFrom(1)(ctx, c)
		}
		if c.Rank() != last {
			defer listen(ctx, c, c.Rank()+1)()
		}
		return idle(ctx, c)
	}, []int{last}, fmt.Sprint("waiting for rank ", last))
}
