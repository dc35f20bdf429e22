package weft

import "github.com/weftfabric/weft/reduce"

type (
	// Op is a reduction: [Add], [Max] or [Min].
	Op = reduce.Op
	// Element is any type that ranks can exchange and reduce.
	Element = reduce.Element
)

// The operations. Max and Min are Go's builtins; Add wraps for integers.
const (
	Add = reduce.Add
	Max = reduce.Max
	Min = reduce.Min
)
