package arena

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/sysmem"
)

// piece is a span that has been taken.
type piece struct {
	span
	number uint64 // from 1, in the order of taking
}

// take finds room and backs it with zeroed pages now, so that running out is an error and not a later SIGBUS.
func (a *Arena) take(bytes int) (piece, unsafe.Pointer, error) {
	if err := sysmem.Check(int64(bytes)); err != nil {
		return piece{}, nil, err
	}
	a.reclaimBlocks()
	a.endQuarantines()
	size := wholePages(bytes)
	fits := func(s span) bool { return s.size >= size }
	for !slices.ContainsFunc(a.free, fits) {
		k := a.own.Load()
		if k == extentsPerRank {
			return piece{}, nil, fmt.Errorf("no room for %s more in this rank's shared memory", sysmem.Format(int64(bytes)))
		}
		extent := uint64(1) << (firstExtentShift + k)
		a.free = append(a.free, span{uint64(a.rank)<<spanShift + extent, extent})
		a.own.Add(1)
	}
	i := slices.IndexFunc(a.free, fits)
	s := span{a.free[i].start, size}
	p, err := a.Resolve(s.start, bytes)
	if err != nil {
		return piece{}, nil, err
	}
	a.punch(s) // in case a stale pointer has written here
	if err := a.back(s); err != nil {
		a.punch(s)
		return piece{}, nil, fmt.Errorf("reserving %s of shared memory: %w", sysmem.Format(int64(bytes)), err)
	}
	a.free[i] = span{s.start + size, a.free[i].size - size}
	if a.free[i].size == 0 {
		a.free = slices.Delete(a.free, i, i+1)
	}
	a.taken++
	return piece{s, a.taken}, p, nil
}

// back goes in steps because a signal, such as Go's preemption, undoes the call it interrupts.
func (a *Arena) back(s span) error {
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

// punch returns pages to the system; they read as zeros again. It cannot fail on a memfd that is not sealed against writes.
func (a *Arena) punch(s span) {
	if s.size > 0 {
		a.unpin(s)
		_ = unix.Fallocate(a.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(s.start), int64(s.size))
	}
}

// unpin goes before every change of the pages at an address, in each process that has handed that address out.
func (a *Arena) unpin(s span) { sysmem.Unpin(a.at(s.start), int(s.size)) }

// giveBack frees a piece's pages, and its addresses too unless they are quarantined.
func (a *Arena) giveBack(p piece) {
	s := p.span
	a.punch(s)
	if a.suspect(p) {
		a.quarantined = append(a.quarantined, p)
		return
	}
	i, _ := slices.BinarySearchFunc(a.free, s, func(x, y span) int { return cmp.Compare(x.start, y.start) })
	a.free = slices.Insert(a.free, i, s)
	for _, left := range [...]int{i, i - 1} {
		if left < 0 || left+1 >= len(a.free) {
			continue
		}
		next := a.free[left+1]
		if _, extent, _, _ := extentOf(next.start); a.free[left].start+a.free[left].size == next.start && next.start != extent {
			a.free[left].size += next.size
			a.free = slices.Delete(a.free, left+1, left+2)
		}
	}
}
