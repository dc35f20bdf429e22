package arena

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/fault"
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
	base  unsafe.Pointer
	start uint64
	size  uint64
}

type span struct{ start, size uint64 }

func (s span) end() uint64          { return s.start + s.size }
func (s span) overlaps(t span) bool { return s.start < t.end() && t.start < s.end() }

func byStart(s, t span) int { return cmp.Compare(s.start, t.start) }

// Arena is one rank's view of the file, and the allocator of its own span.
type Arena struct {
	fd, rank int
	mappings []atomic.Pointer[mapping]
	mapping  sync.Mutex
	own      atomic.Int32 // how many of its extents the allocator has opened

	grants grants

	mu          sync.Mutex
	free        []span // sorted
	created     []createdBlock
	quarantined []span         // freed, but still detached
	opened      map[uint64]int // the size of each block that this rank has open, by handle
	regions     map[unsafe.Pointer]region
	users       int // one for the rank until Close, and one for each lasting allocation and each free that awaits running calls
	maxUnfreed  int
	keepsGaps   bool // Close found more than maxUnfreed, so whole extents stay mapped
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
	return &Arena{
		fd: fd, rank: rank, mappings: make([]atomic.Pointer[mapping], ranks*extentsPerRank),
		opened: map[uint64]int{}, regions: map[unsafe.Pointer]region{}, users: 1, maxUnfreed: maxUnfreed,
	}, nil
}

// File returns the descriptor, to be sent to the other ranks.
func (a *Arena) File() int { return a.fd }

// Resolve checks an address that came from a peer, and maps it.
func (a *Arena) Resolve(address uint64, bytes int) (unsafe.Pointer, error) {
	index, start, size, ok := extentOf(address)
	if !ok || index >= len(a.mappings) || uint64(bytes) > start+size-address {
		return nil, fault.ErrCorrupt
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

// at is Resolve for an address that has been resolved before, which cannot fail.
func (a *Arena) at(address uint64) unsafe.Pointer {
	p, _ := a.Resolve(address, 1)
	return p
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
	excludeFromCoreDumps(base, size)
	m := &mapping{base: base, start: start, size: size}
	a.mappings[index].Store(m)
	return m, nil
}

// excludeFromCoreDumps saves a core dump from writing out every hole. A failure only makes dumps larger.
func excludeFromCoreDumps(p unsafe.Pointer, bytes uint64) {
	_ = unix.Madvise(unsafe.Slice((*byte)(p), bytes), unix.MADV_DONTDUMP)
}

// Address names memory of this rank's span for its peers to read. It is zero for any other, and for detached memory.
func (a *Arena) Address(p unsafe.Pointer, bytes int) uint64 {
	address := a.addressOf(p, bytes)
	if address == 0 || a.grants.isDetached(span{address, uint64(bytes)}) {
		return 0
	}
	return address
}

func (a *Arena) addressOf(p unsafe.Pointer, bytes int) uint64 {
	for k := range int(a.own.Load()) {
		if m := a.mappings[a.rank*extentsPerRank+k].Load(); m != nil {
			if offset := uint64(uintptr(p) - uintptr(m.base)); offset < m.size && uint64(bytes) <= m.size-offset {
				return m.start + offset
			}
		}
	}
	return 0
}
