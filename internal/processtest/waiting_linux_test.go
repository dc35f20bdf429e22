package processtest

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

const smallExchanges = 10_000

func exchangeOften(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error { return sums(ctx, c, p, smallExchanges) })
}

// BenchmarkOneCPU times 10,000 exchanges of 32 B between two processes on one CPU, their start included.
func BenchmarkOneCPU(b *testing.B) {
	onOneCPU(b, func() {
		for b.Loop() {
			waitAll(b, process{Role: "small-exchanges", Name: ranktest.FreshName(), Size: 2, N: 8}.startAll(b))
		}
	})
}

// arriveLate comes to a barrier after N seconds.
func arriveLate(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error {
		time.Sleep(time.Duration(p.N) * time.Second)
		return c.Barrier(ctx)
	})
}

// BenchmarkLongWait reports the share of a CPU that a rank uses while it waits three seconds.
func BenchmarkLongWait(b *testing.B) {
	const seconds = 3
	wait := func(ctx context.Context, c *weft.Comm) error {
		used := func() time.Duration {
			var usage syscall.Rusage
			_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
			return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		before, start := used(), time.Now()
		err := c.Barrier(ctx)
		b.ReportMetric(100*float64(used()-before)/float64(time.Since(start)), "%cpu/"+map[int]string{0: "process", 1: "goroutine"}[c.Rank()])
		return err
	}
	for b.Loop() {
		p := process{Role: "late", Name: ranktest.FreshName(), Size: 2, N: seconds}
		p.withRank(1).start(b)
		expect.NoError(b, p.run(b.Context(), wait))
		expect.NoError(b, weft.Run(b.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			if c.Rank() == 1 {
				return wait(ctx, c)
			}
			time.Sleep(seconds * time.Second)
			return c.Barrier(ctx)
		}))
	}
}
