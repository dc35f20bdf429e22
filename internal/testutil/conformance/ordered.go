package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// The cases here are of the calls that take their operands in rank order on every transport: the folds and the scans.

var orderedCalls = calls.Where(func(c *calls.Call) bool { return c.Group == "ordered" })

// ordered checks them on inputs whose order shows, and then along a chain of the ranks shuffled.
func (config Config) ordered(ctx context.Context, c *weft.Comm) error {
	shuffled, err := c.Split(ctx, 0, c.Rank()%2*c.Size()-c.Rank())
	if err != nil {
		return err
	}
	defer shuffled.Close()
	config.Rounds, config.MaxLen, config.RankOrder = config.Rounds/12+len(orderedCalls), config.MaxLen/4, true
	check := func(r *round) error { return r.collectiveOf(orderedCalls) }
	(*engine.Comm)(shuffled).Force(plan.Chain)
	return cmp.Or(config.eachRound(ctx, c, check), config.eachRound(ctx, shuffled, check))
}

// foldsOfAnySize has elements of no size, of odd sizes, and in small groups longer than a piece and than a chunk.
func foldsOfAnySize(ctx context.Context, c *weft.Comm) error {
	return cmp.Or(
		foldsWhole[struct{}](ctx, c, 3), foldsWhole[[7]byte](ctx, c, 0), foldsWhole[[7]byte](ctx, c, 700), foldsWhole[[13]uint64](ctx, c, 50),
		foldsWhole[[20001]byte](ctx, c, max(6-c.Size(), 0)), foldsWhole[[140001]byte](ctx, c, max(4-c.Size(), 0)))
}

// foldsWhole has every fold sign its work, so that ranks get other bytes if two of them fold the same element.
func foldsWhole[T any](ctx context.Context, c *weft.Comm, n int) error {
	size := len(calls.As[byte](make([]T, 1)))
	input := func(rank int) []T {
		data := make([]T, n)
		calls.AnyBits.Fill(calls.As[byte](data), 0, uint64(rank))
		return data
	}
	sign := func(s []T, mark byte) {
		for at, data := 0, calls.As[byte](s); at < len(data); at += size {
			data[at] = mark
		}
	}
	fold := func(acc, next []T) {
		if len(acc) == 0 || len(next) != len(acc) || cap(acc) != len(acc) || cap(next) != len(next) {
			panic(fmt.Sprintf("acc has %d of %d elements, and next %d of %d", len(acc), cap(acc), len(next), cap(next)))
		}
		calls.Compose(acc, next)
		sign(acc, byte(c.Rank()))
	}
	got, want := input(c.Rank()), input(0)
	if err := weft.AllReduceFunc(ctx, c, got, got, fold); err != nil {
		return err
	}
	first := slices.Clone(got)
	if err := weft.Broadcast(ctx, c, first, 0); err != nil {
		return err
	}
	if c.Rank() > 0 {
		return compare(fmt.Sprintf("%T beside rank 0's, as bytes,", got), kernel.Uint8, calls.As[byte](got), calls.As[byte](first))
	}
	for rank := 1; rank < c.Size(); rank++ {
		calls.Compose(want, input(rank))
	}
	sign(got, 0)
	sign(want, 0)
	return compare(fmt.Sprintf("AllReduceFunc of %T, as bytes,", got), kernel.Uint8, calls.As[byte](got), calls.As[byte](want))
}

// chained has a case's ordered calls built from exchanges.
func chained(test Case) Case { return forcedTo(plan.Chain, test) }

func foldAll(n int, fold func(acc, next []int32)) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return weft.AllReduceFunc(ctx, c, make([]int32, n), make([]int32, n), fold)
	}
}

func foldTo(n, root int, fold func(acc, next []int32)) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return weft.ReduceFunc(ctx, c, make([]int32, n), make([]int32, n), root, fold)
	}
}

func scanBy(scan func(context.Context, *weft.Comm, []float32, []float32, weft.Op) error, n int, op weft.Op) call {
	return func(ctx context.Context, c *weft.Comm) error {
		return scan(ctx, c, make([]float32, n), make([]float32, n), op)
	}
}

func orderedFailureCases() []Case {
	fold, scan := calls.Compose[int32], scanBy(weft.Scan, 4, weft.Add)
	return []Case{
		mismatch("fold-against-operation", foldAll(4, fold), allReduce[int32](4, weft.Add), "AllReduceFunc(4 int32)", "AllReduce(4 int32, add)"),
		mismatch("fold-root", foldTo(4, 0, fold), foldTo(4, 1, fold), "root 0", "root 1"),
		mismatch("fold-of-a-long-element", foldAll(1, fold), func(ctx context.Context, c *weft.Comm) error {
			return weft.AllReduceFunc(ctx, c, make([][40000]byte, 1), make([][40000]byte, 1), calls.Compose)
		}, "(1 int32)", "(1 [40000]uint8)"),
		mismatch("scan-call", scan, scanBy(weft.ExclusiveScan, 4, weft.Add), " Scan(", "ExclusiveScan("),
		mismatch("scan-length", scan, scanBy(weft.Scan, 0, weft.Add), "(4 ", "(0 "),
		chained(mismatch("scan-operation", scan, scanBy(weft.Scan, 4, weft.Max), "add", "max")),
		rejects("a-nil-fold", foldAll(4, fold), foldAll(4, nil), "the fold is nil"),
		rejects("an-exclusive-average", scan, scanBy(weft.ExclusiveScan, 4, weft.Avg), "avg has no identity"),
		{Name: "a-fold-panics", Breaks: true, Run: foldFails(false)},
		{Name: "a-fold-exits", Breaks: true, Run: foldFails(true)},
		chained(Case{Name: "a-fold-panics", Breaks: true, Run: foldFails(false)}),
	}
}

// errInFold wraps a sentinel, which must not change what peers hear.
var errInFold = fmt.Errorf("no fold today: %w", weft.ErrMismatch)

// foldFails has the last rank's fold panic, or end its goroutine, in a ReduceFunc of which rank 1 only sends, unless it is that rank.
func foldFails(exits bool) call {
	return func(ctx context.Context, c *weft.Comm) error {
		last, shown := c.Size()-1, errInFold.Error()
		if exits {
			shown = "its goroutine exited"
		}
		fold := func(_, _ []int32) {
			if c.Rank() == last && exits {
				runtime.Goexit()
			} else if c.Rank() == last {
				panic(errInFold)
			}
		}
		ended := make(chan error)
		go func() {
			var err error
			defer func() { ended <- err }()
			err = foldTo(1<<16, 0, fold)(ctx, c) // too long for one rank to do it all
		}()
		err, named := <-ended, fmt.Sprint("the fold on rank ", last)
		switch {
		case c.Rank() != last:
			return errors.Join(failsWith(c, err, weft.ErrPeerLost, named, shown), blames(err, weft.ErrPeerLost, []int{last}, nil))
		case exits:
			return failsWith(c, c.Barrier(ctx), nil, named, shown)
		}
		return failsWith(c, err, errInFold, named, shown)
	}
}

// slowFold has rank 2's fold take twice the timeout in all, within one segment of a chain.
func slowFold(ctx context.Context, c *weft.Comm) error {
	const timeout, pauses = 2 * stallFor, 8
	folds := 0
	fold := func(_, _ []int32) {
		if folds++; c.Rank() == 2 && folds <= pauses {
			time.Sleep(2 * timeout / pauses)
		}
	}
	if err := c.Barrier(ctx); err != nil {
		return err
	}
	c.SetTimeout(timeout)
	if err := foldAll(1<<19, fold)(ctx, c); err != nil || c.Rank() != 2 || folds >= pauses {
		return err
	}
	return fmt.Errorf("the fold ran only %d times, which tests nothing", folds)
}

// StuckFold has rank 2's fold return only once its peers have timed out, and returned.
func StuckFold(ctx context.Context, c *weft.Comm) error {
	elsewhere, err := c.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	defer elsewhere.Close()
	meet := sync.OnceValue(func() error { return elsewhere.Barrier(ctx) })
	folds := 0
	stuck := foldAll(1<<18, func(_, _ []int32) {
		if c.Rank() == 2 {
			folds++
			<-c.Done()
			_ = meet() // it gives the same again below
		}
	})
	if err = errors.Join(limit{run: firstRankTimesOut}.stall(ctx, c, stuck, []int{2}, "timed out"), meet()); folds > 1 {
		return errors.Join(err, fmt.Errorf("the fold ran %d more times after the call had failed", folds-1))
	}
	return err
}
