package calls

import (
	"math"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/reduce"
)

// The calls that take a fold get [reduce.Into] for the types that it has, and Compose for the rest.

// Compose is a fold that does not commute. Each byte is a symmetry of a polygon of 128 corners:
// a rotation by its upper seven bits, and a reflection if it is odd.
func Compose[T any](acc, next []T) {
	a := As[byte](acc)
	for i, b := range As[byte](next) {
		if a[i]&1 != 0 {
			b = -b
		}
		a[i] += b
	}
}

func into[T weft.Element](op weft.Op) func(acc, next []T) {
	return func(acc, next []T) {
		if err := reduce.Into(acc, acc, next, op); err != nil {
			panic(err) // which becomes the call's error
		}
	}
}

func invokeFold[T any](name string, a *args[T], fold func(acc, next []T)) func() error {
	if name == ReduceFunc {
		return func() error { return weft.ReduceFunc(a.ctx, a.Comm, a.src, a.dst, a.Root, fold) }
	}
	return func() error { return weft.AllReduceFunc(a.ctx, a.Comm, a.src, a.dst, fold) }
}

// folded is what those folds make of the operands. Unlike a reduction, it rounds a narrow float at every step.
func folded(e *Element, op kernel.Op, operands [][]byte) []byte {
	acc := slices.Clone(operands[0])
	for _, next := range operands[1:] {
		if e.class == plain {
			acc = reference(e.Type, op, [][]byte{acc, next})
		} else {
			Compose(acc, next)
		}
	}
	return acc
}

// Scanned returns what [Call.Expected] gives each rank of a scan, in a time that grows only as the ranks do. No operand is a NaN.
func (c *Call) Scanned(t kernel.Type, op kernel.Op, operands [][]byte) (results [][]byte) {
	if c.Senders == BeforeSelf {
		results, operands = append(results, identity(t, op, len(operands[0]))), operands[:len(operands)-1]
	}
	wide := kernel.Accumulator(t, op, math.MaxInt)
	var partial []byte
	for rank, next := range operands {
		if n := len(next) / t.Size(); wide != t {
			widened := Buffer(n * wide.Size())
			kernel.Widen(t, pointer(widened), pointer(next), n)
			next = widened
		}
		if rank > 0 {
			next = reference(wide, kernel.Partial(op, math.MaxInt), [][]byte{partial, next})
		}
		result := slices.Clone(next)
		if partial = next; op == kernel.Avg && wide == kernel.Float64 {
			divide(As[float64](result), rank+1)
		} else if op == kernel.Avg {
			divide(As[float32](result), rank+1)
		}
		if wide != t {
			result = floats(t, As[float32](result))
		}
		results = append(results, result)
	}
	return results
}

func divide[T float32 | float64](sums []T, operands int) {
	for i := range sums {
		sums[i] /= T(operands)
	}
}

// identity returns so many bytes of the value that changes no result of op.
func identity(t kernel.Type, op abi.Op, bytes int) []byte {
	out := Buffer(bytes)
	kernel.Fill(t, pointer(out), identityBits(t, op), bytes/t.Size())
	return out
}

func identityBits(t kernel.Type, op abi.Op) uint64 {
	if t.Float() {
		most := math.Inf(1)
		if t == kernel.Float8E4M3FN {
			most = 448
		}
		value := map[abi.Op]float64{kernel.Add: 0, kernel.Prod: 1, kernel.Max: -most, kernel.Min: most}[op]
		return Bits(t, floats(t, []float32{float32(value)}), 0)
	}
	var least uint64
	if t.Signed() {
		least = 1 << (8*t.Size() - 1)
	}
	return map[abi.Op]uint64{kernel.Add: 0, kernel.Prod: 1, kernel.Max: least, kernel.Min: ^least, kernel.And: math.MaxUint64, kernel.Or: 0, kernel.Xor: 0}[op]
}
