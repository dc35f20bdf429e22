// Package elem maps Go's element types to the kernels' type codes.
package elem

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/reduce"
)

// TypeOf returns the code of T; int and uint count as the sized integer of their width.
func TypeOf[T reduce.Element]() kernel.Type {
	return abi.TypeOfPointer[unsafe.Sizeof(*new(T))]((*T)(nil))
}
