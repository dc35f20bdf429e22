package shm

import (
	"os"
	"slices"
	"sync/atomic"
	"unsafe"
)

// blockHeader has the first page of a block to itself. The maker may leave before the other holders,
// so whichever is last frees the pages, and the maker takes the addresses back when it next allocates.
type blockHeader struct {
	holders atomic.Int32
	vacated atomic.Uint32
}

func (a *arena) newBlock(bytes, holders int) (uint64, error) {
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

func (a *arena) openBlock(handle uint64, bytes int) (block, error) {
	page := os.Getpagesize()
	if handle%uint64(page) != 0 {
		return block{}, errCorrupt
	}
	p, err := a.resolve(handle, page+bytes)
	if err != nil {
		return block{}, err
	}
	return block{memory: unsafe.Add(p, page)}, nil
}

// headerOf is for a block that has been opened or made here, which cannot fail to resolve.
func (a *arena) headerOf(handle uint64) *blockHeader {
	p, _ := a.resolve(handle, 1)
	return (*blockHeader)(p)
}

func (a *arena) dropBlock(handle uint64, bytes int) {
	if h := a.headerOf(handle); h.holders.Add(-1) == 0 {
		page := uint64(os.Getpagesize())
		a.punch(span{handle + page, roundUp(uint64(bytes), page)})
		h.vacated.Store(1)
	}
}

func (a *arena) reclaimBlocks() {
	a.lent = slices.DeleteFunc(a.lent, func(s span) bool {
		vacated := a.headerOf(s.start).vacated.Load() != 0
		if vacated {
			a.giveBack(s)
		}
		return vacated
	})
}
