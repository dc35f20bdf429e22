//go:build cgo

package kernels

import (
	"context"
	"fmt"
	"testing"
	"time"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

// BenchmarkAvg has Weft's own Add of the same sources as the rival. Two sources are what reduce.Into and a pair of ranks have.
func BenchmarkAvg(b *testing.B) {
	for _, typ := range kernel.Types() {
		if !typ.Float() {
			continue
		}
		for _, count := range []int{2, 3, 4, 8} {
			eachSize(b, fmt.Sprintf("type=%v/sources=%d", typ, count), []int{64 << 10, 1 << 20}, func(b *testing.B, bytes int) {
				dst, want, srcs, n := make([]byte, bytes), make([]byte, bytes), make([]unsafe.Pointer, count), bytes/typ.Size()
				for i := range srcs {
					src := make([]byte, bytes)
					calls.Bounded(typ).Fill(src, 1, uint64(i))
					srcs[i] = unsafe.Pointer(&src[0])
				}
				fold := func(op kernel.Op) contender {
					return func(repeats int) {
						for range repeats {
							kernel.Many(typ, op, unsafe.Pointer(&dst[0]), srcs, n)
						}
					}
				}
				fold(kernel.Avg)(1)
				kernel.Reference(typ, kernel.Avg, unsafe.Pointer(&want[0]), srcs, n)
				if wrong, _ := calls.Wrong(typ, dst, want); wrong != 0 {
					b.Fatalf("%d elements are wrong", wrong)
				}
				times := shortRounds(b, 1+256<<10/bytes, fold(kernel.Avg), fold(kernel.Add))
				report(b, times[0], times[1])
			})
		}
	}
}

// BenchmarkAllReduceAvg is BenchmarkAvg for a whole call between goroutines.
func BenchmarkAllReduceAvg(b *testing.B) {
	allReduceAvg(b, func(f float32) float32 { return f })
	allReduceAvg(b, reduce.NewFloat16)
	allReduceAvg(b, reduce.NewBFloat16)
}

func allReduceAvg[T reduce.Element](b *testing.B, from func(float32) T) {
	for _, ranks := range []int{2, 3, 4} {
		eachSize(b, fmt.Sprintf("type=%v/ranks=%d", elem.TypeOf[T](), ranks), []int{64 << 10, 1 << 20}, func(b *testing.B, bytes int) {
			const rounds = 200
			var times [2][]float64
			for b.Loop() {
				err := weft.Run(b.Context(), ranks, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
					dst, src, _ := operands(bytes, from)
					for i := range 2 * rounds {
						start := time.Now()
						for range 4 {
							if err := weft.AllReduce(ctx, c, src, dst, [...]weft.Op{weft.Avg, weft.Add}[i%2]); err != nil {
								return err
							}
						}
						if c.Rank() == 0 {
							times[i%2] = append(times[i%2], float64(time.Since(start))/4)
						}
					}
					return nil
				})
				if err != nil {
					b.Fatal(err)
				}
			}
			report(b, times[0], times[1])
		})
	}
}
