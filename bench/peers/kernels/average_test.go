//go:build cgo

package kernels

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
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
