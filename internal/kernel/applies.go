package kernel

import (
	"fmt"
	"math"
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

// Applies reports whether op is an operation that elements of type t have.
func Applies(t Type, op Op) bool { return applicable[t]>>op&1 != 0 }

// Refusal says why an operation does not apply.
func Refusal(t Type, op Op) error {
	if op.Valid() {
		return fmt.Errorf("%v needs floating-point elements, not %v: add, and divide the sum", op, t)
	}
	return fmt.Errorf("unknown operation %d: want %s", op, OpChoices())
}
