package conformance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/weftfabric/weft"
)

func lostMessageCases() []Case {
	cancelled := func(ctx context.Context) context.Context {
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return ctx
	}
	send := func(to, tag int) call {
		return func(ctx context.Context, c *weft.Comm) error { return weft.Send(ctx, c, []byte{1}, to, tag) }
	}
	cases := []Case{
		lostSender("closes", func(_ context.Context, c *weft.Comm) error { return c.Close() }),
		lostSender("fails-in-a-collective", func(ctx context.Context, c *weft.Comm) error {
			return failsWith(c, c.Barrier(cancelled(ctx)), context.Canceled)
		}),
		lostSender("is-cancelled", func(ctx context.Context, c *weft.Comm) error {
			return failsWith(c, send(0, 0)(cancelled(ctx), c), context.Canceled, "Send")
		}),
		lostSender("meets-a-mismatch", func(ctx context.Context, c *weft.Comm) error {
			return failsWith(c, weft.SendRecv(ctx, c, []byte{1}, nil, c.Rank(), c.Rank()), weft.ErrMismatch)
		}),
		lostSender("meets-its-deadline", func(ctx context.Context, c *weft.Comm) error {
			byExpiring(ctx, c)
			return failsWith(c, c.Err(), context.DeadlineExceeded)
		}),
		{Name: "a-send-beside-a-failure-is-delivered", Breaks: true, Run: sendBesideAFailure},
		{Name: "close-ends-receives", Breaks: true, Run: closeEndsReceives},
	}
	refusals := []struct {
		name, shown string
		call        call
	}{
		{"sends-to-any-rank", "rank -2 is not one of", send(weft.AnyRank, 0)},
		{"sends-any-tag", "tag -1 is not from 0", send(0, weft.AnyTag)},
		{"sends-pointers", "has pointers", func(ctx context.Context, c *weft.Comm) error { return weft.Send(ctx, c, []string{""}, 0, 0) }},
		{"receives-from-no-rank", "rank -1 is not one of", recvFrom(weft.NoRank, 0)},
		{"receives-a-bad-tag", "is not from 0", recvFrom(0, math.MinInt)},
		{"has-no-context", "the context is nil", func(_ context.Context, c *weft.Comm) error { return recvFrom(0, 0)(nil, c) }}, //nolint:staticcheck // the mistake
	}
	for _, r := range refusals {
		cases = append(cases, lostSender(r.name, func(ctx context.Context, c *weft.Comm) error {
			return errors.Join(failsWith(c, r.call(ctx, c), nil, r.shown), failsWith(c, send(0, 0)(ctx, c), nil, r.shown))
		}))
	}
	return cases
}

func recvFrom(from, tag int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		_, _, err := weft.Recv[uint16](ctx, c, nil, from, tag)
		return err
	}
}

// lostSender has the last rank send to rank 0, and then go. The rest carry on.
func lostSender(name string, leave call) Case {
	return Case{Name: "a-sender-" + name, Breaks: true, Run: func(ctx context.Context, c *weft.Comm) error {
		last, long := c.Size()-1, numbered(50_000, 1)
		switch c.Rank() {
		case last:
			return errors.Join(weft.Send(ctx, c, long, 0, 1), weft.Send(ctx, c, long[:3], 0, 2), weft.Send(ctx, c, long[:5], 0, 1), leave(ctx, c))
		case 0:
			return outliveSender(ctx, c, long)
		}
		return errors.Join(isLost(c, recvFrom(last, 0)(ctx, c), last), weft.Send(ctx, c, long[:1], 0, 3), recvFrom(0, 4)(ctx, c))
	}}
}

func outliveSender(ctx context.Context, c *weft.Comm, long []uint16) error {
	last := c.Size() - 1
	err := errors.Join(isLost(c, recvFrom(last, 0)(ctx, c), last), isLost(c, weft.Send(ctx, c, long, last, 0), last),
		expectMessage(ctx, c, weft.AnyRank, 1, long...), expectMessage(ctx, c, last, 1, long[:5]...))
	_, envelope, report := weft.Recv[uint16](ctx, c, nil, weft.AnyRank, 1)
	if err = errors.Join(err, isLost(c, report, last), expectMessage(ctx, c, last, weft.AnyTag, long[:3]...)); err != nil || envelope.From != last {
		return errors.Join(err, fmt.Errorf("the loss was reported in %+v", envelope))
	}
	if last == 1 {
		if err := recvFrom(weft.AnyRank, 0)(ctx, c); !strings.Contains(fmt.Sprint(err), "every other rank has gone") {
			return fmt.Errorf("with no rank left, Recv gave %q", fmt.Sprint(err))
		}
		return nil
	}
	for range last - 1 {
		err = errors.Join(err, expectMessage(ctx, c, weft.AnyRank, weft.AnyTag, long[0]))
	}
	err = errors.Join(err, nothingComes(ctx, c, weft.AnyRank))
	for to := 1; to < last; to++ {
		err = errors.Join(err, weft.Send[uint16](ctx, c, nil, to, 4))
	}
	return err
}

// isLost checks that an error names a lost rank, and has not broken the Comm.
func isLost(c *weft.Comm, err error, rank int) error {
	if errors.Is(err, weft.ErrMismatch) || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the error matches more than ErrPeerLost: %w", err)
	}
	return errors.Join(blames(err, weft.ErrPeerLost, []int{rank}, nil), c.Err())
}

// closeEndsReceives has each rank wait for messages from itself.
func closeEndsReceives(ctx context.Context, c *weft.Comm) error {
	waits := func() error { return failsWith(c, recvFrom(c.Rank(), 0)(ctx, c), os.ErrClosed) }
	err := together(waits, waits, waits, func() error {
		_, _, _ = poll[byte](ctx, c, stallFor/100, nil, c.Rank(), 0)
		return c.Close()
	})
	return errors.Join(err, failsWith(c, weft.Send[byte](ctx, c, nil, 0, 0), os.ErrClosed))
}

// sendBesideAFailure has the last rank send to rank 0 until an exchange of its own breaks the Comm.
func sendBesideAFailure(ctx context.Context, parent *weft.Comm) error {
	last := parent.Size() - 1
	for range max(20/parent.Size(), 1) {
		c, err := parent.Split(ctx, 0, 0)
		if err = errors.Join(err, parent.Barrier(ctx)); err != nil {
			return err
		}
		undelivered := []int{0}
		for c.Rank() == 0 && recvFrom(last, 0)(ctx, c) == nil {
			undelivered[0]--
		}
		if c.Rank() == last {
			brief, cancel := context.WithTimeout(ctx, 200*time.Microsecond)
			_ = together(func() error { return receiveFrom(0)(brief, c) }, func() error {
				for weft.Send[uint16](ctx, c, nil, 0, 0) == nil {
					undelivered[0]++
				}
				return nil
			})
			cancel()
		}
		if err := errors.Join(weft.AllReduce(ctx, parent, undelivered, undelivered, weft.Add), c.Close()); err != nil || undelivered[0] > 0 {
			return errors.Join(err, fmt.Errorf("%d Sends returned nil in vain", undelivered[0]))
		}
	}
	return nil
}
