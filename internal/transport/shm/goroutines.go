package shm

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/quota"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/internal/wait"
)

// Local returns the Comms of a new group whose ranks are goroutines of this process.
func Local(size int, opts Options) ([]*engine.Comm, error) {
	return LocalAmong(size, size, opts)
}

// LocalAmong is Local for a group that is one of many, whose ranks number total in all.
// Its channels and its waiting are sized for them all.
func LocalAmong(size, total int, opts Options) ([]*engine.Comm, error) {
	if size < 1 || size > MaxGoroutines {
		return nil, fmt.Errorf("a group has 1 to %d goroutine ranks, not %d", MaxGoroutines, size)
	}
	if err := kernel.Err(); err != nil {
		return nil, err
	}
	blocks := &heapBlocks{live: map[uint64]*heapBlock{}}
	shared := world{
		machine:  thisMachine(max(size, total), min(runtime.GOMAXPROCS(0), runtime.NumCPU()), opts),
		sameHeap: true,
		timeout:  wait.Timeout(opts.Timeout),
	}
	shared.machine.Quota = quota.CPUs()
	handle, err := blocks.newBlock(shared.groupBytes(size), size)
	if err != nil {
		return nil, err
	}
	comms, everyone := make([]*engine.Comm, size), firstRanks(size)
	for rank := range comms {
		w := shared
		w.backend = &heapBackend{heapBlocks: blocks}
		e, err := open(&w, handle, everyone, rank)
		if err != nil {
			return nil, err
		}
		comms[rank] = engine.New(e, rank, size)
	}
	return comms, nil
}

func firstRanks(n int) []int {
	ranks := make([]int, n)
	for i := range ranks {
		ranks[i] = i
	}
	return ranks
}

// heapBackend is the backend of a goroutine rank: every buffer is reachable, and no peer dies unannounced.
type heapBackend struct {
	engine.Heap
	*heapBlocks
}

func (*heapBackend) address(p unsafe.Pointer, _ int) uint64 { return heapAddress(p) }

func (*heapBackend) resolve(address uint64, _ int) (unsafe.Pointer, error) {
	return heapPointer(address), nil
}

func heapAddress(p unsafe.Pointer) uint64 { return uint64(uintptr(p)) }

// heapPointer relies on the heap not moving. The buffer is on the heap because its address went through an
// interface, and stays alive because its owner needs it after the wait, and does not return while a peer is touching.
func heapPointer(address uint64) unsafe.Pointer {
	word := uintptr(address)
	return *(*unsafe.Pointer)(unsafe.Pointer(&word))
}

func (*heapBackend) dead() uint64   { return 0 }
func (*heapBackend) expose(uint64)  {}
func (*heapBackend) retain()        {}
func (*heapBackend) release() error { return nil }

type heapBlock struct {
	block
	holders int
}

// heapBlocks is the blocks of one world of goroutines.
type heapBlocks struct {
	mu   sync.Mutex
	last uint64
	live map[uint64]*heapBlock
}

func (h *heapBlocks) newBlock(bytes, holders int) (uint64, error) {
	memory, err := sysmem.Aligned(bytes)
	if err != nil {
		return 0, err
	}
	bells := make([]wait.Bell, 2*holders)
	for i := range holders {
		bells[i] = wait.NewBell()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last++
	h.live[h.last] = &heapBlock{block{memory, bells, make([]unsafe.Pointer, holders), new(lazyMemory), sync.OnceValue(func() *commonTable { return new(commonTable) })}, holders}
	return h.last, nil
}

func (h *heapBlocks) openBlock(handle uint64, _ int) (block, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, ok := h.live[handle]
	if !ok {
		return block{}, fmt.Errorf("shared block %d does not exist", handle)
	}
	return b.block, nil
}

func (h *heapBlocks) dropBlock(handle uint64, _ int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b := h.live[handle]
	b.holders--
	if b.holders == 0 {
		delete(h.live, handle)
	}
}
