package shm

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

// Two ranks get the same memory without waiting for each other: whichever makes its n-th request
// first leaves the block's handle in slot n of a table, and the other takes it out.

type commonTable [commonSlots]atomic.Uint64

// commonHeader precedes the memory, so that the later rank can check what the earlier asked for.
type commonHeader struct {
	signature plan.Signature
	bytes     int64
}

type held struct {
	handle uint64
	bytes  int
}

type commons struct {
	mu       sync.Mutex
	requests int
	held     map[unsafe.Pointer]held
}

// madeByShift marks a table slot with the rank that filled it. No handle reaches this bit.
const madeByShift = 63

func (e *endpoint) AllocCommon(bytes int, what plan.Signature, prepare func(unsafe.Pointer)) (unsafe.Pointer, error) {
	c := &e.commons
	c.mu.Lock()
	defer c.mu.Unlock()
	slot := e.commonSlot(c.requests)
	want := commonHeader{signature: what, bytes: int64(bytes)}
	total := apartBytes + max(bytes, 1)

	word := slot.Load()
	if word == 0 {
		handle, err := e.backend.newBlock(total, 2)
		if err != nil {
			return nil, err
		}
		b, err := e.backend.openBlock(handle, total)
		if err != nil {
			return nil, err
		}
		*(*commonHeader)(b.memory) = want
		if prepare != nil {
			prepare(unsafe.Add(b.memory, apartBytes))
		}
		e.me.made.commons.Add(1)
		if offer := handle | uint64(e.rank)<<madeByShift; slot.CompareAndSwap(0, offer) {
			if e.members[1-e.rank].left.Load() != 0 && slot.CompareAndSwap(offer, 0) { // the other has closed without seeing the block
				e.backend.dropBlock(handle, total)
				if b, err = e.backend.openBlock(handle, total); err != nil {
					return nil, err
				}
			}
			return e.holdCommon(b, handle, total), nil
		}
		e.backend.dropBlock(handle, total)
		e.backend.dropBlock(handle, total)
		word = slot.Load()
	}
	if int(word>>madeByShift) == e.rank {
		return nil, fmt.Errorf("this rank is %d shared allocations ahead of the other: let the two meet in between", commonSlots)
	}
	handle := word &^ (1 << madeByShift)
	b, err := e.backend.openBlock(handle, apartBytes)
	if err != nil {
		return nil, err
	}
	if theirs := *(*commonHeader)(b.memory); theirs != want {
		return nil, fault.Mismatch(e.rank, what, 1-e.rank, theirs.signature)
	}
	if b, err = e.backend.openBlock(handle, total); err != nil {
		return nil, err
	}
	slot.Store(0)
	return e.holdCommon(b, handle, total), nil
}

func (e *endpoint) commonSlot(request int) *atomic.Uint64 {
	if e.table != nil {
		return &e.table()[request%commonSlots]
	}
	return &(*commonTable)(unsafe.Add(e.memory, e.layout.commons))[request%commonSlots]
}

// declineCommons drops this rank's holds on the blocks that the other has made ahead of it. The caller has set member.left.
func (e *endpoint) declineCommons() {
	if e.size != 2 || e.members[1-e.rank].made.commons.Load() == 0 {
		return
	}
	for ahead := range commonSlots {
		slot := e.commonSlot(e.commons.requests + ahead)
		word := slot.Load()
		if word == 0 || int(word>>madeByShift) == e.rank || !slot.CompareAndSwap(word, 0) {
			return
		}
		handle := word &^ (1 << madeByShift)
		b, err := e.backend.openBlock(handle, apartBytes)
		if err != nil {
			return
		}
		total := apartBytes + max(int((*commonHeader)(b.memory).bytes), 1)
		if _, err := e.backend.openBlock(handle, total); err == nil {
			e.backend.dropBlock(handle, total)
		}
	}
}

func (e *endpoint) holdCommon(b block, handle uint64, bytes int) unsafe.Pointer {
	c := &e.commons
	if c.held == nil {
		c.held = map[unsafe.Pointer]held{}
	}
	p := unsafe.Add(b.memory, apartBytes)
	c.held[p] = held{handle, bytes}
	c.requests++
	e.backend.expose(handle)
	return p
}

func (e *endpoint) FreeCommon(p unsafe.Pointer) error {
	c := &e.commons
	c.mu.Lock()
	defer c.mu.Unlock()
	h, ok := c.held[p]
	if !ok {
		return engine.ErrNotAllocated
	}
	delete(c.held, p)
	e.backend.dropBlock(h.handle, h.bytes)
	return nil
}
