package engine

import "unsafe"

// workspace is what a Comm keeps for the calls that the engine builds from others, so that they do not allocate.
type workspace struct {
	asked Call // the user's call, for its signature
	part  Call // a step of the generic form

	// For the uneven calls.
	trade        Trade
	table, needs []int64
	scratch      []uint64
}

func (c *Comm) workspace() *workspace {
	if c.work == nil {
		c.work = new(workspace)
	}
	return c.work
}

// ask keeps the signature of a call, for another to carry.
func (w *workspace) ask(call *Call) *Call {
	w.asked = *call
	w.asked.Src.Ptr, w.asked.Dst.Ptr = nil, nil
	return &w.asked
}

// reserve returns scratch memory, which the generic form of a step leaves alone.
// A spare word keeps the address of its end inside the allocation.
func (w *workspace) reserve(bytes int) unsafe.Pointer {
	return unsafe.Pointer(&resize(&w.scratch, bytes/8+1)[0])
}

// resize gives a slice n words of any value. A short one still has cache lines of its own.
func resize[T int64 | uint64](s *[]T, n int) []T {
	if cap(*s) < n {
		*s = make([]T, max(n, 16))
	}
	return (*s)[:n]
}
