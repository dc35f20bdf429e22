package arena

import (
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/sysmem"
)

// region is memory that the user points to: an allocation, or the contents of an exposed block.
type region struct {
	span
	since   engine.Epoch
	isBlock bool
	release func() // frees its pages, with the arena locked
}

// maxUnfreed is a quarter of the mappings that Linux allows a process by default. Each region that is unfreed at Close
// stays as one mapping. A process with more keeps their whole extents instead, which the kernel merges.
const maxUnfreed = 16 << 10

// Alloc is [engine.Transport.Alloc].
func (a *Arena) Alloc(bytes int) (unsafe.Pointer, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken, p, err := a.allocate(bytes)
	if err != nil {
		return nil, err
	}
	a.addRegion(taken, false, func() { a.deallocate(taken) })
	return p, nil
}

// AllocLasting is [engine.LastingTransport]'s. The file stays mapped until the memory is freed.
func (a *Arena) AllocLasting(bytes int) (p unsafe.Pointer, free func(), err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken, p, err := a.allocate(bytes)
	if err != nil {
		return nil, nil, err
	}
	a.users++
	since := engine.NewEpoch(p, uintptr(taken.size))
	return p, func() { a.releaseAfterCalls(since, func() { a.deallocate(taken) }) }, nil
}

// Free is [engine.Transport.Free]. The memory goes once no running call can be using it.
func (a *Arena) Free(p unsafe.Pointer) error {
	if found := a.freeRegion(p, false); !found {
		return engine.ErrNotAllocated
	}
	return nil
}

func (a *Arena) addRegion(s span, isBlock bool, release func()) {
	a.regions[a.at(s.start)] = region{s, engine.NewEpoch(a.at(s.start), uintptr(s.size)), isBlock, release}
}

// freeRegion frees the region of that kind at p once running calls have ended, and reports whether there was one.
func (a *Arena) freeRegion(p unsafe.Pointer, isBlock bool) bool {
	a.mu.Lock()
	r, found := a.regions[p]
	if !found || r.isBlock != isBlock {
		a.mu.Unlock()
		return false
	}
	delete(a.regions, p)
	a.users++
	a.mu.Unlock()
	a.releaseAfterCalls(r.since, r.release)
	return true
}

// releaseAfterCalls frees memory that counts as a user.
func (a *Arena) releaseAfterCalls(since engine.Epoch, release func()) {
	engine.AfterCalls(since, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		release()
		_ = a.dropUser() // any Close has already returned, so nobody can receive the error
	})
}

// Close frees everything, once no running call of another group can be using it. It leaves zeroed private memory
// in place of what the user has not freed, so that a stale slice neither faults nor reaches another group.
func (a *Arena) Close() error {
	a.mu.Lock()
	oldest := engine.Epoch(math.MaxUint64)
	var unfreed []*engine.Unfreed
	for p, r := range a.regions {
		oldest = min(oldest, r.since)
		unfreed = append(unfreed, &engine.Unfreed{
			Start: uintptr(p), End: uintptr(p) + uintptr(r.size), Since: r.since, Release: func() { a.freeAfterClose(p) },
		})
	}
	a.keepsGaps = len(unfreed) > 0 && engine.MarkGone(unfreed) > a.maxUnfreed
	a.mu.Unlock()

	result := make(chan error, 1)
	engine.AfterCalls(oldest, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		result <- a.dropUser()
	})
	select {
	case err := <-result:
		return err
	default:
		return nil
	}
}

// dropUser counts one user less. The last unmaps the file.
func (a *Arena) dropUser() error {
	a.users--
	if a.users > 0 {
		return nil
	}
	regions := slices.SortedFunc(maps.Values(a.regions), func(x, y region) int { return byStart(x.span, y.span) })
	for _, r := range regions {
		r.release() // the file lasts as long as any rank
	}
	var errs []error
	for i := range a.mappings {
		if m := a.mappings[i].Load(); m != nil {
			n := 0
			for n < len(regions) && regions[n].start < m.start+m.size {
				n++
			}
			errs, regions = append(errs, m.close(regions[:n], a.keepsGaps)), regions[n:]
		}
	}
	// Unfreed regions keep the Arena alive, so drop what they do not need.
	a.mappings, a.free, a.created, a.quarantined, a.opened = nil, nil, nil, nil, nil
	return errors.Join(append(errs, unix.Close(a.fd))...)
}

// close unmaps an extent, but leaves zeroed private memory in place of its regions, which are sorted.
func (m *mapping) close(regions []region, keepGaps bool) error {
	if len(regions) == 0 {
		return unmap(m.base, m.size)
	}
	sysmem.Unpin(m.base, int(m.size))
	_, err := unix.MmapPtr(-1, 0, m.base, uintptr(m.size), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_FIXED|unix.MAP_NORESERVE)
	if err != nil || keepGaps {
		return os.NewSyscallError("mmap", err)
	}
	gap := m.start
	unmapUpTo := func(end uint64) {
		if gap < end {
			err = errors.Join(err, unmap(unsafe.Add(m.base, gap-m.start), end-gap))
		}
	}
	for _, r := range regions {
		unmapUpTo(r.start)
		gap = r.end()
	}
	unmapUpTo(m.start + m.size)
	return err
}

// unmap also unpins, since the kernel will hand these addresses out again.
func unmap(p unsafe.Pointer, bytes uint64) error {
	sysmem.Unpin(p, int(bytes))
	return os.NewSyscallError("munmap", unix.MunmapPtr(p, uintptr(bytes)))
}

// freeAfterClose frees a region after Close.
func (a *Arena) freeAfterClose(p unsafe.Pointer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.regions[p]
	delete(a.regions, p)
	if a.users > 0 {
		r.release()
	} else {
		_ = unmap(p, r.size) // at worst the addresses stay
	}
}
