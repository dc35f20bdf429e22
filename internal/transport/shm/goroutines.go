package shm

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/sysmem"
)

// Local returns the Comms of a new group whose ranks are goroutines of this process.
func Local(size int, opts Options) ([]*engine.Comm, error) {
	return LocalAmong(size, size, opts)
}

// LocalAmong is Local for a group that is one of many, whose ranks number total in all.
// Its channels and its waiting are sized for that crowd.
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
		patience: engine.Patience(opts.Timeout),
	}
	handle, err := blocks.newBlock(shared.groupBytes(size), size)
	if err != nil {
		return nil, err
	}
	comms, everyone := make([]*engine.Comm, size), firstRanks(size)
	for rank := range comms {
		w := shared
		w.host = &heapHost{heapBlocks: blocks}
		g, err := openGroup(&w, handle, everyone, rank)
		if err != nil {
			return nil, err
		}
		comms[rank] = engine.New(g, rank, size)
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

// heapHost is the host of a goroutine rank: every buffer is reachable, and no peer dies unannounced.
type heapHost struct {
	engine.Heap
	*heapBlocks
}

func (*heapHost) address(p unsafe.Pointer, _ int) uint64 { return uint64(uintptr(p)) }

// resolve relies on the heap not moving. The buffer is on the heap because its owner's Call points
// to it, and stays alive because the owner does not return while a peer is touching.
func (*heapHost) resolve(address uint64, _ int) (unsafe.Pointer, error) {
	word := uintptr(address)
	return *(*unsafe.Pointer)(unsafe.Pointer(&word)), nil
}

func (*heapHost) dead() uint64   { return 0 }
func (*heapHost) expose(uint64)  {}
func (*heapHost) broke()         {}
func (*heapHost) retain()        {}
func (*heapHost) release() error { return nil }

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
	bells := make([]chan struct{}, holders)
	for i := range bells {
		bells[i] = make(chan struct{}, 1)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last++
	h.live[h.last] = &heapBlock{block{memory, bells}, holders}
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
	if b.holders--; b.holders == 0 {
		delete(h.live, handle)
	}
}
