package engine

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

var errGone = errors.New("the slice is Alloc memory whose Comm has closed")

// Remains is memory that was never freed, and whose contents went when its last Comm closed.
type Remains struct {
	Start, End uintptr
	Since      Moment // when it was allocated
	Release    func() // gives back its addresses

	freed atomic.Bool
}

var remains struct {
	sync.Mutex                            // among writers
	sorted     atomic.Pointer[[]*Remains] // nil if there are none; replaced, never changed
}

func allRemains() []*Remains {
	if sorted := remains.sorted.Load(); sorted != nil {
		return *sorted
	}
	return nil
}

// MarkGone makes calls refuse this memory until it is freed. It returns how many Remains the process now has.
func MarkGone(more []*Remains) int {
	remains.Lock()
	defer remains.Unlock()
	all := slices.Concat(allRemains(), more)
	slices.SortFunc(all, func(a, b *Remains) int { return cmp.Compare(a.Start, b.Start) })
	setRemains(all)
	return len(all)
}

func setRemains(sorted []*Remains) {
	if len(sorted) == 0 {
		remains.sorted.Store(nil)
	} else {
		remains.sorted.Store(&sorted)
	}
}

// remainsAt returns the Remains that a pointer is in, or nil.
func remainsAt(p unsafe.Pointer) *Remains {
	all, address := allRemains(), uintptr(p)
	if len(all) == 0 || address < all[0].Start || address >= all[len(all)-1].End {
		return nil // as for nearly all of the Go heap
	}
	i, _ := slices.BinarySearchFunc(all, address, func(r *Remains, address uintptr) int { return cmp.Compare(r.End-1, address) })
	if address < all[i].Start {
		return nil
	}
	return all[i]
}

// gone reports whether either buffer is Alloc memory whose contents have gone.
func gone(src, dst unsafe.Pointer) bool { return remains.sorted.Load() != nil && eitherGone(src, dst) }

//go:noinline
func eitherGone(src, dst unsafe.Pointer) bool { return Gone(src) || Gone(dst) }

// Gone reports whether a pointer is into Alloc memory whose contents have gone.
func Gone(p unsafe.Pointer) bool { return remainsAt(p) != nil }

func (r *Remains) free() {
	if r.freed.Swap(true) {
		return
	}
	AfterCalls(r.Since, func() {
		remains.Lock()
		setRemains(slices.DeleteFunc(slices.Clone(allRemains()), func(other *Remains) bool { return other == r }))
		remains.Unlock()
		r.Release() // last, since the addresses may then become anyone's
	})
}
