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

	NumOps = iota
)

var ops = [NumOps]struct {
	name   string
	rounds bool
}{
	Add:  {"add", true},
	Max:  {"max", false},
	Min:  {"min", false},
	Avg:  {"avg", true},
	Prod: {"prod", true},
}

// Ops returns every operation.
func Ops() []Op { return upTo[Op](NumOps) }

// ParseOp is the inverse of [Op.String].
func ParseOp(name string) (Op, error) { return parse("operation", name, Ops()) }

// OpChoices lists the constants for a message, as "Add, Max, Min, Avg or Prod".
func OpChoices() string {
	var names []string
	for _, row := range ops {
		names = append(names, strings.ToUpper(row.name[:1])+row.name[1:])
	}
	return strings.Join(names[:NumOps-1], ", ") + " or " + names[NumOps-1]
}

// Rounds reports whether op rounds floats and wraps integers, rather than returning one of its operands.
func (op Op) Rounds() bool { return ops[op].rounds }

// AppliesTo reports whether elements of type t have op. Only floats have an average.
func (op Op) AppliesTo(t Type) bool { return op.Valid() && (op != Avg || t.Valid() && t.Float()) }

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
