package arena

import (
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
)

// A block is memory that several ranks hold, with a reference count. Its creator may leave before the other holders,
// so the last holder frees the pages, and the creator reclaims the addresses when it next allocates.

// blockHeader has the first page of a block to itself.
type blockHeader struct {
	holders atomic.Int32
	serial  atomic.Uint64 // random, so that it differs from whatever is here next; zero once all holders have dropped the block
}

// blockID tells a block from later ones with the same handle.
type blockID struct{ handle, serial uint64 }

// createdBlock is a block that this rank created, and whose addresses it has yet to reclaim.
type createdBlock struct {
	span
	serial uint64
}

// NewBlock makes zeroed memory that lasts until each of its holders has dropped it, and returns its handle.
func (a *Arena) NewBlock(bytes, holders int) (uint64, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken, p, err := a.allocate(os.Getpagesize() + bytes)
	if err != nil {
		return 0, err
	}
	header, serial := (*blockHeader)(p), rand.Uint64()|1
	header.holders.Store(int32(holders))
	header.serial.Store(serial)
	a.created = append(a.created, createdBlock{taken, serial})
	return taken.start, nil
}

// OpenBlock maps a block and returns its contents. It checks the handle, which may have come from a peer.
func (a *Arena) OpenBlock(handle uint64, bytes int) (unsafe.Pointer, error) {
	page := os.Getpagesize()
	if handle%uint64(page) != 0 {
		return nil, fault.ErrCorrupt
	}
	p, err := a.Resolve(handle, page+bytes)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.opened[handle] = bytes
	return unsafe.Add(p, page), nil
}

func (a *Arena) headerOf(handle uint64) *blockHeader { return (*blockHeader)(a.at(handle)) }

func contentsOf(handle uint64, bytes int) span {
	return span{handle + uint64(os.Getpagesize()), wholePages(bytes)}
}

// Expose says that the user is about to get a pointer into an open block.
func (a *Arena) Expose(handle uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	contents := contentsOf(handle, a.opened[handle])
	a.unpin(contents)
	a.grants.add(contents) // the other holders share it, so it must never be detached
	a.addRegion(contents, true, func() {
		a.grants.remove(contents.start)
		a.unpin(contents) // another process may be the one to punch it
		a.drop(handle, contents)
	})
}

// DropBlock gives up one hold: on an exposed block, once no running call can be using it.
func (a *Arena) DropBlock(handle uint64, bytes int) {
	contents := contentsOf(handle, bytes)
	if exposed := a.freeRegion(a.at(contents.start), true); !exposed {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.drop(handle, contents)
	}
}

func (a *Arena) drop(handle uint64, contents span) {
	delete(a.opened, handle)
	h := a.headerOf(handle)
	if left := h.holders.Add(-1); left == 0 {
		a.punch(contents)
		h.serial.Store(0)
	}
}

func (a *Arena) dropped(block blockID) bool {
	return a.headerOf(block.handle).serial.Load() != block.serial
}

func (a *Arena) reclaimBlocks() {
	a.created = slices.DeleteFunc(a.created, func(b createdBlock) bool {
		dropped := a.dropped(blockID{b.start, b.serial})
		if dropped {
			a.deallocate(b.span)
		}
		return dropped
	})
}
