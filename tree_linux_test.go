package weft_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/transport/shm"
)

func init() {
	roles["conform-on-the-tree"] = func(ctx context.Context, p part) error { return p.conformOnTree(ctx) }
	// Each case costs a Join, which is slow for many processes on few CPUs.
	roles["conform-briefly-on-the-tree"] = func(ctx context.Context, p part) error {
		return p.conformOnTree(ctx, "collectives", "same-bits", "mismatch-length")
	}
	roles["sum-on-the-tree"] = func(ctx context.Context, p part) error {
		err := p.joinedOnTree(ctx, func(ctx context.Context, c *weft.Comm) error {
			if err := sums(ctx, c, p, 1); err != nil {
				return err
			}
			return sums(ctx, c, p, -1)
		})
		if errors.Is(err, weft.ErrPeerLost) {
			return nil
		}
		return err
	}
}

func (p part) joinedOnTree(ctx context.Context, rank body) error {
	c, err := shm.Join(ctx, p.Name, p.Rank, p.Size, shm.Options{Timeout: watchdog.Timeout, OwnCPUs: true})
	if err != nil {
		return err
	}
	defer c.Close()
	return rank(ctx, (*weft.Comm)(c))
}

// conformOnTree runs the named cases, or all.
func (p part) conformOnTree(ctx context.Context, only ...string) error {
	for _, test := range conformance.Cases(conformance.Config{Seed: 7, Rounds: 12, MaxLen: p.N, RankOrder: true}) {
		if only != nil && !slices.Contains(only, test.Name) {
			continue
		}
		if err := p.joinedOnTree(ctx, test.Run); err != nil {
			return fmt.Errorf("%s: %w", test.Name, err)
		}
	}
	return nil
}

// processSizes is treeSizes, without the largest under -short.
func processSizes(t *testing.T, small int) []int {
	if testing.Short() {
		return treeSizes(t, small)
	}
	return treeSizes(t, small, 64)
}

func TestProcessesConformOnTheTree(t *testing.T) {
	for _, size := range processSizes(t, 3) {
		p := part{Role: "conform-on-the-tree", Name: freshName(), Size: size, N: 1 << 19 / (size * size)}
		if size == 64 && *treeRanks == "" {
			p.Role = "conform-briefly-on-the-tree"
		}
		waitAll(t, p.startAll(t))
	}
}

func TestDifferentKernelsGetTheSameBitsOnTheTree(t *testing.T) {
	p := part{Role: "conform-on-the-tree", Name: freshName(), Size: 10, N: 200}
	var children []*child
	for rank := range p.Size {
		if rank == p.Size/2 {
			t.Setenv("WEFT_KERNEL", "go")
		}
		children = append(children, p.as(rank).start(t))
	}
	waitAll(t, children)
}

// killOnTree kills one process of a group that is summing, while this one is another of its ranks.
func killOnTree(t *testing.T, random *rand.Rand, size int) {
	p := part{Role: "sum-on-the-tree", Name: freshName(), Size: size, N: []int{4, 100, 1000, 100_000}[random.IntN(4)], Alloc: random.IntN(2) == 0}
	victim := random.IntN(size)
	if random.IntN(2) == 0 {
		victim &^= 7 // one that relays
	}
	witness, target := (victim+1+random.IntN(size-1))%size, p.as(victim).start(t)
	var others []*child
	for rank := range size {
		if rank != victim && rank != witness {
			others = append(others, p.as(rank).start(t))
		}
	}
	delay := time.Duration(random.Int64N(int64(20 * time.Millisecond)))
	err := p.as(witness).joinedOnTree(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		if err := sums(ctx, c, p, 1); err != nil { // all have joined
			return err
		}
		time.AfterFunc(delay, target.kill)
		return sums(ctx, c, p, -1)
	})
	expect.Error(t, err, weft.ErrPeerLost, fmt.Sprintf("rank %d has exited", victim))
	waitAll(t, others)
}

func TestPeerKilledOnTheTree(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	for _, size := range processSizes(t, 10) {
		kills := max(60/size, 1)
		if *treeRanks != "" {
			kills += 5
		}
		for range kills {
			t.Run(fmt.Sprint(size), func(t *testing.T) { killOnTree(t, random, size) })
		}
	}
}
