package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/plan"
)

type call func(ctx context.Context, c *weft.Comm) error

func allReduce[T weft.Element](n int, op weft.Op) call {
	return func(ctx context.Context, c *weft.Comm) error {
		buf := make([]T, n)
		return weft.AllReduce(ctx, c, buf, buf, op)
	}
}

func broadcast(n, root int) call {
	return func(ctx context.Context, c *weft.Comm) error { return weft.Broadcast(ctx, c, make([]float32, n), root) }
}

func reduceTo(n, root int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return weft.Reduce(ctx, c, make([]float32, n), make([]float32, n), root, weft.Add)
	}
}

func barrier(ctx context.Context, c *weft.Comm) error { return c.Barrier(ctx) }

// ends exchanges between the first and last ranks; the others have no part in it.
func ends(exchange func(ctx context.Context, c *weft.Comm, peer int) error) call {
	return func(ctx context.Context, c *weft.Comm) error { return exchange(ctx, c, c.Size()-1-c.Rank()) }
}

func swapReduce(n int, op weft.Op) call {
	return ends(func(ctx context.Context, c *weft.Comm, peer int) error {
		return weft.SendRecvReduce(ctx, c, make([]float32, n), make([]float32, n), peer, peer, op)
	})
}

func (config Config) failureCases() []Case {
	usual := allReduce[float32](1000, weft.Add)
	return append([]Case{
		mismatch("length", allReduce[float32](100*2560, weft.Add), allReduce[float32](200*2560, weft.Add), "256000", "512000"),
		mismatch("empty", usual, allReduce[float32](0, weft.Add), "(1000 ", "(0 "),
		mismatch("operation", usual, allReduce[float32](1000, weft.Max), "add", "max"),
		mismatch("type", usual, allReduce[int32](1000, weft.Add), "float32", "int32"),
		mismatch("empty-type", allReduce[float32](0, weft.Add), allReduce[int32](0, weft.Add), "float32", "int32"),
		mismatch("call", usual, barrier, "AllReduce", "Barrier"),
		mismatch("broadcast-root", broadcast(4, 0), broadcast(4, 1), "root 0", "root 1"),
		mismatch("broadcast-length", broadcast(4, 0), broadcast(5, 0), "(4 ", "(5 "),
		mismatch("reduce-length", reduceTo(4, 0), reduceTo(5, 0), "(4 ", "(5 "),
		pairwise(mismatch("length", usual, allReduce[float32](999, weft.Add), "(1000 ", "(999 ")),
		pairwise(mismatch("empty-type", allReduce[float32](0, weft.Add), allReduce[int32](0, weft.Add), "float32", "int32")),
		pairwise(mismatch("call", usual, barrier, "AllReduce", "Barrier")),
		pairwise(mismatch("broadcast-root", broadcast(4, 0), broadcast(4, 1), "root 0", "root 1")),
		mismatch("split", usual, func(ctx context.Context, c *weft.Comm) error {
			_, err := c.Split(ctx, 0, 0)
			return err
		}, "AllReduce", "Split"),
		mismatch("exchange-against-collective", barrier, swapReduce(4, weft.Add), "SendRecvReduce"),
		betweenEnds(mismatch("exchange-length", swapReduce(4, weft.Add), swapReduce(4000, weft.Add), "(4 ", "(4000 ")),
		betweenEnds(mismatch("exchange-operation", swapReduce(4, weft.Add), swapReduce(4, weft.Min), "add", "min")),
		betweenEnds(mismatch("one-way-length",
			ends(func(ctx context.Context, c *weft.Comm, peer int) error {
				return weft.SendRecv(ctx, c, make([]int8, 3), nil, peer, weft.NoRank)
			}),
			ends(func(ctx context.Context, c *weft.Comm, peer int) error {
				return weft.SendRecv(ctx, c, nil, make([]int8, 4), weft.NoRank, peer)
			}), "sends 3", "receives 4")),

		lost("closes", usual, func(_ context.Context, c *weft.Comm) error { return c.Close() }),
		pairwise(lost("closes", usual, func(_ context.Context, c *weft.Comm) error { return c.Close() })),
		lost("rejects-its-arguments", usual, func(ctx context.Context, c *weft.Comm) error {
			return failsWith(c, weft.AllReduce(ctx, c, make([]float32, 1000), make([]float32, 999), weft.Add), nil, "999")
		}),
		lost("averages-integers", usual, func(ctx context.Context, c *weft.Comm) error {
			return failsWith(c, allReduce[int32](1000, weft.Avg)(ctx, c), nil, "avg needs floating-point elements, not int32")
		}),
		lost("xors-floats", usual, func(ctx context.Context, c *weft.Comm) error {
			return failsWith(c, allReduce[float32](1000, weft.Xor)(ctx, c), nil, "xor needs integer elements, not float32")
		}),
		mismatch("average-against-sum", usual, allReduce[float32](1000, weft.Avg), "add", "avg"),
		{Name: "a-stream-fails", Breaks: true, Run: streamFails},
		{Name: "a-rank-closes-during-a-call", Breaks: true, Run: closeDuringACall},
		lost("is-cancelled", barrier, func(ctx context.Context, c *weft.Comm) error {
			ctx, cancel := context.WithCancel(ctx)
			cancel()
			return failsWith(c, c.Barrier(ctx), context.Canceled)
		}),
		betweenEnds(lost("closes-before-an-exchange", swapReduce(1000, weft.Add),
			func(_ context.Context, c *weft.Comm) error { return c.Close() })),
	}, config.panicCases()...)
}

// mismatch has the last rank make another call than the rest.
func mismatch(name string, usual, odd call, shown ...string) Case {
	return Case{Name: "mismatch-" + name, Breaks: true, Run: func(ctx context.Context, c *weft.Comm) error {
		mine := usual
		if c.Rank() == c.Size()-1 {
			mine = odd
		}
		if err := failsWith(c, mine(ctx, c), weft.ErrMismatch, shown...); err != nil {
			return err
		}
		if blame, ok := errors.AsType[*weft.RankError](c.Err()); !ok || !errors.Is(blame.Err, weft.ErrMismatch) || !slices.Contains(blame.Ranks, c.Size()-1) {
			return fmt.Errorf("the last rank is not in the RankError of: %w", c.Err())
		}
		return failsWith(c, c.Barrier(ctx), weft.ErrMismatch, shown...)
	}}
}

// lost has the last rank do something else than the call that the rest wait in.
func lost(name string, wait, instead call) Case {
	return Case{Name: "a-rank-" + name, Breaks: true, Run: func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == c.Size()-1 {
			return instead(ctx, c)
		}
		last := []int{c.Size() - 1}
		err := wait(ctx, c)
		return errors.Join(failsWith(c, err, weft.ErrPeerLost, fmt.Sprint("rank ", last[0])),
			blames(err, weft.ErrPeerLost, last, nil), blames(c.Barrier(ctx), weft.ErrPeerLost, last, nil))
	}}
}

// streamFails sums on a stream and on its Comm at once, and then has the last rank's function panic.
func streamFails(ctx context.Context, c *weft.Comm) error {
	s, err := c.NewStream(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	last, sums := c.Size()-1, []int{1, 1}
	for range 2 {
		s.Go(func(ctx context.Context, c *weft.Comm) error {
			return weft.AllReduce(ctx, c, sums[:1], sums[:1], weft.Add)
		})
	}
	if err := errors.Join(weft.AllReduce(ctx, c, sums[1:], sums[1:], weft.Add), s.Wait(), c.Barrier(ctx)); err != nil {
		return err
	}
	if sums[0] != c.Size()*c.Size() || sums[1] != c.Size() {
		return fmt.Errorf("the sums are %v", sums)
	}
	s.Go(func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == last {
			panic("boom")
		}
		return c.Barrier(ctx)
	})
	later := <-s.Go(func(context.Context, *weft.Comm) error { return nil })
	if first := s.Wait(); !strings.Contains(fmt.Sprint(first), "panic: boom") || !errors.Is(later, first) {
		return fmt.Errorf("the stream gave %s, and a later function %s", fmt.Sprint(first), fmt.Sprint(later))
	}
	if c.Rank() != last {
		err = blames(later, weft.ErrPeerLost, []int{last}, nil)
	}
	return errors.Join(err, c.Barrier(ctx))
}

// closeDuringACall has the last rank make two calls at once, and then end the first with Close. The rest wait elsewhere meanwhile.
func closeDuringACall(ctx context.Context, c *weft.Comm) error {
	elsewhere, err := c.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	defer elsewhere.Close()
	if err := elsewhere.Barrier(ctx); err != nil { // so that no rank is still in Split when c breaks
		return err
	}
	if last := c.Size() - 1; c.Rank() != last {
		return errors.Join(elsewhere.Barrier(ctx), failsWith(c, c.Barrier(ctx), weft.ErrPeerLost, fmt.Sprint("rank ", last)))
	}
	results := make(chan error, 2)
	for range 2 {
		go func() { results <- c.Barrier(ctx) }()
	}
	if second := <-results; !strings.Contains(fmt.Sprint(second), "one at a time") || c.Err() != nil {
		return fmt.Errorf("the second call gave %s, and left Err %s", fmt.Sprint(second), fmt.Sprint(c.Err()))
	}
	var closers sync.WaitGroup
	for range 3 {
		closers.Go(func() { _ = c.Close() })
	}
	closers.Wait()
	return errors.Join(failsWith(c, <-results, os.ErrClosed), elsewhere.Barrier(ctx))
}

// pairwise has a case's collectives built from exchanges, as is any that a transport does not specialise.
func pairwise(test Case) Case { return forcedTo(plan.Pairwise, test) }

func forcedTo(a plan.Algorithm, test Case) Case {
	return Case{Name: a.String() + "-" + test.Name, Breaks: test.Breaks, Run: func(ctx context.Context, c *weft.Comm) error {
		(*engine.Comm)(c).Force(a)
		defer (*engine.Comm)(c).Force(plan.None)
		return test.Run(ctx, c)
	}}
}

func betweenEnds(test Case) Case {
	run := test.Run
	test.Run = func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() != 0 && c.Rank() != c.Size()-1 {
			return nil
		}
		return run(ctx, c)
	}
	return test
}

// failsWith checks that a call failed, matching a sentinel if one is given, and broke its Comm.
func failsWith(c *weft.Comm, err, sentinel error, shown ...string) error {
	for _, got := range []error{err, c.Err()} {
		if got == nil || sentinel != nil && !errors.Is(got, sentinel) {
			return fmt.Errorf("rank %d: want an error matching %q; the call gave %s, and Err %s",
				c.Rank(), fmt.Sprint(sentinel), fmt.Sprint(err), fmt.Sprint(c.Err()))
		}
		for _, words := range shown {
			if !strings.Contains(got.Error(), words) {
				return fmt.Errorf("rank %d: the error %q does not show %q", c.Rank(), got.Error(), words)
			}
		}
	}
	return nil
}
