package kernel

import "fmt"

// Applies reports whether op is an operation that elements of type t have.
func Applies(_ Type, op Op) bool { return op.Valid() }

// Refusal says why an operation does not apply.
func Refusal(_ Type, op Op) error {
	return fmt.Errorf("unknown operation %d: want %s", op, OpChoices())
}
