package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/reduce"
)

// The cases here are the ways in which the uneven calls, and types other than the plain numbers, must fail.

func allGatherV[T any](n int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		_, err := weft.AllGatherV(ctx, c, make([]T, n), nil, nil)
		return err
	}
}

func allGather[T any](n int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return weft.AllGather(ctx, c, make([]T, n), make([]T, n*c.Size()))
	}
}

func allToAllV(count, n int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		_, err := weft.AllToAllV(ctx, c, make([]int64, n*c.Size()), slices.Repeat([]int{count}, c.Size()), nil, nil)
		return err
	}
}

func broadcastV(root int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		_, err := weft.BroadcastV[int64](ctx, c, nil, root)
		return err
	}
}

func reduceScatterV(each, own int, op weft.Op) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return weft.ReduceScatterV(ctx, c, make([]float32, each*c.Size()), make([]float32, own), op)
	}
}

func scatter(n int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return weft.Scatter(ctx, c, make([]float32, n*c.Size()), make([]float32, n), 0)
	}
}

func gather(root int) call {
	return func(ctx context.Context, c *weft.Comm) error { return weft.Gather[float32](ctx, c, nil, nil, root) }
}

func sum[T weft.Number](n int, op weft.Op) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return weft.AllReduce(ctx, c, make([]T, n), make([]T, n), op)
	}
}

func swap[T any](n int) call {
	return ends(func(ctx context.Context, c *weft.Comm, peer int) error {
		return weft.SendRecv(ctx, c, make([]T, n), make([]T, n), peer, peer)
	})
}

// rejects has the last rank make a call that it must refuse, while the rest wait in another.
func rejects(name string, wait, bad call, shown ...string) Case {
	return lost("passes-"+name, wait, func(ctx context.Context, c *weft.Comm) error { return failsWith(c, bad(ctx, c), nil, shown...) })
}

type (
	idFirst struct {
		ID    int32
		Score float32
	}
	scoreFirst struct {
		Score float32
		ID    int32
	}
)

func refusalCases() []Case {
	return []Case{
		mismatch("scatter-length", scatter(4), scatter(5), "Scatter(4 ", "Scatter(5 "),
		mismatch("gather-root", gather(0), gather(1), "root 0", "root 1"),
		// The even call is just what carries the uneven one's counts.
		mismatch("uneven-against-even", allGatherV[int64](2), allGather[int64](2), "AllGatherV(int64)", "AllGather(2 int64)"),
		pairwise(mismatch("uneven-against-even", allGatherV[int64](2), allGather[int64](2), "AllGatherV(int64)", "AllGather(2 int64)")),
		mismatch("uneven-call", allGatherV[int64](1), allToAllV(1, 1), "AllGatherV", "AllToAllV"),
		mismatch("uneven-type", allGatherV[float32](0), allGatherV[idFirst](0), "(float32)", "(struct{int32; float32}"),
		mismatch("uneven-root", broadcastV(0), broadcastV(1), "root 0", "root 1"),
		mismatch("uneven-operation", reduceScatterV(3, 3, weft.Add), reduceScatterV(3, 3, weft.Max), "add", "max"),
		mismatch("uneven-sum", reduceScatterV(3, 3, weft.Add), reduceScatterV(3, 2, weft.Add), "add up to"),
		mismatch("layout", allGather[idFirst](3), allGather[scoreFirst](3), "(3 struct{int32; float32}", "(3 struct{float32; int32}"),
		mismatch("complex", sum[complex64](4, weft.Add), sum[float32](8, weft.Add), "(4 complex64", "(8 float32"),
		pairwise(mismatch("bool", allGather[bool](3), allGather[uint8](3), "(3 bool", "(3 uint8")),
		mismatch("length-of-no-bytes", allGather[struct{}](3), allGather[struct{}](4), "(3 struct{}", "(4 struct{}"),
		betweenEnds(mismatch("exchange-layout", swap[[2]int32](3), swap[idFirst](3), "(3 [2]int32", "(3 struct{")),
		betweenEnds(mismatch("exchange-of-no-bytes", swap[struct{}](3), swap[struct{}](4), "(3 struct{}", "(4 struct{}")),
		rejects("pointers", allGather[idFirst](1), allGather[struct{ Name string }](1), "has pointers (string)"),
		rejects("a-complex-maximum", sum[complex64](4, weft.Add), sum[complex64](4, weft.Max), "complex64 has no max"),
		rejects("bad-counts", allToAllV(1, 1), allToAllV(-1, 1), "negative"),
		{Name: "a-result-is-too-long", Breaks: true, Run: func(ctx context.Context, c *weft.Comm) error {
			return failsWith(c, allGatherV[struct{}](math.MaxInt/2+1)(ctx, c), nil, "too large for memory")
		}},
	}
}

// namesDoNotMatter has the last rank use other names for the same layouts, and then moves elements of no size.
func namesDoNotMatter(ctx context.Context, c *weft.Comm) error {
	type (
		half    reduce.Float16
		renamed struct {
			N rune
			X float32
		}
	)
	mine := []call{sum[int64](2, weft.Max), allGather[idFirst](2), allGatherV[reduce.Float16](2)}
	if c.Rank() == c.Size()-1 {
		mine = []call{sum[time.Duration](2, weft.Max), allGather[renamed](2), allGatherV[half](2)}
	}
	for _, call := range append(mine, allGather[struct{}](3)) {
		if err := call(ctx, c); err != nil {
			return err
		}
	}
	own, allocErr := weft.Alloc[struct{}](c, c.Rank())
	all, err := weft.AllGatherV(ctx, c, own, nil, nil)
	if err := cmp.Or(allocErr, err); err != nil || len(all) != c.Size()*(c.Size()-1)/2 {
		return errors.Join(err, fmt.Errorf("gathered %d elements of no size from %d ranks", len(all), c.Size()))
	}
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	return errors.Join(weft.SendRecv(ctx, c, own, all[:previous], next, previous), weft.Free(c, own))
}
