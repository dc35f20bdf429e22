package vectors

import (
	"math"
	"slices"
	"testing"

	"github.com/weftfabric/weft/cmd/weft/internal/fold"
	"github.com/weftfabric/weft/cmd/weft/internal/verdict"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// Package compare checks the files against NumPy.

// These results are judged exactly, so a loss fails if it changes one.
func TestLostRunChangesExactResults(t *testing.T) {
	const n = 200
	for _, typ := range []kernel.Type{kernel.Float8E5M2, kernel.Float8E4M3FN, kernel.Float32, kernel.Int8, kernel.Uint8, kernel.Int64} {
		for _, op := range []kernel.Op{kernel.Max, kernel.Min, kernel.Add, kernel.Prod, kernel.And, kernel.Or, kernel.Xor} {
			for _, ranks := range []int{2, 3, 21, 33, 64} {
				if s := (Set{Type: typ, Op: op, Ranks: ranks}); kernel.Applies(typ, op) && verdict.Exact(s.rule(), ranks) {
					checkLosses(t, s, n)
				}
			}
		}
	}
}

func checkLosses(t *testing.T, s Set, n int) {
	inputs := make([]fold.Piece, s.Ranks)
	for rank := range inputs {
		inputs[rank] = fold.NewPiece(s.Type, n)
		expect.NoError(t, s.Input(rank)(inputs[rank]))
	}
	folder, err := fold.New(s.rule(), n)
	expect.NoError(t, err)
	reduce := func(inputs []fold.Piece) fold.Piece {
		result := fold.NewPiece(s.Type, n)
		expect.NoError(t, folder.Fold(result, len(inputs), func(rank int, p fold.Piece) error {
			copy(p.Data, inputs[rank].Data)
			return nil
		}))
		return result
	}
	want := reduce(inputs)
	for rank := range inputs {
		got, unchanged := reduce(slices.Concat(inputs[:rank], inputs[rank+1:])), 0
		for i := range n {
			x, y := want.Bits(i), got.Bits(i)
			if unchanged++; verdict.Distance(s.Type, x, y) != 0 && (!s.Type.IsNaN(x) || !s.Type.IsNaN(y)) {
				unchanged = 0
			}
			if unchanged == verdict.RunLen {
				t.Errorf("%v of %v: rank %d of %d can lose the run that ends at %d", s.Op, s.Type, rank, s.Ranks, i)
				return
			}
		}
	}
}

func TestHasEveryKindOfEdge(t *testing.T) {
	for _, typ := range kernel.Types() {
		for _, op := range []kernel.Op{kernel.Add, kernel.Prod, kernel.Avg} {
			if !typ.Float() || typ == kernel.Float64 { // exact results are computed in float64
				continue
			}
			s := Set{Type: typ, Op: op, Ranks: 2}
			found := map[string]bool{"infinity": typ == kernel.Float8E4M3FN, "overflow": op == kernel.Avg}
			a, b := s.generator(0), s.generator(1)
			pa, pb := fold.NewPiece(typ, s.Edges()), fold.NewPiece(typ, s.Edges())
			_, _ = a.fill(pa), b.fill(pb)
			for i := range s.Edges() {
				x, y := typ.Decode(pa.Bits(i)), typ.Decode(pb.Bits(i))
				exact := map[kernel.Op]float64{kernel.Add: x + y, kernel.Prod: x * y, kernel.Avg: (x + y) / 2}[op]
				bits := fold.Encode(typ, exact)
				rounded := typ.Decode(bits)
				for kind, is := range map[string]bool{
					"tie down":  exact == (rounded+typ.Decode(bits+1))/2 && exact < 4 && exact > 1,
					"tie up":    exact == (rounded+typ.Decode(bits-1))/2 && exact < 4 && exact > 1,
					"overflow":  math.Abs(exact) <= math.MaxFloat64 && !(math.Abs(rounded) <= math.MaxFloat64),
					"subnormal": bits > 0 && bits < fold.SmallestNormal(typ),
					"-0":        bits == fold.Sign(typ),
					"infinity":  math.IsInf(x, 0),
					"NaN":       math.IsNaN(x),
				} {
					found[kind] = found[kind] || is
				}
			}
			for kind, is := range found {
				if !is {
					t.Errorf("%v of %v has no %s", op, typ, kind)
				}
			}
		}
	}
}
