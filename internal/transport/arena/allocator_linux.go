package arena

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/sysmem"
)

// allocate finds room and backs it with zeroed pages now, so that running out is an error and not a later SIGBUS.
func (a *Arena) allocate(bytes int) (span, unsafe.Pointer, error) {
	a.reclaimBlocks()
	a.endQuarantines()
	var s span
	var punched bool
	err := sysmem.Commit(int(wholePages(bytes)), func(offset, n int) (err error) {
		if offset == 0 {
			if s, err = a.findRoom(bytes); err != nil {
				return err
			}
			punched = a.punch(s) // in case a stale pointer has written here
		}
		part := span{s.start + uint64(offset), uint64(n)}
		if err := a.populate(part); err != nil {
			return fmt.Errorf("reserving %s of shared memory: %w", sysmem.Format(int64(bytes)), err)
		}
		if !punched {
			clear(unsafe.Slice((*byte)(a.at(part.start)), n))
		}
		return nil
	})
	if err != nil {
		if s.size > 0 {
			a.deallocate(s)
		}
		return span{}, nil, err
	}
	return s, a.at(s.start), nil
}

// findRoom takes mapped addresses off the free list.
func (a *Arena) findRoom(bytes int) (span, error) {
	size := wholePages(bytes)
	fits := func(s span) bool { return s.size >= size }
	for !slices.ContainsFunc(a.free, fits) {
		k := a.own.Load()
		if k == extentsPerRank {
			return span{}, fmt.Errorf("no room for %s more in this rank's shared memory", sysmem.Format(int64(bytes)))
		}
		extent := uint64(1) << (firstExtentShift + k)
		a.free = append(a.free, span{uint64(a.rank)<<spanShift + extent, extent})
		a.own.Add(1)
	}
	i := slices.IndexFunc(a.free, fits)
	s := span{a.free[i].start, size}
	if _, err := a.Resolve(s.start, bytes); err != nil {
		return span{}, err
	}
	a.free[i] = span{s.end(), a.free[i].size - size}
	if a.free[i].size == 0 {
		a.free = slices.Delete(a.free, i, i+1)
	}
	return s, nil
}

// populate backs a span with pages. It goes in steps because a signal, such as Go's preemption, undoes the call it interrupts.
func (a *Arena) populate(s span) error {
	const step = 2 << 20
	for done := uint64(0); done < s.size; {
		switch err := unix.Fallocate(a.fd, 0, int64(s.start+done), int64(min(step, s.size-done))); {
		case err == nil:
			done += step
		case !errors.Is(err, unix.EINTR):
			return err
		}
	}
	return nil
}

// punch returns pages to the system, and reports whether it could. If not, as under gVisor, they keep their contents.
func (a *Arena) punch(s span) (zeroed bool) {
	if s.size == 0 {
		return true
	}
	a.unpin(s)
	return unix.Fallocate(a.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(s.start), int64(s.size)) == nil
}

// unpin must precede every change of the pages at an address, in each process that has given that address to the user.
func (a *Arena) unpin(s span) { sysmem.Unpin(a.at(s.start), int(s.size)) }

// deallocate frees a span's pages, and its addresses too unless a frozen peer may still write there.
func (a *Arena) deallocate(s span) {
	a.punch(s)
	if attached := a.reattach(s); !attached {
		a.quarantined = append(a.quarantined, s)
		return
	}
	i, _ := slices.BinarySearchFunc(a.free, s, byStart)
	a.free = slices.Insert(a.free, i, s)
	for _, left := range [...]int{i, i - 1} {
		if left < 0 || left+1 >= len(a.free) {
			continue
		}
		next := a.free[left+1]
		if _, extent, _, _ := extentOf(next.start); a.free[left].end() == next.start && next.start != extent {
			a.free[left].size += next.size
			a.free = slices.Delete(a.free, left+1, left+2)
		}
	}
}
