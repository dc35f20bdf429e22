package weft_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
	"github.com/weftfabric/weft/reduce"
)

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
		errs := ranktest.Goroutines.Errors(t, 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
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

func TestCallsThatCanNeverMatchAreMismatches(t *testing.T) {
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for name, rank := range map[string]ranktest.Body{
			"both send": func(ctx context.Context, c *weft.Comm) error {
				return weft.SendRecv(ctx, c, make([]int, 100), nil, (c.Rank()+1)%2, weft.NoRank)
			},
			"both receive": func(ctx context.Context, c *weft.Comm) error {
				return weft.SendRecv(ctx, c, nil, make([]int, 100), weft.NoRank, (c.Rank()+1)%2)
			},
		} {
			for size := 2; size <= 3; size++ {
				for _, err := range setup.Errors(t, size, ranktest.Watchdog, rank) {
					if !errors.Is(err, weft.ErrMismatch) {
						t.Errorf("%s, %d ranks: %v", name, size, err)
					}
				}
			}
		}
	})
}

// The race detector is the judge here: a rank scribbles on its slices the moment its call has failed.
// Without it, a peer that trusted the scribbles would return a wrong sum with a nil error.
func TestCancelledRankOwnsItsSlicesAgain(t *testing.T) {
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for attempt := range 30 {
			size, n := 2+attempt%2, 300_000
			if setup.Tiny {
				n = 10_000
			}
			errs := setup.Errors(t, size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
				src, _ := ranktest.Floats(c, n, setup.Joined)
				dst, err := ranktest.Floats(c, n, setup.Joined)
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
					if attempt%5 < 3 {
						err = weft.AllReduce(ctx, c, src, dst, weft.Add)
					} else {
						err = weft.AllReduceFunc(ctx, c, src, dst, func(acc, next []float32) { _ = reduce.Into(acc, acc, next, reduce.Add) })
					}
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

func TestCallsDoNotAllocate(t *testing.T) {
	keepLast := func(acc, next []float32) { copy(acc, next) }
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for _, size := range []int{2, 3} {
			expect.NoError(t, setup.Run(t, size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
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
						note(weft.AllReduceFunc(ctx, c, src, dst, keepLast))
						note(weft.ReduceFunc(ctx, c, src, src, 1, keepLast))
						note(weft.Scan(ctx, c, src, dst, weft.Avg))
						note(weft.ExclusiveScan(ctx, c, src, src, weft.Add))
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

// message goes from one rank to another. Its elements depend on its number.
type message struct{ number, from, to, length int }

func (m message) data() []int32 {
	data := make([]int32, m.length)
	for i := range data {
		data[i] = int32(m.number<<12 + i)
	}
	return data
}

// Ranks in step skip the wait for acknowledgements when they change direction. Here they fall in and out of step:
// runs of messages go back and forth, each rank joins a send to its next receive or not, and other ranks cut in.
func TestSendRecvInRandomOrder(t *testing.T) {
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for _, size := range []int{2, 3} {
			random, messages := rand.New(rand.NewPCG(*ranktest.Seed, uint64(size))), []message(nil)
			for len(messages) < 1500 {
				from := random.IntN(size)
				to, most := (from+1+random.IntN(size-1))%size, 1<<random.IntN(13)
				for range 1 + random.IntN(12) {
					messages = append(messages, message{len(messages), from, to, random.IntN(most + 1)})
					if random.IntN(4) > 0 {
						from, to = to, from
					}
				}
			}
			expect.NoError(t, setup.Run(t, size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
				own := slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return m.from != c.Rank() && m.to != c.Rank() })
				return exchangeInOrder(ctx, c, own, rand.New(rand.NewPCG(*ranktest.Seed, uint64(c.Rank()))))
			}))
		}
	})
}

func exchangeInOrder(ctx context.Context, c *weft.Comm, own []message, random *rand.Rand) error {
	for len(own) > 0 {
		out, in := message{to: weft.NoRank}, message{from: weft.NoRank}
		for more := true; more && len(own) > 0; more = random.IntN(4) == 0 {
			if m := own[0]; m.from == c.Rank() && out.to == weft.NoRank {
				out, own = m, own[1:]
			} else if m.to == c.Rank() && in.from == weft.NoRank {
				in, own = m, own[1:]
			}
		}
		got := make([]int32, in.length)
		if err := weft.SendRecv(ctx, c, out.data(), got, out.to, in.from); err != nil || !slices.Equal(got, in.data()) {
			return cmp.Or(err, fmt.Errorf("message %+v is wrong", in))
		}
	}
	return nil
}

// Rank 0 offers its buffer for rank 1 to read, and sleeps. Once it has acknowledged rank 1's header,
// rank 1 reuses that header for rank 2, so the race detector sees any later read of it.
func TestASenderDoesNotReadAHeaderAfterAcknowledgingIt(t *testing.T) {
	sent := message{length: 1000}.data()
	var sender atomic.Pointer[weft.Comm]
	expect.NoError(t, ranktest.Goroutines.Run(t, 3, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == 0 {
			sender.Store(c)
		}
		pass := func(from, to, n int) error {
			got := make([]int32, n)
			switch c.Rank() {
			case from:
				return weft.SendRecv(ctx, c, sent[:n], nil, to, weft.NoRank)
			case to:
				if n == len(sent) {
					if err := ranktest.UntilWaited(sender.Load(), 3*time.Millisecond); err != nil {
						return err
					}
				}
				if err := weft.SendRecv(ctx, c, nil, got, weft.NoRank, from); err != nil || slices.Equal(got, sent[:n]) {
					return err
				}
				return fmt.Errorf("%d elements from rank %d are wrong", n, from)
			}
			return nil
		}
		for range 4 {
			for _, m := range [][3]int{{0, 1, 1}, {0, 1, 1}, {0, 1, len(sent)}, {1, 2, 8}, {1, 2, 8}} {
				if err := pass(m[0], m[1], m[2]); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

func TestSoakGoroutines(t *testing.T) {
	expect.NoError(t, weft.Run(t.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error { return ranktest.Soak(ctx, c, *ranktest.SoakExchanges) }))
}
