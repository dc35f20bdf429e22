package processtest

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// conform runs the conformance cases. Each joins the same name, which the last has only just given up.
func conform(ctx context.Context, p process) error {
	config := conformance.Config{Seed: 7, Rounds: 18, MaxLen: p.N, RankOrder: true}
	if p.OwnCPUs {
		config.Rounds = 12
	}
	for _, test := range conformance.Cases(config) {
		if p.Cases != nil && !slices.Contains(p.Cases, test.Name) {
			continue
		}
		if err := p.run(ctx, test.Run); err != nil {
			return fmt.Errorf("%s: %w", test.Name, err)
		}
	}
	return nil
}

func TestProcessesConform(t *testing.T) {
	for _, size := range []int{2, 3} {
		waitAll(t, process{Role: "conform", Name: ranktest.FreshName(), Size: size, N: 1 << 19 / size}.startAll(t))
	}
}

func TestProcessesWithDifferentKernelsGetTheSameBits(t *testing.T) {
	p := process{Role: "conform", Name: ranktest.FreshName(), Size: 2, N: 1 << 16}
	first := p.start(t)
	t.Setenv("WEFT_KERNEL", "go")
	waitAll(t, []*child{first, p.withRank(1).start(t)})
}

// processSizes is ranktest.TreeSizes, without the largest under -short.
func processSizes(t *testing.T, small int) []int {
	if testing.Short() {
		return ranktest.TreeSizes(t, small)
	}
	return ranktest.TreeSizes(t, small, 64)
}

func TestProcessesConformOnTheTree(t *testing.T) {
	for _, size := range processSizes(t, 3) {
		p := process{Role: "conform", OwnCPUs: true, Name: ranktest.FreshName(), Size: size, N: 1 << 19 / (size * size)}
		if size == 64 && *ranktest.TreeRanks == "" {
			p.Cases = []string{"collectives", "same-bits", "mismatch-length"} // each costs a Join, which is slow for many processes on few CPUs
		}
		waitAll(t, p.startAll(t))
	}
}

func TestDifferentKernelsGetTheSameBitsOnTheTree(t *testing.T) {
	p := process{Role: "conform", OwnCPUs: true, Name: ranktest.FreshName(), Size: 10, N: 200}
	var children []*child
	for rank := range p.Size {
		if rank == p.Size/2 {
			t.Setenv("WEFT_KERNEL", "go")
		}
		children = append(children, p.withRank(rank).start(t))
	}
	waitAll(t, children)
}

// sums all-reduces data that changes with each step, and checks every result. Negative steps is until an error.
func sums(ctx context.Context, c *weft.Comm, p process, steps int) error {
	return sumsFrom(ctx, c, p, 0, steps)
}

// sumsFrom is sums without the steps before first.
func sumsFrom(ctx context.Context, c *weft.Comm, p process, first, steps int) error {
	src, err := ranktest.Floats(c, p.N, p.Alloc)
	if err != nil {
		return err
	}
	dst, err := ranktest.Floats(c, p.N, p.Alloc)
	if err != nil {
		return err
	}
	for step := first; step != steps; step++ {
		for i := range src {
			src[i] = float32((step+i)&1023 + c.Rank())
		}
		if err := weft.AllReduce(ctx, c, src, dst, weft.Add); err != nil {
			return err
		}
		for i, got := range dst {
			if want := float32((step+i)&1023*p.Size + p.Size*(p.Size-1)/2); got != want {
				return fmt.Errorf("step %d: a nil error, but element %d is %v, want %v", step, i, got, want)
			}
		}
	}
	return nil
}

func sumOnce(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error { return sums(ctx, c, p, 1) })
}

func TestSixtyFourProcesses(t *testing.T) {
	if testing.Short() {
		t.Skip("starts 64 processes")
	}
	waitAll(t, process{Role: "sum-once", Name: ranktest.FreshName(), Size: 64, N: 100_000}.startAll(t))
}

func soakPair(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error { return ranktest.Soak(ctx, c, p.N) })
}

func TestSoakProcesses(t *testing.T) {
	waitAll(t, process{Role: "soak", Name: ranktest.FreshName(), Size: 2, N: *ranktest.SoakExchanges}.startAll(t))
}
