package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/peers/internal/stats"
)

func (s *settings) busy(ctx context.Context) error {
	fmt.Print("\nTimes as fast as a `sync.Cond` barrier, and in brackets the other goroutines' work over what they do beside it:\n\n| Ranks | Bytes |")
	for _, others := range s.others {
		fmt.Printf(" %d others |", others)
	}
	fmt.Printf("\n| --- | --- |%s\n", strings.Repeat(" --: |", len(s.others)))
	var speedups, shares []float64
	for _, ranks := range s.ranks {
		for _, bytes := range s.sizes {
			fmt.Printf("| %d | %d |", ranks, bytes)
			for _, others := range s.others {
				l := load{groups: 1, ranks: max(ranks, 2), bytes: bytes, work: stepWork, others: others}
				r, err := s.ratios(ctx, l, withWeft, l, withCond)
				if err != nil {
					return err
				}
				speedups = append(speedups, r.steps)
				fmt.Printf(" %.2f", r.steps)
				if others > 0 {
					shares = append(shares, r.others)
					fmt.Printf(" (%.2f)", r.others)
				}
				fmt.Print(" |")
			}
			fmt.Println()
		}
	}
	fmt.Printf("\nGeometric mean: %.2f (%.2f).\n", stats.GeometricMean(speedups), stats.GeometricMean(shares))
	return nil
}

// ratios gives the first contender's rates over the second's. The rounds are added up, since each has only a few time slices.
func (s *settings) ratios(ctx context.Context, a load, first contender, b load, second contender) (rates, error) {
	var above, below rates
	for range s.rounds {
		x, errA := a.run(ctx, first, s.turn)
		y, errB := b.run(ctx, second, s.turn)
		if err := errors.Join(errA, errB); err != nil {
			return rates{}, err
		}
		above, below = rates{above.steps + x.steps, above.others + x.others}, rates{below.steps + y.steps, below.others + y.others}
	}
	return rates{above.steps / below.steps, above.others / below.others}, nil
}

func (s *settings) groups(ctx context.Context) error {
	const many = 32
	fmt.Printf("\nThe machine's time for a step of two ranks with no arithmetic, among %d groups over that in one:\n\n| Bytes | Times |\n| --- | --: |\n", many)
	for _, bytes := range s.sizes {
		r, err := s.ratios(ctx, load{groups: 1, ranks: 2, bytes: bytes}, withWeft, load{groups: many, ranks: 2, bytes: bytes}, withWeft)
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %.2f |\n", bytes, r.steps)
	}
	return nil
}

func (s *settings) run(ctx context.Context) error {
	fmt.Print("\n`Run` of two ranks with one `AllReduce`:\n\n| Bytes | µs | KiB allocated |\n| --- | --: | --: |\n")
	for _, bytes := range []int{32, 1 << 10, 16 << 10} {
		buffers := [2][]float32{make([]float32, bytes/4), make([]float32, bytes/4)}
		body := func(ctx context.Context, c *weft.Comm) error {
			b := buffers[c.Rank()]
			last := &b[len(b)-1]
			*last = float32(1 + c.Rank())
			err := weft.AllReduce(ctx, c, b, b, weft.Add)
			if err == nil && *last != 3 {
				return fmt.Errorf("wrong result: %v, want 3", *last)
			}
			return err
		}
		var times, sizes []float64
		for range s.rounds {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			runs, start := 0.0, time.Now()
			for ; time.Since(start) < s.turn; runs++ {
				if err := weft.Run(ctx, 2, weft.Options{}, body); err != nil {
					return err
				}
			}
			times = append(times, time.Since(start).Seconds()*1e6/runs)
			runtime.ReadMemStats(&after)
			sizes = append(sizes, float64(after.TotalAlloc-before.TotalAlloc)/1024/runs)
		}
		fmt.Printf("| %d | %.1f | %.1f |\n", bytes, stats.Median(times), stats.Median(sizes))
	}
	return nil
}
