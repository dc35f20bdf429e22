package weft

import "unsafe"

// Alloc returns n zeroed elements that peers reach without a copy, which makes large calls between
// processes faster. It is local, not collective, and ranks may mix such memory with ordinary slices.
// More than the machine has is an error, which does not break the Comm.
//
// The contents last until [Free], or until this Comm and all related to it by Split are closed: copy out what
// must outlive them. Touching the memory later is harmless. After a failed call peers may still write to it.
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

// Free gives back a slice from [Alloc], which must start where that one did and be in no running call.
func Free[T Element](c *Comm, s []T) error {
	if cap(s) == 0 {
		return nil
	}
	return c.engine().Free(start(s))
}
