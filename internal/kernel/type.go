package kernel

import "github.com/weftfabric/weft/internal/kernel/abi"

// Type is an element type.
type Type = abi.Type

// The element types.
const (
	Float64      = abi.Float64
	Float32      = abi.Float32
	Float16      = abi.Float16
	BFloat16     = abi.BFloat16
	Float8E4M3   = abi.Float8E4M3
	Float8E4M3FN = abi.Float8E4M3FN
	Float8E5M2   = abi.Float8E5M2
	Int8         = abi.Int8
	Int16        = abi.Int16
	Int32        = abi.Int32
	Int64        = abi.Int64
	Uint8        = abi.Uint8
	Uint16       = abi.Uint16
	Uint32       = abi.Uint32
	Uint64       = abi.Uint64
)

// ParseType returns the type with a name such as "bfloat16".
func ParseType(name string) (Type, error) { return abi.ParseType(name) }

// Types returns every element type.
func Types() []Type { return abi.Types() }

// Op is a reduction.
type Op = abi.Op

// The operations.
const (
	Add  = abi.Add
	Max  = abi.Max
	Min  = abi.Min
	Avg  = abi.Avg
	Prod = abi.Prod
	And  = abi.And
	Or   = abi.Or
	Xor  = abi.Xor
)

// ParseOp returns the operation with a name such as "add".
func ParseOp(name string) (Op, error) { return abi.ParseOp(name) }

// Ops returns every operation.
func Ops() []Op { return abi.Ops() }

// OpChoices lists the operations for a message, as "Add, Max, ... or Xor".
func OpChoices() string { return abi.OpChoices() }

// Accumulator returns the type that holds the partial results of op over this many operands of type t.
// It is float32 where a narrow float would otherwise be rounded more than once.
func Accumulator(t Type, op Op, operands int) Type { return abi.Accumulator(t, op, operands) }

// Partial returns the operation that gives the partial results of op over this many operands, for [Finish] to complete.
// An average of more than two is a sum until its last step.
func Partial(op Op, operands int) Op {
	if op == Avg && operands > 2 {
		return Add
	}
	return op
}
