package weft

import "github.com/weftfabric/weft/reduce"

type (
	// Op is a reduction: [Add], [Max], [Min], [Avg], [Prod], [And], [Or] or [Xor].
	Op = reduce.Op
	// Element is any type that ranks can exchange and reduce.
	Element = reduce.Element
)

// The operations. Max and Min are Go's builtins; Add and Prod wrap for integers.
// Avg is the sum divided by the number of ranks, or by two in an exchange. It is an error for integers.
// And, Or and Xor are bitwise, and an error for anything but integers.
const (
	Add  = reduce.Add
	Max  = reduce.Max
	Min  = reduce.Min
	Avg  = reduce.Avg
	Prod = reduce.Prod
	And  = reduce.And
	Or   = reduce.Or
	Xor  = reduce.Xor
)
