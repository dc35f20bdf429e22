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

// Unfreed is memory that was never freed, and whose contents went when its last Comm closed.
type Unfreed struct {
	Start, End uintptr
	Since      Epoch  // when it was allocated
	Release    func() // gives back its addresses

	freed atomic.Bool
}

var unfreed struct {
	sync.Mutex                            // among writers
	sorted     atomic.Pointer[[]*Unfreed] // nil if there are none; replaced, never changed
}

func allUnfreed() []*Unfreed {
	if sorted := unfreed.sorted.Load(); sorted != nil {
		return *sorted
	}
	return nil
}

// MarkGone makes calls refuse this memory until it is freed. It returns how many such allocations the process now has.
func MarkGone(more []*Unfreed) int {
	unfreed.Lock()
	defer unfreed.Unlock()
	all := slices.Concat(allUnfreed(), more)
	slices.SortFunc(all, func(a, b *Unfreed) int { return cmp.Compare(a.Start, b.Start) })
	setUnfreed(all)
	return len(all)
}

func setUnfreed(sorted []*Unfreed) {
	if len(sorted) == 0 {
		unfreed.sorted.Store(nil)
	} else {
		unfreed.sorted.Store(&sorted)
	}
}

// unfreedAt returns the allocation that a pointer is in, or nil.
func unfreedAt(p unsafe.Pointer) *Unfreed {
	all, address := allUnfreed(), uintptr(p)
	if len(all) == 0 || address < all[0].Start || address >= all[len(all)-1].End {
		return nil // as for nearly all of the Go heap
	}
	i, _ := slices.BinarySearchFunc(all, address, func(r *Unfreed, address uintptr) int { return cmp.Compare(r.End-1, address) })
	if address < all[i].Start {
		return nil
	}
	return all[i]
}

// gone reports whether either buffer is Alloc memory whose contents have gone.
func gone(src, dst unsafe.Pointer) bool { return unfreed.sorted.Load() != nil && eitherGone(src, dst) }

//go:noinline
func eitherGone(src, dst unsafe.Pointer) bool { return Gone(src) || Gone(dst) }

// Gone reports whether a pointer is into Alloc memory whose contents have gone.
func Gone(p unsafe.Pointer) bool { return unfreedAt(p) != nil }

func (r *Unfreed) free() {
	if r.freed.Swap(true) {
		return
	}
	AfterCalls(r.Since, func() {
		unfreed.Lock()
		setUnfreed(slices.DeleteFunc(slices.Clone(allUnfreed()), func(other *Unfreed) bool { return other == r }))
		unfreed.Unlock()
		r.Release() // last, since the addresses may then become anyone's
	})
}
