package compare

import (
	"fmt"
	"strconv"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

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
	switch unused := 64 - 8*t.Size(); t.Class() {
	case abi.Float:
		v.Text = strconv.FormatFloat(t.Decode(bits), 'g', -1, max(32, 8*t.Size()))
	case abi.Signed:
		v.Text = strconv.FormatInt(int64(bits)<<unused>>unused, 10)
	case abi.Unsigned:
		v.Text = strconv.FormatUint(bits, 10)
	}
	return v
}
