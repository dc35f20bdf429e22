// Package elem says how the elements of a Go type are reduced and moved, and how ranks tell types apart.
package elem

import (
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

// Other is the code of a type that is not a [reduce.Element].
const Other = kernel.Other

// TypeOf returns the code of T, or Other; int and uint count as the sized integer of their width.
func TypeOf[T any]() kernel.Type {
	return kernel.TypeOf[T, reduce.Float16, reduce.BFloat16, reduce.Float8E4M3, reduce.Float8E4M3FN, reduce.Float8E5M2]()
}
