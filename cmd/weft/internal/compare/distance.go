package compare

import (
	"fmt"
	"math"
	"strconv"

	"github.com/weftfabric/weft/cmd/weft/internal/fold"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Tolerance accepts an element that is within ULP steps, or that numpy.isclose accepts with these rtol and atol.
type Tolerance struct {
	ULP                uint64
	Relative, Absolute float64
}

// closeness returns numpy.isclose for elements of these types. It rounds each step as NumPy does, to agree at the very limit.
func (tol Tolerance) closeness(gotType, wantType kernel.Type) func(got, want uint64) bool {
	if tol.Relative == 0 && tol.Absolute == 0 {
		return func(_, _ uint64) bool { return false } // in float64, unequal 64-bit integers could pass
	}
	limitType := promoted(wantType)
	gapType := limitType
	if gotType.Size() > gapType.Size() {
		gapType = promoted(gotType)
	} else if gotType == kernel.BFloat16 && gapType == kernel.Float16 {
		gapType = kernel.Float32
	}
	round := func(t kernel.Type, v float64) float64 { return t.Decode(fold.Encode(t, v)) }
	rtol, atol := round(limitType, tol.Relative), round(limitType, tol.Absolute)
	return func(got, want uint64) bool {
		x, y := fold.Value(gotType, got), fold.Value(wantType, want)
		limit := round(limitType, atol+round(limitType, rtol*math.Abs(y)))
		return x == y || math.Abs(round(gapType, x-y)) <= limit && !math.IsInf(y, 0)
	}
}

// promoted returns numpy.result_type(t, 1.0).
func promoted(t kernel.Type) kernel.Type {
	if t == kernel.Float16 {
		return t
	}
	if t == kernel.Float32 || t == kernel.Float8E5M2 {
		return kernel.Float32
	}
	return kernel.Float64
}

// ordinal numbers a type's values in increasing order. The two zeros share a number, and infinity follows the largest value.
func ordinal(t kernel.Type, bits uint64) uint64 {
	sign := fold.Sign(t)
	switch {
	case t.Float() && bits&sign != 0:
		return sign - bits&^sign
	case t.Float() || t.Signed():
		return bits ^ sign
	}
	return bits
}

// distance counts the steps from one value to another. Neither is NaN.
func distance(t kernel.Type, x, y uint64) uint64 {
	x, y = ordinal(t, x), ordinal(t, y)
	return max(x, y) - min(x, y)
}

func newValue(t kernel.Type, bits uint64) Value {
	v := Value{Bits: fmt.Sprintf("0x%0*x", 2*t.Size(), bits)}
	switch t.Class() {
	case abi.Float:
		v.Text = strconv.FormatFloat(t.Decode(bits), 'g', -1, max(32, 8*t.Size()))
	case abi.Signed:
		v.Text = strconv.FormatInt(fold.Integer(t, bits), 10)
	case abi.Unsigned:
		v.Text = strconv.FormatUint(bits, 10)
	}
	return v
}
