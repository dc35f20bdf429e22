package calls

import (
	"math"
	"slices"
	"testing"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

func TestEveryKindHasARowThatAgreesWithTheEngine(t *testing.T) {
	for kind := range plan.Kind(plan.NumKinds) {
		if kind == plan.Split || kind == plan.Agree {
			continue
		}
		c := Find(kind.String())
		if c == nil || c.BenchOnly {
			t.Errorf("%v has no row", kind)
			continue
		}
		row := [...]bool{c.Exchange(), c.Reduces && !c.Folds, c.Folds, c.Scans(), c.Scatters, c.Gathers(), c.ToRoot, c.Senders == Root, c.Uneven}
		traits := [...]bool{kind.Exchange(), kind.Reduces(), kind.Folds(), kind.Scans(), kind.Scatters(), kind.Gathers(), kind.ToRoot(), kind.FromRoot(), kind.Uneven()}
		if row != traits {
			t.Errorf("%v: the row says %v, and the engine %v", kind, row, traits)
		}
	}
}

func TestEveryTypeIsInstantiated(t *testing.T) {
	for _, typ := range kernel.Types() {
		if ElementOf(typ).Name != typ.String() {
			t.Errorf("%v is not in its place in Named", typ)
		}
	}
}

func TestFloatInputsSumExactly(t *testing.T) {
	for _, typ := range kernel.Types() {
		if !typ.Float() {
			continue
		}
		values, raw := make([]float64, 256), NewExact(typ).values
		for i := range values {
			values[i] = typ.Decode(Bits(typ, raw, i))
		}
		inexact := func(v float64) bool { return math.Mod(v*64, 1) != 0 || v < -2 || v > 2 }
		if slices.ContainsFunc(values, inexact) || !slices.IsSorted(values) || values[159] >= values[192] || values[63] >= values[96] {
			t.Errorf("%v: the values are %v", typ, values)
		}
	}
}

func TestEveryRankShowsInABitwiseResult(t *testing.T) {
	const ranks, bytes = 64, 512
	for _, op := range []kernel.Op{kernel.And, kernel.Or, kernel.Xor} {
		inputs := make([][]byte, ranks)
		for rank := range inputs {
			inputs[rank] = Buffer(bytes)
			NewExact(kernel.Int16).Fill(inputs[rank], 1, uint64(rank), op, rank, ranks)
		}
		want := reference(kernel.Int16, op, inputs)
		for rank := range inputs {
			if slices.Equal(reference(kernel.Int16, op, slices.Concat(inputs[:rank], inputs[rank+1:])), want) {
				t.Errorf("%v is the same without rank %d", op, rank)
			}
		}
	}
}

func TestWrongComparesBits(t *testing.T) {
	nan, minusZero := float32(math.NaN()), float32(math.Copysign(0, -1))
	for _, typ := range kernel.Types() {
		if !typ.Float() {
			continue
		}
		want := floats(typ, []float32{nan, 1, nan, minusZero})
		want[typ.Size()-1] ^= 0x80 // another NaN
		count, first := Wrong(typ, floats(typ, []float32{nan, nan, 1, 0}), want)
		if count != 4 || first != 0 {
			t.Errorf("%v: %d are wrong from element %d, want 4 from 0", typ, count, first)
		}
	}
}
