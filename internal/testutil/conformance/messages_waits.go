package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft"
)

// What the documentation says of the budget.
const (
	budget   = 32 << 20
	overhead = 64
)

// messageStalls are among [Stalls].
func messageStalls() (light, heavy []Case) {
	for _, by := range []limit{{"timeout", firstRankTimesOut}, {"context", allHaveADeadline}} {
		light = append(light, Case{Name: "receives-in-line-by-" + by.name, Run: by.receivesInLine})
	}
	return append(light,
			Case{Name: "any-rank-times-out", Run: anyRankTimesOut},
			Case{Name: "a-collective-waits-for-a-receive", Run: collectiveBehindAReceive},
			Case{Name: "other-traffic-is-no-progress-for-a-receive", Run: otherTrafficIsNoProgress},
		), []Case{
			{Name: "the-budget", Run: betweenEnds(Case{Run: theBudget}).Run},
			{Name: "long-messages-hold-up-no-other", Run: longMessages},
			{Name: "a-send-times-out", Run: sendTimesOut},
		}
}

// untilRankZeroLeaves waits in Recv for the next rank. The last makes no call.
func untilRankZeroLeaves(ctx context.Context, c *weft.Comm) error {
	defer c.Close()
	if c.Rank() == c.Size()-1 {
		return failsWith(c, idle(ctx, c), weft.ErrPeerLost)
	}
	if err := recvFrom(c.Rank()+1, 0)(ctx, c); !errors.Is(err, weft.ErrPeerLost) {
		return fmt.Errorf("the Recv gave %q", fmt.Sprint(err))
	}
	return nil
}

// blamesTheLast has rank 0 wait in some way, and the rest in a line. It goes on to check the Comm.
func blamesTheLast(ctx context.Context, c *weft.Comm, wait call, breaks bool) error {
	if err := c.Barrier(ctx); err != nil {
		return err
	}
	if c.Rank() != 0 {
		return untilRankZeroLeaves(ctx, c)
	}
	defer c.Close()
	last := []int{c.Size() - 1}
	if err := blames(wait(ctx, c), context.DeadlineExceeded, last, last); err != nil || breaks {
		return errors.Join(err, failsWith(c, c.Err(), context.DeadlineExceeded))
	}
	if waited := c.Stats().Waiting; waited < stallFor/2 {
		return fmt.Errorf("the Stats show a wait of %v", waited)
	}
	return errors.Join(c.Err(), weft.Send(ctx, c, []byte{7}, 0, 0), expectMessage[byte](ctx, c, 0, 0, 7))
}

func (by limit) receivesInLine(ctx context.Context, c *weft.Comm) error {
	return blamesTheLast(ctx, c, func(ctx context.Context, c *weft.Comm) error { return by.run(ctx, c, recvFrom(1, 0)) }, false)
}

func timesOut(wait call) call {
	return func(ctx context.Context, c *weft.Comm) error { return firstRankTimesOut(ctx, c, wait) }
}

func anyRankTimesOut(ctx context.Context, c *weft.Comm) error {
	return blamesTheLast(ctx, c, timesOut(recvFrom(weft.AnyRank, weft.AnyTag)), false)
}

func collectiveBehindAReceive(ctx context.Context, c *weft.Comm) error {
	return blamesTheLast(ctx, c, timesOut(barrier), true)
}

func sendTimesOut(ctx context.Context, c *weft.Comm) error {
	return blamesTheLast(ctx, c, timesOut(func(ctx context.Context, c *weft.Comm) error { return weft.Send(ctx, c, make([]byte, 2*budget), 1, 0) }), true)
}

// otherTrafficIsNoProgress has rank 1 send under another tag, and all make collectives, until rank 0's Recv has timed out.
func otherTrafficIsNoProgress(ctx context.Context, c *weft.Comm) (err error) {
	result := make(chan error, 1)
	if c.Rank() == 0 {
		go func() { result <- firstRankTimesOut(ctx, c, recvFrom(1, 0)) }()
	}
	for ended := make([]int32, 100<<10); err == nil && ended[0] == 0; time.Sleep(stallFor / 10) {
		if c.Rank() == 1 {
			err = weft.Send[byte](ctx, c, nil, 0, 1)
		}
		ended[0] = int32(len(result))
		if time.Duration(c.Stats().Calls)*stallFor/10 > 40*stallFor {
			return errors.New("the Recv has not timed out")
		}
		err = errors.Join(err, weft.Scan(ctx, c, ended, ended, weft.Max))
	}
	if c.Rank() != 0 || err != nil {
		return err
	}
	if err = <-result; !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the Recv gave %q", fmt.Sprint(err))
	}
	return nil
}

// theBudget fills it while the receiver is in an exchange. A quarter more then waits, until the receiver has taken other messages.
func theBudget(ctx context.Context, c *weft.Comm) error {
	const count = 32
	peer, piece := c.Size()-1-c.Rank(), numbered((budget/count-overhead)/2, 0)
	meet := swapReduce(1, weft.Add)
	if c.Rank() != 0 {
		err := errors.Join(meet(ctx, c), meet(ctx, c))
		for i := 0; i < count && err == nil; i++ {
			if err = expectMessage(ctx, c, peer, 0, piece...); i == count/2 {
				err = errors.Join(err, meet(ctx, c))
			}
		}
		return errors.Join(err, expectMessage(ctx, c, peer, 1, numbered(budget/8, 1)...))
	}
	for range count {
		if err := weft.Send(ctx, c, piece, peer, 0); err != nil {
			return err
		}
	}
	var sent atomic.Bool
	err := together(func() error {
		defer sent.Store(true)
		return weft.Send(ctx, c, numbered(budget/8, 1), peer, 1)
	}, func() error {
		err := meet(ctx, c)
		if time.Sleep(stallFor / 5); sent.Load() {
			return errors.New("a Send beyond the budget did not wait")
		}
		return errors.Join(err, meet(ctx, c))
	})
	return errors.Join(err, meet(ctx, c))
}

// longMessages has rank 0 start more than the budget to ranks 1 and the last, and then a short one, which is received first.
func longMessages(ctx context.Context, c *weft.Comm) error {
	last := c.Size() - 1
	if c.Rank() > 1 && c.Rank() != last {
		return nil
	}
	long := numbered(budget*9/16, 3)
	switch c.Rank() {
	case 0:
		return together(func() error { return weft.Send(ctx, c, long, 1, 0) }, func() error { return weft.Send(ctx, c, long, last, 0) }, func() error {
			time.Sleep(stallFor / 10)
			return weft.Send(ctx, c, long[:1], last, 1)
		})
	case 1:
		return errors.Join(recvFrom(last, 0)(ctx, c), expectMessage(ctx, c, 0, 0, long...))
	}
	if err := expectMessage(ctx, c, 0, 1, long[0]); err != nil {
		return err
	}
	for dst := make([]uint16, len(long)); ; time.Sleep(time.Millisecond) { // a poll finishes what it has matched
		got, _, err := poll(ctx, c, 0, dst, 0, 0)
		if err == nil && !slices.Equal(got, long) {
			err = errors.New("the long message has changed")
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			return errors.Join(err, weft.Send[uint16](ctx, c, nil, 1, 0))
		}
	}
}
