package weft

import (
	"fmt"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
)

// Alloc returns n zeroed elements that peers reach without a copy, which makes large calls between
// processes faster. It is local, not collective, and ranks may mix such memory with ordinary slices.
// More than the machine has, or a type with pointers, is an error, which does not break the Comm.
//
// The contents last until [Free], or until this Comm and all related to it by Split are closed: copy out what
// must outlive them. Memory that was never freed then reads as zeros, passing it to a call is an error, and it keeps its
// addresses until it is freed.
//
// Under [Run] the memory is the garbage collector's and keeps its contents, so tests there do not show
// a use after Free or Close.
func Alloc[T any](c *Comm, n int) ([]T, error) {
	layout := elem.LayoutOf[T]()
	if layout.Err != nil {
		return nil, fmt.Errorf("weft: Alloc: %w", layout.Err)
	}
	asked := n
	if layout.Size() == 0 {
		asked = min(n, 0) // only the Comm and the sign are checked
	}
	p, err := c.engine().Alloc(asked, max(layout.Size(), 1))
	if err != nil {
		return nil, err
	}
	if asked == 0 {
		return make([]T, n), nil
	}
	return unsafe.Slice((*T)(p), n), nil
}

// Free gives back a slice from [Alloc], which must start where that one did. Calls that are running keep the
// memory until they return. Any later use is a bug, as in C: the slice may alias another, or fault.
//
// Free works on a broken Comm. On a closed one it returns an error, but still gives the memory back,
// so it may be deferred in a goroutine that another's Close interrupts.
func Free[T any](c *Comm, s []T) error {
	if cap(s) == 0 || unsafe.Sizeof(s[0]) == 0 {
		return nil
	}
	return c.engine().Free(unsafe.Pointer(unsafe.SliceData(s)))
}
