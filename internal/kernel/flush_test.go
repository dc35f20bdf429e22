//go:build amd64 || arm64

package kernel

import (
	"slices"
	"testing"

	"github.com/weftfabric/weft/internal/kernel/fpmode"
)

// TestExtremesWhileFlushing demands the usual result, or a zero in place of a subnormal float32 or float64.
func TestExtremesWhileFlushing(t *testing.T) {
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		least, sum := pack(Float32, 1), pack(Float32, 7)
		fpmode.Flushing(func() { d.reduce(Float32, Add, pointer(sum), pointer(least), pointer(least), 1) })
		requireSame(t, "a flushed sum", Float32, sum, pack(Float32, 0))

		eachKernel(func(typ Type, op Op) {
			if typ.Float() && !op.Rounds() {
				checkFlushedExtreme(t, d, typ, op)
			}
		})
	})
}

func checkFlushedExtreme(t *testing.T, d *dispatcher, typ Type, op Op) {
	sign, size, leastNormal := signBit(typ), typ.Size(), typ.LargestOrdered()&-typ.LargestOrdered()
	values := append(edgeValues(typ), leastNormal>>1|1, leastNormal>>2|2)
	var left, right []uint64
	for _, x := range values {
		left, right = append(left, slices.Repeat([]uint64{x}, len(values))...), append(right, values...)
	}
	a, b := pack(typ, left...), pack(typ, right...)
	for _, srcs := range [][][]byte{{a, b}, {a, b, a}} {
		got, want := make([]byte, len(a)), make([]byte, len(a))
		Reference(typ, op, pointer(want), pointers(srcs...), len(left))
		fpmode.Flushing(func() { d.many(typ, op, pointer(got), pointers(srcs...), len(left)) })
		for i := range left {
			g, w := LoadBits(pointer(got[i*size:]), size), LoadBits(pointer(want[i*size:]), size)
			flushed := !typ.Narrow() && w&^sign < leastNormal && g == w&sign
			if g != w && !flushed && (!typ.IsNaN(g) || !typ.IsNaN(w)) {
				t.Errorf("%v of the %v values %#x and %#x is %#x, want %#x", op, typ, left[i], right[i], g, w)
				return
			}
		}
	}
}
