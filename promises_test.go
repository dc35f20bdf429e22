package weft_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// errorsOf runs a body and returns each rank's own error; none of them cancels the others.
func (p place) errorsOf(t *testing.T, size int, opts weft.Options, rank body) []error {
	t.Helper()
	errs := make([]error, size)
	expect.NoError(t, p.run(t, size, opts, func(ctx context.Context, c *weft.Comm) error {
		errs[c.Rank()] = rank(ctx, c)
		return nil
	}))
	return errs
}

func TestBadArgumentsAreNamedAndLeaveDstAlone(t *testing.T) {
	type call func(ctx context.Context, c *weft.Comm, s []int32) error
	for words, bad := range map[string]call{
		"src has 2 elements and dst has 3": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.SendRecvReduce(ctx, c, s[:2], s[2:5], 1, 1, weft.Add)
		},
		"unknown operation 9": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.AllReduce(ctx, c, s, s, 9)
		},
		"overlap: they": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.AllReduce(ctx, c, s[:4], s[3:7], weft.Add)
		},
		"overlap: they may": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.SendRecv(ctx, c, s[:4], s[:5], 1, 1)
		},
		"this rank's block": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.AllGather(ctx, c, s[4:], s)
		},
		"block of the long one": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.ReduceScatter(ctx, c, s, s[4:], weft.Add)
		},
		"want 2 ranks times the 3 of src": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.AllGather(ctx, c, make([]int32, 3), s)
		},
		"want 2 ranks times the 8 of dst": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.ReduceScatter(ctx, c, make([]int32, 8), s, weft.Max)
		},
		"7 elements do not divide among 2": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.AllToAll(ctx, c, s[:7], s[:7])
		},
		"root -1": func(ctx context.Context, c *weft.Comm, s []int32) error { return weft.Broadcast(ctx, c, s, -1) },
		"send to rank 2": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.SendRecv(ctx, c, s, s, 2, 1)
		},
		"receive from rank -2": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.SendRecv(ctx, c, s, s, 1, -2)
		},
		"itself on one side": func(ctx context.Context, c *weft.Comm, s []int32) error {
			return weft.SendRecv(ctx, c, s, s, 0, 1)
		},
		"context is nil": func(_ context.Context, c *weft.Comm, _ []int32) error {
			return c.Barrier(nil) //nolint:staticcheck // the mistake under test
		},
	} {
		s := []int32{1, 2, 3, 4, 5, 6, 7, 8}
		errs := places[0].errorsOf(t, 2, watchdog, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() == 1 {
				return c.Barrier(ctx)
			}
			return bad(ctx, c, s)
		})
		expect.Error(t, errs[0], nil, words)
		expect.Error(t, errs[1], weft.ErrPeerLost, "rank 0", words)
		if !slices.Equal(s, []int32{1, 2, 3, 4, 5, 6, 7, 8}) {
			t.Errorf("%s: the slice became %v", words, s)
		}
	}
}

func TestEveryOperationIsExported(t *testing.T) {
	if got, want := fmt.Sprintf("%v", []weft.Op{weft.Add, weft.Max, weft.Min, weft.Avg, weft.Prod}), fmt.Sprintf("%v", kernel.Ops()); got != want {
		t.Errorf("package weft has %s of %s", got, want)
	}
}

func TestBadGroupsAndCommsAreErrors(t *testing.T) {
	nothing := func(context.Context, *weft.Comm) error { return nil }
	expect.Error(t, weft.Run(t.Context(), 0, watchdog, nothing), nil, "not 0")
	expect.Error(t, weft.Run(t.Context(), 2049, watchdog, nothing), nil, "2048")
	expect.Error(t, weft.Run(t.Context(), 1, watchdog, nil), nil, "body")
	for _, c := range []*weft.Comm{nil, {}} {
		expect.Error(t, c.Barrier(t.Context()), nil, "not made by")
		_, err := weft.Alloc[int](c, 1)
		expect.Error(t, err, nil, "not made by")
		expect.NoError(t, c.Close())
	}
	needLinux(t)
	for words, p := range map[string]part{"empty": {Size: 1}, "not 65": {Name: "x", Size: 65}, "rank 2 is not": {Name: "x", Rank: 2, Size: 2}} {
		expect.Error(t, p.joined(t.Context(), nothing), nil, words)
	}
}

func TestRunReportsTheFirstCause(t *testing.T) {
	for name, test := range map[string]struct {
		end      func() error
		sentinel error
		words    string
	}{
		"error":  {func() error { return io.ErrNoProgress }, io.ErrNoProgress, "rank 2: "},
		"panic":  {func() error { panic("boom") }, nil, "rank 2: panic: boom"},
		"goexit": {func() error { runtime.Goexit(); return nil }, nil, "rank 2: its goroutine exited"},
		"return": {func() error { return nil }, weft.ErrPeerLost, "rank 2 has returned"},
	} {
		t.Run(name, func(t *testing.T) {
			errs := make([]error, 2)
			err := weft.Run(t.Context(), 3, watchdog, func(ctx context.Context, c *weft.Comm) error {
				// Waiting in a child shows that the rank's end reaches every group it is in.
				child, err := c.Split(ctx, 0, 0)
				if c.Rank() == 2 {
					return test.end()
				}
				if err == nil {
					err = child.Barrier(ctx)
				}
				errs[c.Rank()] = err
				return err
			})
			expect.Error(t, err, test.sentinel, test.words)
			expect.Error(t, errs[0], weft.ErrPeerLost, "rank 2")
			expect.Error(t, errs[1], weft.ErrPeerLost, "rank 2")
		})
	}
}

func TestCallsThatCanNeverMatchAreMismatches(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		for name, rank := range map[string]body{
			"both send": func(ctx context.Context, c *weft.Comm) error {
				return weft.SendRecv(ctx, c, make([]int, 100), nil, (c.Rank()+1)%2, weft.NoRank)
			},
			"both receive": func(ctx context.Context, c *weft.Comm) error {
				return weft.SendRecv(ctx, c, nil, make([]int, 100), weft.NoRank, (c.Rank()+1)%2)
			},
		} {
			for size := 2; size <= 3; size++ {
				for _, err := range p.errorsOf(t, size, watchdog, rank) {
					if !errors.Is(err, weft.ErrMismatch) {
						t.Errorf("%s, %d ranks: %v", name, size, err)
					}
				}
			}
		}
	})
}

func TestTimeoutNamesTheLateRank(t *testing.T) {
	gaveUp := make(chan struct{}, 3)
	errs := places[0].errorsOf(t, 4, weft.Options{Timeout: 200 * time.Millisecond}, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == 2 {
			<-gaveUp
		}
		defer func() { gaveUp <- struct{}{} }()
		return c.Barrier(ctx)
	})
	for _, err := range errs {
		expect.Error(t, err, context.DeadlineExceeded, "rank 2")
	}
}

// The race detector is the judge here: a rank scribbles on its slices the moment its call has failed.
// Without it, a peer that trusted the scribbles would return a wrong sum with a nil error.
func TestCancelledRankOwnsItsSlicesAgain(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		for attempt := range 30 {
			size, n := 2+attempt%2, 300_000
			if p.tiny {
				n = 10_000
			}
			errs := p.errorsOf(t, size, watchdog, func(ctx context.Context, c *weft.Comm) error {
				src, _ := floats(c, n, p.joined)
				dst, err := floats(c, n, p.joined)
				if c.Rank() == attempt%size {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, time.Duration(attempt)*100*time.Microsecond)
					defer cancel()
				}
				for i := range src {
					src[i] = 1
				}
				for err == nil {
					clear(dst)
					err = weft.AllReduce(ctx, c, src, dst, weft.Add)
					if err == nil && (slices.Min(dst) != float32(size) || slices.Max(dst) != float32(size)) {
						return errors.New("a wrong sum with a nil error")
					}
				}
				clear(src)
				clear(dst)
				return err
			})
			for _, err := range errs {
				expect.Error(t, err, context.DeadlineExceeded)
			}
		}
	})
}

func TestAllocAndFree(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		var kept []int64
		expect.NoError(t, p.run(t, 1, watchdog, func(ctx context.Context, c *weft.Comm) error {
			for _, n := range []int{-1, math.MaxInt, math.MaxInt / 17, min(1<<38, math.MaxInt)} {
				if _, err := weft.Alloc[int64](c, n); err == nil && (n < 0 || n > 1<<30) {
					return fmt.Errorf("Alloc of %d elements succeeded", n)
				}
			}
			s, err := weft.Alloc[int64](c, 1000)
			if err != nil {
				return err
			}
			if weft.Free(c, s[1:]) == nil || weft.Free(c, make([]int64, 1)) == nil || weft.Free(c, s[:0]) != nil || weft.Free(c, s) == nil {
				return errors.New("Free must take the slice from Alloc, once, and nothing else")
			}
			if kept, err = weft.Alloc[int64](c, 5<<20); err != nil {
				return err
			}
			return c.Barrier(ctx)
		}))
		// After Close the memory is still there to touch, and is nobody else's.
		expect.NoError(t, p.run(t, 1, watchdog, func(_ context.Context, c *weft.Comm) error {
			fresh, err := weft.Alloc[int64](c, len(kept))
			for i := range kept {
				kept[i] = 7
			}
			if err == nil && slices.Max(fresh) != 0 {
				err = errors.New("a stale slice reached another group")
			}
			return err
		}))
	})
}

func TestCallsDoNotAllocate(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		for _, size := range []int{2, 3} {
			expect.NoError(t, p.run(t, size, watchdog, func(ctx context.Context, c *weft.Comm) error {
				var err error
				note := func(e error) { err = cmp.Or(err, e) }
				for _, n := range []int{1, 1000} {
					src, dst, peer := make([]float32, n*size), make([]float32, n*size), (c.Rank()+1)%size
					calls := func() {
						note(c.Barrier(ctx))
						note(weft.SendRecv(ctx, c, src, dst, peer, (c.Rank()+size-1)%size))
						note(weft.SendRecvReduce(ctx, c, src, dst, (c.Rank()+size-1)%size, peer, weft.Max))
						note(weft.AllReduce(ctx, c, src, dst, weft.Add))
						note(weft.ReduceScatter(ctx, c, src, dst[:n], weft.Add))
						note(weft.AllGather(ctx, c, src[:n], dst))
						note(weft.AllToAll(ctx, c, src, src))
						note(weft.Reduce(ctx, c, src, dst, 1, weft.Min))
						note(weft.Broadcast(ctx, c, src, 0))
					}
					const runs = 100
					if c.Rank() > 0 { // AllocsPerRun counts the whole process, and makes one extra run
						for range runs + 1 {
							calls()
						}
					} else if allocations := testing.AllocsPerRun(runs, calls); allocations > 0 {
						t.Errorf("%d ranks, %d elements: %v allocations", size, n, allocations)
					}
				}
				return err
			}))
		}
	})
}

func TestManyGoroutines(t *testing.T) {
	size := 2048
	if testing.Short() {
		size = 200
	}
	expect.NoError(t, weft.Run(t.Context(), size, watchdog, func(ctx context.Context, c *weft.Comm) error {
		rank, all := c.Rank(), make([]int32, size)
		for i := range all {
			all[i] = int32(rank*size + i)
		}
		sum, left := []int{rank}, []int{0}
		err := errors.Join(weft.AllToAll(ctx, c, all, all), weft.SendRecv(ctx, c, sum, left, (rank+1)%size, (rank+size-1)%size),
			weft.AllReduce(ctx, c, sum, sum, weft.Add))
		for i, got := range all {
			if err == nil && (got != int32(i*size+rank) || sum[0] != size*(size-1)/2 || left[0] != (rank+size-1)%size) {
				err = fmt.Errorf("block %d is %d, the sum %d, the neighbour %d", i, got, sum[0], left[0])
			}
		}
		return err
	}))
}

func TestOneThreadAndABusyCollector(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, stop := context.WithCancel(t.Context())
	var collector sync.WaitGroup
	defer collector.Wait()
	defer stop()
	collector.Go(func() {
		for ctx.Err() == nil {
			runtime.GC()
		}
	})
	inEachPlace(t, func(t *testing.T, p place) {
		for _, test := range conformance.Cases(conformance.Config{Seed: *seed, Rounds: 12, MaxLen: 1000, RankOrder: true})[:2] {
			expect.NoError(t, p.run(t, 3, watchdog, test.Run))
		}
	})
}
