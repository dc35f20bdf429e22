//go:build cgo

package kernels

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/reduce"
)

// BenchmarkBitwise has Weft's own Add of the same slices as the rival.
func BenchmarkBitwise(b *testing.B) {
	bitwise[uint8](b)
	bitwise[uint64](b)
}

func bitwise[T uint8 | uint64](b *testing.B) {
	for _, op := range []reduce.Op{reduce.And, reduce.Or, reduce.Xor} {
		eachSize(b, fmt.Sprintf("type=%T/op=%v", T(0), op), []int{32, 4 << 10, 64 << 10, 8 << 20}, func(b *testing.B, bytes int) {
			n := bytes / int(unsafe.Sizeof(T(0)))
			dst, x, y := make([]T, n), make([]T, n), make([]T, n)
			calls.AnyBits.Fill(calls.As[byte](x), 1, 0)
			calls.AnyBits.Fill(calls.As[byte](y), 1, 1)
			into := func(op reduce.Op) contender {
				return func(repeats int) {
					for range repeats {
						if err := reduce.Into(dst, x, y, op); err != nil {
							b.Fatal(err)
						}
					}
				}
			}
			into(op)(1)
			for i, got := range dst {
				if want := [...]T{reduce.And: x[i] & y[i], reduce.Or: x[i] | y[i], reduce.Xor: x[i] ^ y[i]}[op]; got != want {
					b.Fatalf("element %d is %#x, want %#x", i, got, want)
				}
			}
			times := shortRounds(b, 1+256<<10/bytes, into(op), into(reduce.Add))
			report(b, times[0], times[1])
		})
	}
}
