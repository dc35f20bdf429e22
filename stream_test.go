package weft_test

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func streamBarrier(ctx context.Context, c *weft.Comm) error { return c.Barrier(ctx) }

// withStream gives rank 0 a stream, and returns what rank 1 gets from a barrier on its own once rank 0's test is over.
func withStream(t *testing.T, test func(c *weft.Comm, s *weft.Stream, cancel func())) (peer error) {
	t.Helper()
	tested, heard := make(chan struct{}), make(chan struct{})
	expect.NoError(t, weft.Run(t.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		s, err := c.NewStream(ctx)
		switch {
		case err != nil:
		case c.Rank() == 0:
			defer func() { <-heard }()
			defer close(tested)
			test(c, s, cancel)
		default:
			defer close(heard)
			<-tested
			peer = <-s.Go(streamBarrier)
		}
		return err
	}))
	return peer
}

func mustNotRun(t *testing.T) ranktest.Body {
	return func(context.Context, *weft.Comm) error {
		t.Error("a function ran on a stream that had ended")
		return nil
	}
}

func TestAStreamsCloseFinishesItsWorkInOrder(t *testing.T) {
	peer := withStream(t, func(_ *weft.Comm, s *weft.Stream, _ func()) {
		var got, want []int
		queued := make(chan struct{})
		for i := range 1000 {
			want = append(want, i)
			s.Go(func(context.Context, *weft.Comm) error {
				<-queued
				got = append(got, i)
				return nil
			})
		}
		close(queued)
		expect.NoError(t, errors.Join(s.Close(), s.Close()))
		if !slices.Equal(got, want) {
			t.Errorf("the order was %v", got)
		}
		expect.Error(t, <-s.Go(mustNotRun(t)), os.ErrClosed)
		expect.Error(t, s.Wait(), os.ErrClosed)
	})
	expect.Error(t, peer, weft.ErrPeerLost, "rank 0")
}

func TestAStreamsFirstErrorStays(t *testing.T) {
	for words, f := range map[string]ranktest.Body{
		"EOF":              func(context.Context, *weft.Comm) error { return io.EOF },
		"panic: boom":      func(context.Context, *weft.Comm) error { panic("boom") },
		"goroutine exited": func(context.Context, *weft.Comm) error { runtime.Goexit(); return nil },
		"function is nil":  nil,
	} {
		peer := withStream(t, func(c *weft.Comm, s *weft.Stream, _ func()) {
			result, later := s.Go(f), s.Go(mustNotRun(t))
			first := <-result
			expect.Error(t, first, nil, words)
			expect.Error(t, <-later, first, "not run")
			expect.Error(t, s.Wait(), first)
			expect.Error(t, s.Close(), first)
			expect.NoError(t, c.Err())
		})
		expect.Error(t, peer, weft.ErrPeerLost, "rank 0", words)
	}
}

func TestAStreamEndsWithItsContextOrItsParent(t *testing.T) {
	for _, sentinel := range []error{context.Canceled, os.ErrClosed} {
		for _, running := range []bool{false, true} {
			peer := withStream(t, func(c *weft.Comm, s *weft.Stream, end func()) {
				if errors.Is(sentinel, os.ErrClosed) {
					end = func() { _ = c.Close() }
				}
				if !running {
					end()
					return
				}
				s.Go(func(ctx context.Context, c *weft.Comm) error {
					go end()
					return c.Barrier(ctx)
				})
				expect.Error(t, <-s.Go(mustNotRun(t)), sentinel)
			})
			expect.Error(t, peer, weft.ErrPeerLost, "rank 0")
		}
	}
}

func TestRunOutlastsItsStreams(t *testing.T) {
	var returned bool
	var later <-chan error
	err := weft.Run(t.Context(), 1, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		s, err := c.NewStream(context.WithoutCancel(ctx))
		started := make(chan struct{})
		s.Go(func(ctx context.Context, _ *weft.Comm) error {
			close(started)
			<-ctx.Done()
			runtime.Gosched()
			returned = true
			return nil
		})
		later = s.Go(mustNotRun(t))
		<-started
		return err
	})
	expect.Error(t, err, os.ErrClosed, "nobody received", "not run")
	if !returned {
		t.Error("Run returned while a stream's function was running")
	}
	expect.Error(t, <-later, os.ErrClosed)
}

func TestRunReportsAStreamsFailureUnlessItWasReceived(t *testing.T) {
	type ending func(s *weft.Stream, result <-chan error, cancel func())
	fails := func(context.Context, *weft.Comm) error { return io.EOF }
	panics := func(context.Context, *weft.Comm) error { panic("boom") }
	waits := func(ctx context.Context, _ *weft.Comm) error { <-ctx.Done(); return ctx.Err() }
	closes := func(s *weft.Stream, _ <-chan error, _ func()) { _ = s.Close() }
	cancels := func(s *weft.Stream, _ <-chan error, cancel func()) { cancel(); _ = s.Close() }
	for name, test := range map[string]struct {
		f    ranktest.Body
		end  ending
		want string
	}{
		"error, closed":        {fails, closes, "EOF"},
		"panic, closed":        {panics, closes, "panic: boom"},
		"panic, cancelled":     {panics, cancels, "panic: boom"},
		"panic with Canceled":  {func(context.Context, *weft.Comm) error { panic(context.Canceled) }, cancels, "panic: context canceled"},
		"a closed file":        {func(context.Context, *weft.Comm) error { return os.ErrClosed }, cancels, "file already closed"},
		"error, left open":     {fails, func(*weft.Stream, <-chan error, func()) {}, "EOF"},
		"unfinished":           {waits, func(*weft.Stream, <-chan error, func()) {}, "canceled"},
		"cancelled":            {waits, cancels, ""},
		"waited for":           {panics, func(s *weft.Stream, _ <-chan error, _ func()) { _ = s.Wait() }, ""},
		"read":                 {fails, func(_ *weft.Stream, result <-chan error, _ func()) { <-result }, ""},
		"read from later work": {fails, func(s *weft.Stream, _ <-chan error, _ func()) { <-s.Go(streamBarrier) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := weft.Run(t.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
				ctx, cancel := context.WithCancel(ctx)
				t.Cleanup(cancel)
				s, err := c.NewStream(ctx)
				if err == nil && c.Rank() == 1 {
					started := make(chan struct{})
					result := s.Go(func(ctx context.Context, c *weft.Comm) error { close(started); return test.f(ctx, c) })
					<-started
					test.end(s, result, cancel)
				}
				return err
			})
			if test.want == "" {
				expect.NoError(t, err)
			} else {
				expect.Error(t, err, nil, "rank 1", "nobody received", test.want)
			}
		})
	}
}

func TestRunReportsWorkThatItsOwnContextCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	expect.Error(t, weft.Run(ctx, 1, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		s, err := c.NewStream(ctx)
		if err != nil {
			return err
		}
		defer s.Close()
		cancel()
		s.Go(mustNotRun(t))
		return nil
	}), context.Canceled, "nobody received")
}

func TestBadStreamsAreErrors(t *testing.T) {
	_, err := (*weft.Comm)(nil).NewStream(t.Context())
	expect.Error(t, err, nil, "not made by")
	for _, s := range []*weft.Stream{nil, {}} {
		expect.Error(t, <-s.Go(streamBarrier), nil, "not made by")
		expect.Error(t, s.Wait(), nil, "not made by")
		expect.NoError(t, s.Close())
	}
}
