package compare

import (
	"fmt"
	"math"
	"strconv"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/minifloat"
)

// value returns the float of type t with these bits.
func value(t kernel.Type, bits uint64) float64 {
	var f float32
	switch t {
	case kernel.Float64:
		return math.Float64frombits(bits)
	case kernel.Float32:
		f = math.Float32frombits(uint32(bits))
	case kernel.Float16:
		f = minifloat.Float16.Widen(uint16(bits))
	case kernel.BFloat16:
		f = minifloat.WidenBFloat16(uint16(bits))
	case kernel.Float8E4M3:
		f = minifloat.E4M3.Widen(uint16(bits))
	case kernel.Float8E4M3FN:
		f = minifloat.E4M3FN.Widen(uint16(bits))
	case kernel.Float8E5M2:
		f = minifloat.E5M2.Widen(uint16(bits))
	}
	return float64(f)
}

func isNaN(t kernel.Type, bits uint64) bool { return t.Float() && math.IsNaN(value(t, bits)) }

// ordinal numbers a type's values in increasing order. The two zeros share a number, and infinity follows the largest value.
func ordinal(t kernel.Type, bits uint64) uint64 {
	sign := uint64(1) << (8*t.Size() - 1)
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
	switch unused := 64 - 8*t.Size(); {
	case t.Float():
		v.Text = strconv.FormatFloat(value(t, bits), 'g', -1, max(32, 8*t.Size()))
	case t.Signed():
		v.Text = strconv.FormatInt(int64(bits)<<unused>>unused, 10)
	default:
		v.Text = strconv.FormatUint(bits, 10)
	}
	return v
}
