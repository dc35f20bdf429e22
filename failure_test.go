package weft_test

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestRunErrorNamesTheCall(t *testing.T) {
	err := weft.Run(t.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		child, err := c.Split(ctx, 0, -c.Rank())
		if err = errors.Join(err, child.Barrier(ctx), child.Barrier(ctx)); err != nil || c.Rank() == 1 {
			return err
		}
		return weft.Broadcast(ctx, child, []int{0}, 0)
	})
	expect.Error(t, err, weft.ErrPeerLost, "rank 0 is world rank 1")
	ranktest.ExpectBlame(t, err, &weft.RankError{Ranks: []int{0}, WorldRanks: []int{1}, Call: "Broadcast", Sequence: 3, Err: weft.ErrPeerLost})
}

func TestAFailedRankIsBlamedNotTheOneAwaited(t *testing.T) {
	heard := make(chan struct{})
	err := weft.Run(t.Context(), 3, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		switch c.Rank() {
		case 0:
			defer close(heard)
			err := weft.SendRecv(ctx, c, []int{0}, nil, 1, weft.NoRank)
			ranktest.ExpectBlame(t, err, &weft.RankError{Ranks: []int{2}, WorldRanks: []int{2}, Call: "SendRecv", Sequence: 1, Err: weft.ErrPeerLost})
		case 1:
			<-heard
		case 2:
			return io.EOF
		}
		return nil
	})
	expect.Error(t, err, io.EOF)
	ranktest.ExpectBlame(t, err, nil)
}

func TestARanksOwnErrorsBlameNobody(t *testing.T) {
	for _, own := range []ranktest.Body{
		func(ctx context.Context, c *weft.Comm) error { return weft.Broadcast(ctx, c, []int{0}, 9) },
		func(ctx context.Context, c *weft.Comm) error { return errors.Join(c.Close(), c.Barrier(ctx)) },
		func(ctx context.Context, c *weft.Comm) error {
			ctx, cancel := context.WithCancel(ctx)
			go func() {
				defer cancel()
				if err := ranktest.UntilWaited(c, 0); err != nil {
					t.Error(err)
				}
			}()
			return c.Barrier(ctx)
		},
	} {
		errs := ranktest.Goroutines.Errors(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() == 0 {
				return own(ctx, c)
			}
			<-c.Done()
			return c.Err()
		})
		expect.Error(t, errs[0], nil)
		ranktest.ExpectBlame(t, errs[0], nil)
		ranktest.ExpectBlame(t, errs[1], &weft.RankError{Ranks: []int{0}, WorldRanks: []int{0}, Err: weft.ErrPeerLost})
	}
}

// Rank 0's stream fails in a child that numbers the ranks backwards, and where rank 2 never calls.
func TestAStreamPassesOnTheBlameOfAnotherComm(t *testing.T) {
	heard := make(chan struct{})
	expect.NoError(t, weft.Run(t.Context(), 3, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		backwards, splitErr := c.Split(ctx, 0, -c.Rank())
		s, err := c.NewStream(ctx)
		if err := errors.Join(splitErr, err); err != nil {
			return err
		}
		switch c.Rank() {
		case 0:
			backwards.SetTimeout(50 * time.Millisecond)
			<-s.Go(func(ctx context.Context, _ *weft.Comm) error {
				return weft.SendRecv(ctx, backwards, nil, []int{0}, weft.NoRank, 0)
			})
			return c.Close()
		case 1:
			defer close(heard)
			<-c.Done()
			ranktest.ExpectBlame(t, c.Err(), &weft.RankError{Ranks: []int{2}, WorldRanks: []int{2}, Err: weft.ErrPeerLost})
		default:
			<-heard
		}
		return nil
	}))
}

func TestDoneClosesWhenTheCommEnds(t *testing.T) {
	isDone := func(c *weft.Comm) bool {
		select {
		case <-c.Done():
			return true
		default:
			return false
		}
	}
	for _, askedBefore := range []bool{false, true} {
		for sentinel, end := range map[error]func(*weft.Comm) error{
			os.ErrClosed: (*weft.Comm).Close,
			context.DeadlineExceeded: func(c *weft.Comm) error {
				ctx, cancel := context.WithTimeout(t.Context(), 0)
				defer cancel()
				return c.Barrier(ctx)
			},
		} {
			expect.NoError(t, weft.Run(t.Context(), 1, ranktest.Watchdog, func(_ context.Context, c *weft.Comm) error {
				if askedBefore && isDone(c) {
					return errors.New("a healthy Comm is done")
				}
				_ = end(c)
				if !isDone(c) || !errors.Is(c.Err(), sentinel) {
					t.Errorf("done is %t, and Err %v; want %v", isDone(c), c.Err(), sentinel)
				}
				return nil
			}))
		}
	}
	for _, c := range []*weft.Comm{nil, {}} {
		c.SetTimeout(time.Second)
		if !isDone(c) {
			t.Error("a Comm that was never made is not done")
		}
	}
}
