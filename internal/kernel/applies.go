package kernel

import (
	"fmt"
	"math"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// applicable has a bit for each operation of each type. It makes Applies, which every small call needs, one load.
var applicable = func() (sets [math.MaxUint8 + 1]uint8) {
	for t := range sets {
		for _, op := range Ops() {
			if op.AppliesTo(Type(t)) {
				sets[t] |= 1 << op
			}
		}
	}
	return sets
}()

const _ uint8 = 1 << (abi.NumOps - 1) // the last operation has a bit

// Applies reports whether op is an operation that elements of type t have.
func Applies(t Type, op Op) bool { return applicable[t]>>op&1 != 0 }

// Refusal says why an operation does not apply.
func Refusal(t Type, op Op) error {
	switch {
	case !op.Valid():
		return fmt.Errorf("unknown operation %d: want %s", op, OpChoices())
	case op.Bitwise():
		return fmt.Errorf("bitwise %v needs integer elements, not %v", op, t)
	}
	return fmt.Errorf("%v needs floating-point elements, not %v: add, and divide the sum", op, t)
}
