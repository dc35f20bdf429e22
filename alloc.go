package weft

import "unsafe"

// Alloc returns n zeroed elements that peers reach without a copy, which makes large calls between
// processes faster. It is local, not collective, and ranks may mix such memory with ordinary slices.
// More than the machine has is an error, which does not break the Comm.
//
// The contents last until [Free], or until this Comm and all related to it by Split are closed: copy out what
// must outlive them. Memory that was never freed then reads as zeros, passing it to a call is an error, and it keeps its
// addresses until it is freed. After a failed call peers may still write to it.
//
// Under [Run] the memory is the garbage collector's and keeps its contents, so tests there do not show
// a use after Free or Close.
func Alloc[T Element](c *Comm, n int) ([]T, error) {
	p, err := c.engine().Alloc(n, int(unsafe.Sizeof(*new(T))))
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return []T{}, nil
	}
	return unsafe.Slice((*T)(p), n), nil
}

// Free gives back a slice from [Alloc], which must start where that one did. Calls that are running keep the
// memory until they return. Any later use is a bug, as in C: the slice may alias another, or fault.
//
// Free works on a broken Comm. On a closed one it returns an error, but still gives back the addresses
// of memory whose contents have gone.
func Free[T Element](c *Comm, s []T) error {
	if cap(s) == 0 {
		return nil
	}
	return c.engine().Free(start(s))
}
