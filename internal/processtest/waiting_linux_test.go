package processtest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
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

// BenchmarkBusyCPUs times the same sums while other threads keep some CPUs busy. Two ranks may then be put on one CPU,
// and a rank that yields may give away a whole time slice.
func BenchmarkBusyCPUs(b *testing.B) {
	for size, busy := range map[int]int{2: runtime.NumCPU() - 1, 2 * runtime.NumCPU(): runtime.NumCPU()} {
		b.Run(fmt.Sprintf("ranks=%d/busy=%d", size, busy), func(b *testing.B) {
			var done atomic.Bool
			defer done.Store(true)
			for range busy {
				go func() {
					for !done.Load() {
						continue
					}
				}()
			}
			for b.Loop() {
				waitAll(b, process{Role: "small-exchanges", Name: ranktest.FreshName(), Size: size, N: 8}.startAll(b))
			}
		})
	}
}

// exchangeOnOneP sums on two Comms at once, whose goroutines must let each other run. The ranks start them in opposite orders.
func exchangeOnOneP(ctx context.Context, p process) error {
	runtime.GOMAXPROCS(1)
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error {
		child, err := c.Split(ctx, 0, 0)
		if err != nil {
			return err
		}
		defer child.Close()
		comms, result := [...]*weft.Comm{c, child}, make(chan error)
		for range 100 {
			runtime.Gosched() // with more goroutines waiting for the P, a rank would keep it
			go func() { result <- sums(ctx, comms[p.Rank], p, 1) }()
			if err := errors.Join(sums(ctx, comms[1-p.Rank], p, 1), <-result); err != nil {
				return err
			}
		}
		return nil
	})
}

func BenchmarkOneP(b *testing.B) {
	for b.Loop() {
		waitAll(b, process{Role: "exchanges-on-one-p", Name: ranktest.FreshName(), Size: 2, N: 8}.startAll(b))
	}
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
		before, start := cpuTime(), time.Now()
		err := c.Barrier(ctx)
		b.ReportMetric(100*float64(cpuTime()-before)/float64(time.Since(start)), "%cpu/"+map[int]string{0: "process", 1: "goroutine"}[c.Rank()])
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

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
