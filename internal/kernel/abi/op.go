package abi

import "fmt"

// Op is a reduction. The values equal those of weft_op in native/weft.h.
type Op uint8

// The operations.
const (
	Add Op = iota
	Max
	Min

	NumOps = iota
)

var ops = [NumOps]struct {
	name string
	// rounds says that a float result may be inexact, rather than always one of the operands.
	rounds bool
}{
	Add: {name: "add", rounds: true},
	Max: {name: "max"},
	Min: {name: "min"},
}

// Ops returns every operation.
func Ops() []Op { return upTo[Op](NumOps) }

// ParseOp is the inverse of [Op.String].
func ParseOp(name string) (Op, error) { return parse("operation", name, Ops()) }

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
	if t.Narrow() && ops[op].rounds && operands > 2 {
		return Float32
	}
	return t
}
