package arena

import (
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
)

// blockHeader has the first page of a block to itself. The maker may leave before the other holders,
// so whichever is last frees the pages, and the maker takes the addresses back when it next allocates.
type blockHeader struct {
	holders atomic.Int32
	vacated atomic.Uint32
}

// NewBlock makes zeroed memory that lasts until each of its holders has dropped it, and returns its handle.
func (a *Arena) NewBlock(bytes, holders int) (uint64, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, p, err := a.take(os.Getpagesize() + bytes)
	if err != nil {
		return 0, err
	}
	(*blockHeader)(p).holders.Store(int32(holders))
	a.lent = append(a.lent, s)
	return s.start, nil
}

// OpenBlock checks a handle, which may have come from a peer.
func (a *Arena) OpenBlock(handle uint64, bytes int) (unsafe.Pointer, error) {
	page := os.Getpagesize()
	if handle%uint64(page) != 0 {
		return nil, engine.ErrCorrupt
	}
	p, err := a.Resolve(handle, page+bytes)
	if err != nil {
		return nil, err
	}
	return unsafe.Add(p, page), nil
}

// headerOf is for a block that has been opened or made here, which cannot fail to resolve.
func (a *Arena) headerOf(handle uint64) *blockHeader {
	p, _ := a.Resolve(handle, 1)
	return (*blockHeader)(p)
}

// DropBlock gives up one hold.
func (a *Arena) DropBlock(handle uint64, bytes int) {
	h := a.headerOf(handle)
	if left := h.holders.Add(-1); left == 0 {
		a.punch(span{handle + uint64(os.Getpagesize()), wholePages(bytes)})
		h.vacated.Store(1)
	}
}

func (a *Arena) reclaimBlocks() {
	a.lent = slices.DeleteFunc(a.lent, func(s span) bool {
		vacated := a.headerOf(s.start).vacated.Load() != 0
		if vacated {
			a.giveBack(s)
		}
		return vacated
	})
}
