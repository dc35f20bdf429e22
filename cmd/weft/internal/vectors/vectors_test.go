package vectors

import (
	"math"
	"testing"

	"github.com/weftfabric/weft/cmd/weft/internal/fold"
	"github.com/weftfabric/weft/internal/kernel"
)

// Package compare checks the files against NumPy.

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
