package arena

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call grants its peers the right to write its result. If it fails while one of them is frozen in the middle of that,
// it detaches those pages: this process goes on with a private copy, and the peer's writes reach only the file.
//
// The first and last of those pages may hold other data too. This process's own writes to it are safe at every moment.
// Another call's peers would write to the file, so no page is ever in two grants.

// grants records the pages that are taken, and so cannot be granted now.
type grants struct {
	mu       sync.Mutex
	spans    []span                       // sorted and disjoint: those of running calls, detached ones, and exposed blocks
	detached atomic.Pointer[[]detachment] // replaced under the arena's lock, never changed
}

// detachment is a grant of which some pages are private.
type detachment struct {
	span
	group blockID // the group's block, which the frozen peer holds until it leaves
}

func pagesOf(address uint64, bytes int) span {
	before := address % uint64(os.Getpagesize())
	return span{address - before, wholePages(int(before) + bytes)}
}

func (g *grants) add(s span) (added bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	i, _ := slices.BinarySearchFunc(g.spans, s, byStart)
	if i > 0 && g.spans[i-1].overlaps(s) || i < len(g.spans) && g.spans[i].overlaps(s) {
		return false
	}
	g.spans = slices.Insert(g.spans, i, s)
	return true
}

func (g *grants) remove(start uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i, found := slices.BinarySearchFunc(g.spans, span{start: start}, byStart); found {
		g.spans = slices.Delete(g.spans, i, i+1)
	}
}

func (g *grants) detachments() []detachment {
	if all := g.detached.Load(); all != nil {
		return *all
	}
	return nil
}

func (g *grants) isDetached(s span) bool {
	return slices.ContainsFunc(g.detachments(), func(d detachment) bool { return d.overlaps(s) })
}

// Grant is Address for memory that peers are to write. Unless it is zero, Revoke follows when none can be writing.
func (a *Arena) Grant(p unsafe.Pointer, bytes int) uint64 {
	address := a.addressOf(p, bytes)
	if address == 0 || !a.grants.add(pagesOf(address, bytes)) {
		return 0
	}
	return address
}

// Revoke ends a grant.
func (a *Arena) Revoke(address uint64) { a.grants.remove(pagesOf(address, 0).start) }

// Detach replaces Revoke when a peer may yet write to some parts of the grant. group is the handle of their group's block.
// The parts keep their contents. Until its allocation is freed, the whole grant is out of all peers' reach.
func (a *Arena) Detach(address uint64, bytes int, parts []Part, group uint64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	// This comes first, so that no call offers the file for something that was written to the copy.
	all := append(slices.Clip(a.grants.detachments()), detachment{pagesOf(address, bytes), blockID{group, a.headerOf(group).serial.Load()}})
	a.grants.detached.Store(&all)

	spans := make([]span, len(parts))
	for i, part := range parts {
		spans[i] = pagesOf(address+uint64(part.Offset), part.Bytes)
	}
	slices.SortFunc(spans, byStart)
	var done uint64
	for _, s := range spans {
		if start := max(s.start, done); start < s.end() {
			if err := a.makePrivate(span{start, s.end() - start}); err != nil {
				return err
			}
			done = s.end()
		}
	}
	return nil
}

// makePrivate has the kernel copy each page on write, so that no write of another goroutine is lost.
func (a *Arena) makePrivate(s span) error {
	if err := a.remap(s, unix.MAP_PRIVATE|unix.MAP_NORESERVE); err != nil {
		return err
	}
	for at := s.start; at < s.end(); at += uint64(os.Getpagesize()) {
		(*atomic.Uint32)(a.at(at)).Add(0)
	}
	return nil
}

func (a *Arena) remap(s span, flags int) error {
	a.unpin(s)
	_, err := unix.MmapPtr(a.fd, int64(s.start), a.at(s.start), uintptr(s.size), unix.PROT_READ|unix.PROT_WRITE, flags|unix.MAP_FIXED)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	excludeFromCoreDumps(a.at(s.start), s.size)
	return nil
}

// reattach undoes Detach in a freed span, and reports whether it could: not while a frozen peer is still in its group.
func (a *Arena) reattach(s span) (attached bool) {
	if !a.grants.isDetached(s) {
		return true
	}
	rest := slices.DeleteFunc(slices.Clone(a.grants.detachments()), func(d detachment) bool {
		if !d.overlaps(s) || !a.dropped(d.group) || a.remap(d.span, unix.MAP_SHARED) != nil {
			return false
		}
		a.grants.remove(d.start)
		return true
	})
	a.grants.detached.Store(&rest)
	return !a.grants.isDetached(s)
}

// endQuarantines tries again to give back the spans that were freed while detached.
func (a *Arena) endQuarantines() {
	spans := a.quarantined
	a.quarantined = nil
	for _, s := range spans {
		a.deallocate(s)
	}
}
