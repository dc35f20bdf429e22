package multihost_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
	"github.com/weftfabric/weft/internal/transport/multihost"
)

var twoByTwo = []int{0, 0, 1, 1}

// tiny lets a few hundred elements reach every protocol.
var tiny = multihost.Tuning{Segment: 512, Inline: 64, OneRound: 256}

func TestConformance(t *testing.T) {
	for _, hostOf := range [][]int{{0}, {0, 0, 0}, {0, 1}, twoByTwo, {0, 1, 2}, {1, 0, 2, 0, 1, 0, 3}} {
		for variant, opts := range map[string]multihost.Options{"usual": {}, "tiny": {Tuning: tiny}} {
			config := conformance.Config{Seed: 1, Rounds: 240 / len(hostOf), MaxLen: 600, RankOrder: slices.Max(hostOf) == 0 || len(hostOf) == 3}
			if opts.Tuning != tiny {
				config.Rounds, config.MaxLen = 12, 1<<19/len(hostOf)/len(hostOf)
			}
			for _, test := range conformance.Cases(config) {
				if !test.Breaks || len(hostOf) > 1 && variant == "usual" {
					t.Run(name(hostOf)+"/"+variant+"/"+test.Name, func(t *testing.T) { run(t, hostOf, opts, test.Run) })
				}
			}
		}
	}
}

func TestOnlyLeadersCarryCollectives(t *testing.T) {
	const n = 1 << 20
	for _, test := range []struct {
		hostOf  []int
		leaders int // they are the first ranks
		each    int
	}{{[]int{0, 1, 0, 1}, 2, n}, {[]int{0, 1, 2, 3, 0, 3}, 4, n / 2}} {
		traffic := run(t, test.hostOf, multihost.Options{}, func(ctx context.Context, c *weft.Comm) error {
			buf := make([]int8, n)
			return weft.AllReduce(ctx, c, buf, buf, weft.Add)
		})
		for pair, bytes := range traffic {
			if max(pair[0], pair[1]) >= test.leaders || bytes < test.each || bytes > test.each+200 {
				t.Errorf("hosts %v: rank %d sent rank %d %d bytes", test.hostOf, pair[0], pair[1], bytes)
			}
		}
		if len(traffic) != test.leaders*(test.leaders-1) {
			t.Errorf("hosts %v: traffic %v", test.hostOf, traffic)
		}
	}
}

func failsWith(err, sentinel error, words ...string) error {
	for _, w := range words {
		if !errors.Is(err, sentinel) || !strings.Contains(err.Error(), w) {
			return fmt.Errorf("want %q with %q, got: %s", sentinel.Error(), w, fmt.Sprint(err))
		}
	}
	return nil
}

func TestAnExchangeAgainstACollective(t *testing.T) {
	for _, partner := range []int{0, 1, 2} {
		run(t, twoByTwo, multihost.Options{}, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() == 3 {
				return failsWith(weft.SendRecv(ctx, c, []int32{1}, nil, partner, weft.NoRank), weft.ErrMismatch, "rank 3 called SendRecv")
			}
			return failsWith(c.Barrier(ctx), weft.ErrMismatch, fmt.Sprint("rank ", partner, " called"), "rank 3 called SendRecv")
		})
	}
}

func TestADeadlockOnAHostNamesTheGroupsRanks(t *testing.T) {
	run(t, twoByTwo, multihost.Options{}, func(ctx context.Context, c *weft.Comm) error {
		const words = "rank 2 sends to 3 and receives from nobody, rank 3 sends to 2 and receives from nobody"
		if c.Rank() < 2 {
			return failsWith(weft.SendRecv(ctx, c, nil, []int32{0}, weft.NoRank, c.Rank()+2), weft.ErrMismatch, words)
		}
		return failsWith(weft.SendRecv(ctx, c, []int32{1}, nil, 5-c.Rank(), weft.NoRank), weft.ErrMismatch, "rank 2 called SendRecv", words)
	})
}

func TestASlowPartnerIsNoMismatch(t *testing.T) {
	run(t, []int{0, 1}, multihost.Options{}, func(ctx context.Context, c *weft.Comm) error {
		time.Sleep(time.Duration(c.Rank()) * 150 * time.Millisecond)
		return errors.Join(weft.SendRecv(ctx, c, []int32{1}, []int32{0}, 1-c.Rank(), 1-c.Rank()), c.Barrier(ctx))
	})
}

// withOneIdle runs the others' body while rank 3 does nothing.
func withOneIdle(t *testing.T, opts multihost.Options, body func(context.Context, *weft.Comm) error) {
	t.Helper()
	var others sync.WaitGroup
	others.Add(3)
	run(t, twoByTwo, opts, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() == 3 {
			others.Wait()
			return nil
		}
		defer others.Done()
		return body(ctx, c)
	})
}

func TestATimeoutNamesTheLateRank(t *testing.T) {
	withOneIdle(t, multihost.Options{Timeout: 300 * time.Millisecond}, func(ctx context.Context, c *weft.Comm) error {
		return failsWith(c.Barrier(ctx), context.DeadlineExceeded, "timed out", "rank 3")
	})
}

func TestACauseSurvivesAWaitOnTheHost(t *testing.T) {
	cause := errors.New("rank 0 of another job said stop")
	withOneIdle(t, multihost.Options{}, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() != 2 {
			return failsWith(c.Barrier(ctx), weft.ErrPeerLost, "rank 2 gave up", cause.Error())
		}
		ctx, cancel := context.WithTimeoutCause(ctx, 200*time.Millisecond, cause)
		defer cancel()
		return failsWith(c.Barrier(ctx), cause, "waiting for rank 3: "+cause.Error())
	})
}

func TestCloseEndsAWait(t *testing.T) {
	for closer := range 3 {
		withOneIdle(t, multihost.Options{}, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() != closer {
				return failsWith(c.Barrier(ctx), weft.ErrPeerLost, fmt.Sprint("rank ", closer))
			}
			go func() {
				defer c.Close()
				if err := ranktest.UntilWaited(c, 0); err != nil {
					t.Error(err)
				}
			}()
			if err := c.Barrier(ctx); err == nil || !strings.Contains(err.Error(), "closed") {
				return fmt.Errorf("want an error that says closed, got: %s", fmt.Sprint(err))
			}
			return nil
		})
	}
}

// Rank 0 sends on its host and receives from the other, and its partners need those in either order.
func TestBothSidesOfAnExchangeRunAtOnce(t *testing.T) {
	const n = 5000
	for _, nearFirst := range []bool{false, true} {
		run(t, []int{0, 0, 1}, multihost.Options{Tuning: tiny}, func(ctx context.Context, c *weft.Comm) error {
			calls := [][][2]int{{{1, 2}}, {{weft.NoRank, 2}, {weft.NoRank, 0}}, {{0, weft.NoRank}, {1, weft.NoRank}}}[c.Rank()]
			want := []int{2, 0, 2}[c.Rank()]
			if nearFirst {
				slices.Reverse(calls)
				want = 2
			}
			buf := slices.Repeat([]int{c.Rank()}, n)
			for _, call := range calls {
				if err := weft.SendRecv(ctx, c, buf, buf, call[0], call[1]); err != nil {
					return err
				}
			}
			if !slices.Equal(buf, slices.Repeat([]int{want}, n)) {
				return fmt.Errorf("got %v..., want all %d", buf[:4], want)
			}
			return nil
		})
	}
}
