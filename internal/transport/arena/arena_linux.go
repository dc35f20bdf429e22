package arena

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/sysmem"
)

const (
	firstExtentShift = 24
	extentsPerRank   = 16
	spanShift        = firstExtentShift + extentsPerRank
)

func wholePages(bytes int) uint64 {
	page := uint64(os.Getpagesize())
	return (uint64(bytes) + page - 1) / page * page
}

func fileBytes(ranks int) int64 { return int64(ranks) << spanShift }

// extentOf returns the index of the extent that holds an address among all ranks' extents, and its
// bounds. Extent k of a span is its second 2^(24+k) bytes; the first 2^24 are in none.
func extentOf(address uint64) (index int, start, size uint64, ok bool) {
	k := bits.Len64(address&(1<<spanShift-1)>>firstExtentShift) - 1
	if k < 0 {
		return 0, 0, 0, false
	}
	size = 1 << (firstExtentShift + k)
	return int(address>>spanShift)*extentsPerRank + k, address &^ (size - 1), size, true
}

type mapping struct {
	base    unsafe.Pointer
	start   uint64
	size    uint64
	exposed atomic.Bool // the user may hold a pointer into it
}

type span struct{ start, size uint64 }

// Arena is one rank's view of the file, and the allocator of its own span.
type Arena struct {
	fd, rank int
	mappings []atomic.Pointer[mapping]
	mapping  sync.Mutex
	own      atomic.Int32 // how many of its extents the allocator has opened
	poisoned atomic.Bool

	mu   sync.Mutex
	free []span // sorted
	live map[unsafe.Pointer]span
	lent []span // blocks, until their last holder has dropped them
}

// Create makes the file, as rank 0.
func Create(ranks int) (*Arena, error) {
	fd, err := unix.MemfdCreate("weft", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	if err := unix.Ftruncate(fd, fileBytes(ranks)); err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("sizing a sparse shared file, which needs an unlimited ulimit -f: %w", err)
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("sealing shared memory", err)
	}
	return Open(fd, 0, ranks)
}

// Open takes over a descriptor of rank 0's file, even if it fails.
func Open(fd, rank, ranks int) (*Arena, error) {
	var stat unix.Stat_t
	seals, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0)
	statErr := unix.Fstat(fd, &stat)
	if err != nil || statErr != nil || seals&unix.F_SEAL_SHRINK == 0 || stat.Size != fileBytes(ranks) {
		_ = unix.Close(fd)
		return nil, errors.New("rank 0 sent shared memory of the wrong kind or size")
	}
	return &Arena{fd: fd, rank: rank, mappings: make([]atomic.Pointer[mapping], ranks*extentsPerRank), live: map[unsafe.Pointer]span{}}, nil
}

// File returns the descriptor, to be sent to the other ranks.
func (a *Arena) File() int { return a.fd }

// Resolve checks an address that came from a peer, and maps it.
func (a *Arena) Resolve(address uint64, bytes int) (unsafe.Pointer, error) {
	index, start, size, ok := extentOf(address)
	if !ok || index >= len(a.mappings) || uint64(bytes) > start+size-address {
		return nil, engine.ErrCorrupt
	}
	m := a.mappings[index].Load()
	if m == nil {
		var err error
		if m, err = a.mapExtent(index, start, size); err != nil {
			return nil, err
		}
	}
	return unsafe.Add(m.base, address-start), nil
}

func (a *Arena) mapExtent(index int, start, size uint64) (*mapping, error) {
	a.mapping.Lock()
	defer a.mapping.Unlock()
	if m := a.mappings[index].Load(); m != nil {
		return m, nil
	}
	if size > uint64(^uintptr(0)>>1) {
		return nil, fmt.Errorf("%s of shared memory does not fit this architecture's addresses", sysmem.Format(int64(size)))
	}
	base, err := unix.MmapPtr(a.fd, int64(start), nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping %s of shared memory: %w", sysmem.Format(int64(size)), err)
	}
	// A core dump would otherwise fill every hole.
	_ = unix.Madvise(unsafe.Slice((*byte)(base), size), unix.MADV_DONTDUMP)
	m := &mapping{base: base, start: start, size: size}
	a.mappings[index].Store(m)
	return m, nil
}

// Address names memory of this rank's span for its peers. It is zero for any other.
func (a *Arena) Address(p unsafe.Pointer, bytes int) uint64 {
	for k := range int(a.own.Load()) {
		if m := a.mappings[a.rank*extentsPerRank+k].Load(); m != nil {
			if offset := uint64(uintptr(p) - uintptr(m.base)); offset < m.size && uint64(bytes) <= m.size-offset {
				return m.start + offset
			}
		}
	}
	return 0
}

// Expose says that the user has a pointer near an address that has been resolved.
func (a *Arena) Expose(address uint64) {
	index, _, _, _ := extentOf(address)
	a.mappings[index].Load().exposed.Store(true)
}

// Poison stops addresses from being reused, since after a failure peers may still write where they were told to.
func (a *Arena) Poison() { a.poisoned.Store(true) }

// Alloc is [engine.Transport.Alloc].
func (a *Arena) Alloc(bytes int) (unsafe.Pointer, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, p, err := a.take(bytes)
	if err != nil {
		return nil, err
	}
	a.Expose(s.start)
	a.live[p] = s
	return p, nil
}

// Free is [engine.Transport.Free].
func (a *Arena) Free(p unsafe.Pointer) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, ok := a.live[p]
	if !ok {
		return engine.ErrNotAllocated
	}
	delete(a.live, p)
	a.giveBack(s)
	return nil
}

// take finds room and backs it with zeroed pages now, so that running out is an error and not a later SIGBUS.
func (a *Arena) take(bytes int) (span, unsafe.Pointer, error) {
	if err := sysmem.Check(int64(bytes)); err != nil {
		return span{}, nil, err
	}
	a.reclaimBlocks()
	size := wholePages(bytes)
	fits := func(s span) bool { return s.size >= size }
	for !slices.ContainsFunc(a.free, fits) {
		k := a.own.Load()
		if k == extentsPerRank {
			return span{}, nil, fmt.Errorf("no room for %s more in this rank's shared memory", sysmem.Format(int64(bytes)))
		}
		extent := uint64(1) << (firstExtentShift + k)
		a.free = append(a.free, span{uint64(a.rank)<<spanShift + extent, extent})
		a.own.Add(1)
	}
	i := slices.IndexFunc(a.free, fits)
	s := span{a.free[i].start, size}
	p, err := a.Resolve(s.start, bytes)
	if err != nil {
		return span{}, nil, err
	}
	a.punch(s) // in case a stale pointer has written here
	if err := a.back(s); err != nil {
		a.punch(s)
		return span{}, nil, fmt.Errorf("reserving %s of shared memory: %w", sysmem.Format(int64(bytes)), err)
	}
	a.free[i] = span{s.start + size, a.free[i].size - size}
	if a.free[i].size == 0 {
		a.free = slices.Delete(a.free, i, i+1)
	}
	return s, p, nil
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
		_ = unix.Fallocate(a.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(s.start), int64(s.size))
	}
}

func (a *Arena) giveBack(s span) {
	a.punch(s)
	if a.poisoned.Load() {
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

// Close leaves zeroed private memory wherever the user may still point, for the life of the process,
// so that a stale slice neither faults nor reaches another group. It costs addresses only.
func (a *Arena) Close() error {
	var errs []error
	for i := range a.mappings {
		switch m := a.mappings[i].Load(); {
		case m == nil:
		case m.exposed.Load():
			_, err := unix.MmapPtr(-1, 0, m.base, uintptr(m.size), unix.PROT_READ|unix.PROT_WRITE,
				unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_FIXED|unix.MAP_NORESERVE)
			errs = append(errs, os.NewSyscallError("mmap", err))
		default:
			errs = append(errs, os.NewSyscallError("munmap", unix.MunmapPtr(m.base, uintptr(m.size))))
		}
	}
	return errors.Join(append(errs, unix.Close(a.fd))...)
}
