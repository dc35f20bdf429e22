package weft_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/testutil/ctxtest"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// These test calls whose plans are cached, and calls that are forced to an algorithm.

func engineOf(c *weft.Comm) *engine.Comm { return (*engine.Comm)(c) }

type (
	pairOfInts   struct{ A, B int32 }
	pairOfFloats struct{ A, B float32 }
)

func swap[T any](ctx context.Context, c *weft.Comm, n int) error {
	return weft.SendRecv(ctx, c, make([]T, n), make([]T, n), 1-c.Rank(), 1-c.Rank())
}

// afterGoodCalls has two ranks make a call until it is cached and they are in step, and then rank 0 another in its place.
func afterGoodCalls(t *testing.T, setup ranktest.Setup, good, bad ranktest.Body) []error {
	return setup.Errors(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		for range 3 {
			if err := good(ctx, c); err != nil {
				return errors.New("a good call failed")
			}
		}
		if c.Rank() == 0 {
			return bad(ctx, c)
		}
		return good(ctx, c)
	})
}

func TestACachedCallIsStillChecked(t *testing.T) {
	sum := func(ctx context.Context, c *weft.Comm, dstAt int) error {
		s := make([]int32, 8)
		return weft.AllReduce(ctx, c, s[:4], s[dstAt:][:4], weft.Add)
	}
	good := func(ctx context.Context, c *weft.Comm) error { return sum(ctx, c, 4) }
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for words, bad := range map[string]ranktest.Body{
			"src and dst overlap": func(ctx context.Context, c *weft.Comm) error { return sum(ctx, c, 3) },
			"the context is nil":  func(_ context.Context, c *weft.Comm) error { return good(nil, c) }, //nolint:staticcheck // on purpose
			"context canceled": func(ctx context.Context, c *weft.Comm) error {
				ctx, cancel := context.WithCancel(ctx)
				cancel()
				return good(ctx, c)
			},
			"the call panicked": func(ctx context.Context, c *weft.Comm) (err error) {
				defer func() { _, err = recover(), c.Err() }()
				return good(ctxtest.OnPoll(ctx, func() { panic("in Err") }), c)
			},
		} {
			errs := afterGoodCalls(t, setup, good, bad)
			expect.Error(t, errs[0], nil, words)
			expect.Error(t, errs[1], weft.ErrPeerLost, words)
		}
	})
}

func TestCachedCallsOfTwoLayoutsMismatch(t *testing.T) {
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for _, n := range []int{4, 20, 1000} {
			floats := func(ctx context.Context, c *weft.Comm) error { return swap[pairOfFloats](ctx, c, n) }
			both := func(ctx context.Context, c *weft.Comm) error {
				if err := swap[pairOfInts](ctx, c, n); err != nil {
					return err
				}
				return floats(ctx, c)
			}
			for _, err := range afterGoodCalls(t, setup, both, floats) {
				expect.Error(t, err, weft.ErrMismatch, "struct{int32; int32}", "struct{float32; float32}")
			}
		}
	})
}

func TestLentBuffersAreNotWrittenByAnotherCall(t *testing.T) {
	for _, other := range []ranktest.Body{
		func(ctx context.Context, c *weft.Comm) error { return swap[pairOfInts](ctx, c, 30) },
		func(ctx context.Context, c *weft.Comm) error { return swap[pairOfFloats](ctx, c, 20) },
	} {
		lender, memory := make(chan *weft.Comm, 1), slices.Repeat([]pairOfInts{{1, 1}}, 40)
		errs := ranktest.Goroutines.Errors(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			if engineOf(c).Force(plan.DirectLend); c.Rank() == 0 {
				lender <- c
				return weft.SendRecv(ctx, c, make([]pairOfInts, 20), memory[:20], 1, 1)
			}
			if err := ranktest.UntilWaited(<-lender, 0); err != nil {
				return err
			}
			return other(ctx, c)
		})
		expect.Error(t, errs[0], weft.ErrMismatch)
		expect.Error(t, errs[1], weft.ErrMismatch)
		if slices.Contains(memory, pairOfInts{}) {
			t.Errorf("the lender's memory is now %v", memory)
		}
	}
}

func TestBounceBuffersChangeHands(t *testing.T) {
	const n = 100
	expect.NoError(t, ranktest.Joined.Run(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		var ran []plan.Algorithm
		send := func(root int) error {
			defer func() { ran = append(ran, engineOf(c).Algorithm()) }()
			return weft.Broadcast(ctx, c, make([]int32, n), root)
		}
		// Neither has room, so the blocks that were sent at once are dropped. Their buffers are not.
		dropped := failure(weft.AllGatherV(ctx, c, make([]int32, n), make([]int32, n), nil))
		if err := errors.Join(dropped, send(0), send(0), send(1), send(1), send(1)); err != nil {
			return err
		}
		if want := []plan.Algorithm{plan.Bounce, plan.Ring, plan.Bounce, plan.Bounce, plan.Ring}; !slices.Equal(ran, want) {
			return fmt.Errorf("ran %v, want %v", ran, want)
		}
		return nil
	}))
}

func TestChunksBounceOnceBothRanksHoldABuffer(t *testing.T) {
	const chunk = 64 // int32s, in the tiny setup
	expect.NoError(t, ranktest.Setup{Joined: true, Tiny: true}.Run(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		engineOf(c).Force(plan.Bounce)
		if err := weft.Broadcast(ctx, c, make([]int32, chunk), 0); err != nil { // rank 1 now holds both
			return err
		}
		engineOf(c).Force(plan.BounceChunks)
		for call, n := range []int{3 * chunk, 3 * chunk, 4 * chunk, 4*chunk + 1, 5*chunk + 1, chunk} {
			data, want := make([]int32, n), make([]int32, n)
			for i := range n {
				data[i], want[i] = int32(2*(i+call)+c.Rank()), int32(2*(i+call)+1-c.Rank())
			}
			if err := weft.SendRecv(ctx, c, data, data, 1-c.Rank(), 1-c.Rank()); err != nil {
				return err
			}
			if ran := engineOf(c).Algorithm(); !slices.Equal(data, want) || (ran == plan.BounceChunks) != (call > 0) {
				return fmt.Errorf("call %d ran as %v and gave %v", call, ran, data)
			}
		}
		return nil
	}))
}

func TestStridedExchangeByEachAlgorithm(t *testing.T) {
	for _, algorithm := range []plan.Algorithm{plan.Ring, plan.Packed} {
		expect.NoError(t, ranktest.Setup{Tiny: true}.Run(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			const n = 300
			src, dst, want := make([]int32, 2*n), make([]int32, 3*n), make([]int32, 3*n)
			for i := range n {
				src[2*i], want[3*i] = int32(i+c.Rank()), int32(2*i+1)
			}
			every := func(s []int32, step int) plan.Buffer {
				b := plan.Buffer{Ptr: plan.Slice(s).Ptr, Len: n, Strides: &plan.Strides{Axes: 1}}
				b.Strides.Shape[0], b.Strides.Step[0] = n, step
				return b
			}
			engineOf(c).Force(algorithm)
			err := engineOf(c).Do(ctx, &plan.Call{
				Kind: plan.SendRecvReduce, Type: kernel.Int32, To: 1 - c.Rank(), From: 1 - c.Rank(), Src: every(src, 2), Dst: every(dst, 3),
			})
			if ran := engineOf(c).Algorithm(); err == nil && (ran != algorithm || !slices.Equal(dst, want)) {
				return fmt.Errorf("forced to %v, it ran as %v and gave %v", algorithm, ran, dst)
			}
			return err
		}))
	}
}
