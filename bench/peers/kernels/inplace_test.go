//go:build cgo

package kernels

import (
	"math"
	"testing"
	"time"
	"unsafe"

	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"

	"github.com/weftfabric/weft/bench/peers/internal/stats"
	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

// BenchmarkShortInPlace sets reduce.Into beside vek's Add_Inplace where the cost of a call shows.
// Each is called from a loop for its own type, as a program would.
func BenchmarkShortInPlace(b *testing.B) {
	shortInPlace(b, func(b *testing.B, x, y []float32, repeats int) {
		for range repeats {
			if err := reduce.Into(x, x, y, reduce.Add); err != nil {
				b.Fatal(err)
			}
		}
	}, func(x, y []float32, repeats int) {
		for range repeats {
			vek32.Add_Inplace(x, y)
		}
	})
	shortInPlace(b, func(b *testing.B, x, y []float64, repeats int) {
		for range repeats {
			if err := reduce.Into(x, x, y, reduce.Add); err != nil {
				b.Fatal(err)
			}
		}
	}, func(x, y []float64, repeats int) {
		for range repeats {
			vek.Add_Inplace(x, y)
		}
	})
}

func shortInPlace[T float32 | float64](b *testing.B, into func(b *testing.B, x, y []T, repeats int), inPlace func(x, y []T, repeats int)) {
	typ := elem.TypeOf[T]()
	eachSize(b, "type="+typ.String(), []int{32, 64, 128, 256, 512, 1 << 10, 2 << 10, 4 << 10}, func(b *testing.B, bytes int) {
		_, x, y := operands(bytes, plain[T])
		weft := func(repeats int) { into(b, x, y, repeats) }
		rival := func(repeats int) { inPlace(x, y, repeats) }
		bare := func(repeats int) {
			add, p, q := kernel.Direct[typ][kernel.Add].Reduce, unsafe.Pointer(&x[0]), unsafe.Pointer(&y[0])
			for range repeats {
				add(p, p, q, len(x))
			}
		}
		checkSameResult(b, x, weft, rival)
		checkSameResult(b, x, bare, rival)
		times := shortRounds(b, 1+256<<10/(bytes+256), weft, rival, bare)
		report(b, times[0], times[1])
		b.ReportMetric(stats.Median(times[2]), "bare-ns/op")
	})
}

// shortRounds has the contenders take turns, in rounds so short that most escape a busy machine's interruptions.
// It returns the nanoseconds for one repeat, by contender and round.
func shortRounds(b *testing.B, repeats int, contenders ...contender) [][]float64 {
	times := make([][]float64, len(contenders))
	for b.Loop() {
		for i, run := range contenders {
			start := time.Now()
			run(repeats)
			times[i] = append(times[i], float64(time.Since(start))/float64(repeats))
		}
	}
	return times
}

// report gives the rival's time over Weft's: as the median over the rounds, and between the best round of each.
func report(b *testing.B, ours, theirs []float64) {
	ratios, ourBest, theirBest := make([]float64, len(ours)), math.Inf(1), math.Inf(1)
	for i := range ratios {
		ratios[i], ourBest, theirBest = theirs[i]/ours[i], min(ourBest, ours[i]), min(theirBest, theirs[i])
	}
	b.ReportMetric(stats.Median(ours), "ns/op")
	b.ReportMetric(stats.Median(theirs), "rival-ns/op")
	b.ReportMetric(stats.Median(ratios), "speedup")
	b.ReportMetric(theirBest/ourBest, "best-speedup")
}
