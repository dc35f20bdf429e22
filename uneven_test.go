package weft_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func failure[T any](_ []T, err error) error { return err }

// Rank 0 makes each call badly. Rank 1 makes it well, with two elements for each block.
func TestBadUnevenArgumentsAreNamedAndLeaveDstAlone(t *testing.T) {
	type arguments struct {
		src, dst, send, recv []int
		root                 int
	}
	type call func(ctx context.Context, c *weft.Comm, a arguments) error
	allGather := func(ctx context.Context, c *weft.Comm, a arguments) error {
		return failure(weft.AllGatherV(ctx, c, a.src, a.dst, a.recv))
	}
	allToAll := func(ctx context.Context, c *weft.Comm, a arguments) error {
		return failure(weft.AllToAllV(ctx, c, a.src, a.send, a.dst, a.recv))
	}
	scatter := func(ctx context.Context, c *weft.Comm, a arguments) error {
		return failure(weft.ScatterV(ctx, c, a.src, a.send, a.dst, a.root))
	}
	reduceScatter := func(ctx context.Context, c *weft.Comm, a arguments) error {
		return weft.ReduceScatterV(ctx, c, a.src, a.dst, weft.Add)
	}
	original := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	s, two := slices.Clone(original), []int{2, 2}
	for _, test := range []struct {
		words string
		call  call
		bad   arguments
	}{
		{"counts to receive have length 3", allGather, arguments{dst: s, recv: make([]int, 3)}},
		{"counts to receive overlap", allGather, arguments{dst: s, recv: s[3:5]}},
		{"result of 6 elements, src and dst overlap", allGather, arguments{src: s[5:7], dst: s[:0]}},
		{"counts to send have length 0", allToAll, arguments{dst: s}},
		{"to rank 1 is negative: -1", allToAll, arguments{src: s[:4], send: []int{4, -1}}},
		{"more than the 4 elements", allToAll, arguments{src: s[:4], send: []int{2, math.MaxInt}}},
		{"add up to 3, but src has 4", scatter, arguments{src: s[:4], send: []int{1, 2}}},
		{"src and dst overlap", allToAll, arguments{src: s[2:6], send: two, dst: s[:1]}},
		{"src and dst overlap", scatter, arguments{src: s[:4], send: two, dst: s[1:1]}},
		{"src and dst overlap", reduceScatter, arguments{src: s[:4], dst: s[2:4]}},
		{"root 2", scatter, arguments{root: 2}},
	} {
		errs := ranktest.Goroutines.Errors(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() == 0 {
				return test.call(ctx, c, test.bad)
			}
			return test.call(ctx, c, arguments{src: make([]int, 4), dst: make([]int, 2), send: two})
		})
		expect.Error(t, errs[0], nil, test.words)
		expect.Error(t, errs[1], weft.ErrPeerLost, "rank 0", test.words)
		if !slices.Equal(s, original) {
			t.Fatalf("%s: the slice became %v", test.words, s)
		}
	}
}

func TestSpareCapacityMayHoldSrcAndCountsMayBeReused(t *testing.T) {
	expect.NoError(t, weft.Run(t.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		s, counts := []int{0, 0, 0, 0, 10 * c.Rank(), 1, 2}, []int{1, 2}
		got, err := weft.AllToAllV(ctx, c, s[4:], counts, s[:0], counts)
		if want := [][]int{{0, 10}, {1, 2, 1, 2}}[c.Rank()]; err == nil && (!slices.Equal(got, want) || counts[0] != c.Rank()+1 || counts[1] != c.Rank()+1) {
			err = fmt.Errorf("got %v with counts %v, want %v", got, counts, want)
		}
		return err
	}))
}

// The ranks share one src, which is never written and so takes no memory. Any one result would fit, but not all.
func TestResultsTooLargeForMemoryFailEveryRank(t *testing.T) {
	const size = 128
	src := make([]byte, sysmem.Available()/size/size*4)
	for name, call := range map[string]ranktest.Body{
		"AllGatherV": func(ctx context.Context, c *weft.Comm) error { return failure(weft.AllGatherV(ctx, c, src, nil, nil)) },
		"GatherV": func(ctx context.Context, c *weft.Comm) error {
			return failure(weft.GatherV(ctx, c, make([]struct{}, math.MaxInt/4), nil, nil, 1))
		},
		"AllToAllV": func(ctx context.Context, c *weft.Comm) error {
			counts := make([]int, size)
			counts[3] = math.MaxInt
			return failure(weft.AllToAllV(ctx, c, make([]struct{}, math.MaxInt), counts, nil, nil))
		},
	} {
		for _, err := range ranktest.Goroutines.Errors(t, size, ranktest.Watchdog, call) {
			expect.Error(t, err, nil, name, "too large for memory")
		}
	}
}

// A result this large is checked against the system's memory, and passes.
func TestOnlyRanksWithoutRoomAllocate(t *testing.T) {
	const n = 6 << 20
	expect.NoError(t, weft.Run(t.Context(), 3, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		buf := make([]byte, []int{n, 1, n + 1}[c.Rank()])
		buf[len(buf)-1] = 7
		got, err := weft.BroadcastV(ctx, c, buf, 0)
		if err == nil && (len(got) != n || got[n-1] != 7 || (&got[0] == &buf[0]) != (c.Rank() != 1)) {
			err = fmt.Errorf("got %d bytes at %p for a buf at %p", len(got), got, buf)
		}
		return err
	}))
}

// unevenCalls returns a function that makes each new call once, with blocks of n elements and skew more for each rank.
func unevenCalls[T weft.Number](ctx context.Context, c *weft.Comm, n, skew int) func() error {
	rank, size := c.Rank(), c.Size()
	counts, received, total := make([]int, size), make([]int, size), 0
	for i := range counts {
		counts[i] = n + i*skew
		total += counts[i]
	}
	src, dst := make([]T, total), make([]T, size*counts[size-1])
	return func() error {
		return cmp.Or(
			failure(weft.AllGatherV(ctx, c, src[:counts[rank]], dst[:0], received)),
			failure(weft.GatherV(ctx, c, src[:counts[rank]], dst, nil, 1)),
			failure(weft.ScatterV(ctx, c, src, counts, dst, 1)),
			failure(weft.AllToAllV(ctx, c, src, counts, dst, received)),
			failure(weft.AllToAllV(ctx, c, dst[:total], counts, dst, nil)),
			failure(weft.BroadcastV(ctx, c, dst[:counts[rank]], 1)),
			weft.ReduceScatterV(ctx, c, src, dst[:counts[rank]], weft.Add),
			weft.Gather(ctx, c, src[:n], dst[:n*size], 1),
			weft.Scatter(ctx, c, src[:n*size], dst[:n], 1),
			weft.AllReduce(ctx, c, src, src, weft.Add))
	}
}

func TestUnevenCallsAndOtherTypesDoNotAllocate(t *testing.T) {
	type celsius float32
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for _, size := range []int{2, 3} {
			expect.NoError(t, setup.Run(t, size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) (err error) {
				for i, calls := range []func() error{
					unevenCalls[float32](ctx, c, 4, 0), unevenCalls[celsius](ctx, c, 0, 1), unevenCalls[complex64](ctx, c, 300, 1),
				} {
					const runs = 100  // more than the allocations of the first sleeps, which are made once
					if c.Rank() > 0 { // AllocsPerRun counts the whole process, and makes one extra run
						for range runs + 1 {
							err = cmp.Or(err, calls())
						}
					} else if allocations := testing.AllocsPerRun(runs, func() { err = cmp.Or(err, calls()) }); allocations > 0 {
						t.Errorf("%d ranks, case %d: %v allocations", size, i, allocations)
					}
					err = cmp.Or(err, c.Barrier(ctx)) // what the others do next allocates
				}
				return err
			}))
		}
	})
}

func TestUnevenCallsAmongManyGoroutines(t *testing.T) {
	const size = 200
	expect.NoError(t, weft.Run(t.Context(), size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		length := func(rank int) int { return rank % 3 * 50 }
		var want []int32
		for rank := range size {
			want = append(want, slices.Repeat([]int32{int32(rank)}, length(rank))...)
		}
		own := slices.Repeat([]int32{int32(c.Rank())}, length(c.Rank()))
		all, err := weft.AllGatherV(ctx, c, own, nil, nil)
		if err != nil || !slices.Equal(all, want) {
			return errors.Join(err, errors.New("AllGatherV is wrong"))
		}
		least := make([]int32, len(own))
		if err := weft.ReduceScatterV(ctx, c, all, least, weft.Min); err != nil || !slices.Equal(least, own) {
			return errors.Join(err, errors.New("ReduceScatterV is wrong"))
		}
		return nil
	}))
}

// BenchmarkUnequalCounts times what weft bench does not: blocks from nothing, for rank 0, to twice the mean.
func BenchmarkUnequalCounts(b *testing.B) {
	for _, size := range []int{2, 8, 64, 2048} {
		for _, mean := range []int{8, 4 << 10, 256 << 10} {
			if size*size*mean > 64<<20 {
				continue
			}
			counts, total := make([]int, size), 0
			for rank := range counts {
				counts[rank] = 2 * mean * rank / (size - 1)
				total += counts[rank]
			}
			for _, name := range []string{"AllGatherV", "AllToAllV", "ReduceScatterV"} {
				b.Run(fmt.Sprintf("call=%s/ranks=%d/block=%d", name, size, mean), func(b *testing.B) {
					expect.NoError(b, weft.Run(b.Context(), size, weft.Options{}, func(ctx context.Context, c *weft.Comm) (err error) {
						own := counts[c.Rank()]
						src, dst := make([]byte, total), make([]byte, max(total, size*own))
						for i := 0; i < b.N && err == nil; i++ {
							switch name {
							case "AllGatherV":
								_, err = weft.AllGatherV(ctx, c, src[:own], dst, nil)
							case "AllToAllV":
								_, err = weft.AllToAllV(ctx, c, src, counts, dst, nil)
							default:
								err = weft.ReduceScatterV(ctx, c, src, dst[:own], weft.Add)
							}
						}
						return err
					}))
				})
			}
		}
	}
}

func TestTwoRanksWhoseResultsDoNotMakeUpSrcMismatch(t *testing.T) {
	for _, lengths := range [][2]struct{ src, dst int }{{{6, 3}, {8, 5}}, {{4, 4}, {4, 4}}, {{4, 0}, {4, 0}}, {{4, 5}, {4, 0}}} {
		for _, err := range ranktest.Goroutines.Errors(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			return weft.ReduceScatterV(ctx, c, make([]int32, lengths[c.Rank()].src), make([]int32, lengths[c.Rank()].dst), weft.Add)
		}) {
			expect.Error(t, err, weft.ErrMismatch)
		}
	}
}

func TestAnOverlapThatOnlyTheCountsShowFailsEveryRank(t *testing.T) {
	errs := ranktest.Goroutines.Errors(t, 3, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		src, dst := make([]int32, 2), make([]int32, 6)
		if c.Rank() == 1 {
			src = dst[1:3]
		}
		return failure(weft.AllGatherV(ctx, c, src, dst, nil))
	})
	for _, err := range errs {
		expect.Error(t, err, nil, "src and dst overlap")
	}
}
