package abi

import (
	"fmt"
	"strings"
)

// Op is a reduction. The values equal those of weft_op in native/weft.h.
type Op uint8

// The operations.
const (
	Add Op = iota
	Max
	Min
	Avg
	Prod
	And
	Or
	Xor

	NumOps = iota
)

var ops = [NumOps]struct {
	name            string
	rounds, bitwise bool
}{
	Add:  {name: "add", rounds: true},
	Max:  {name: "max"},
	Min:  {name: "min"},
	Avg:  {name: "avg", rounds: true},
	Prod: {name: "prod", rounds: true},
	And:  {name: "and", bitwise: true},
	Or:   {name: "or", bitwise: true},
	Xor:  {name: "xor", bitwise: true},
}

// Ops returns every operation.
func Ops() []Op { return upTo[Op](NumOps) }

// ParseOp is the inverse of [Op.String].
func ParseOp(name string) (Op, error) { return parse("operation", name, Ops()) }

// OpChoices lists the constants for a message, as "Add, Max, ... or Xor".
func OpChoices() string {
	var names []string
	for _, row := range ops {
		names = append(names, strings.ToUpper(row.name[:1])+row.name[1:])
	}
	return strings.Join(names[:NumOps-1], ", ") + " or " + names[NumOps-1]
}

// Rounds reports whether op rounds floats and wraps integers, rather than picking an operand or working on bits.
func (op Op) Rounds() bool { return ops[op].rounds }

// Bitwise reports whether op treats each bit apart, so that the width of an element does not matter.
func (op Op) Bitwise() bool { return ops[op].bitwise }

// AppliesTo reports whether elements of type t have op. Only floats have an average, and only integers the bitwise operations.
func (op Op) AppliesTo(t Type) bool {
	switch {
	case !op.Valid():
		return false
	case op == Avg:
		return t.Valid() && t.Float()
	case op.Bitwise():
		return t.Valid() && !t.Float()
	}
	return true
}

// Valid reports whether op is one of the constants.
func (op Op) Valid() bool { return op < NumOps }

// String returns a name such as "add".
func (op Op) String() string {
	if !op.Valid() {
		return fmt.Sprintf("Op(%d)", uint8(op))
	}
	return ops[op].name
}

// Accumulator returns the type that holds the partial results of op over this many operands of type t.
// It is float32 where a narrow float would otherwise be rounded more than once.
func Accumulator(t Type, op Op, operands int) Type {
	if t.Narrow() && op.Rounds() && operands > 2 {
		return Float32
	}
	return t
}
