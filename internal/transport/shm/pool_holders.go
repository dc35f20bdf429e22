package shm

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/message"
)

// A rank that dies or drops its messages returns no buffers. So a table after each segment says who holds each of them, and
// an owner that runs short takes back those of such ranks. If there are none, it makes an eighth more before it looks again.
//
// A rank names the next holder just before it hands a buffer over, and only if it is killed in between is that one lost.
// A page has two holders until its sender has filled it.

// holders is the rank + 1 that a buffer was last sent to, and above that the rank + 1 that is still writing to it.
// It is zero from a buffer's making or return until it is sent.
type holders uint32

const holderBits = 16

func heldBy(rank int) holders                { return holders(rank + 1) }
func (h holders) writtenBy(rank int) holders { return h | heldBy(rank)<<holderBits }

// blockBytes is the size of a segment and its table.
func blockBytes(segment int) int {
	return segmentBytes(segment) + segmentBytes(segment)/apartBytes*int(unsafe.Sizeof(holders(0)))
}

// holdersOf takes an ID that has passed find.
func (p *pool) holdersOf(id bufferID) *atomic.Uint32 {
	table := unsafe.Add(p.mapped[id.owner()][id.segment()], segmentBytes(id.segment()))
	return (*atomic.Uint32)(unsafe.Add(table, uintptr(id.offset()/apartBytes)*unsafe.Sizeof(holders(0))))
}

func (p *pool) setHolders(id bufferID, h holders) { engine.StoreRelease32(p.holdersOf(id), uint32(h)) }

// leavePage follows this rank's last write to a page. Its receiver may have passed it on already.
func (p *pool) leavePage(id bufferID, to int) {
	p.holdersOf(id).CompareAndSwap(uint32(heldBy(to).writtenBy(p.rank)), uint32(heldBy(to)))
}

// DropMessages is engine.Transport's.
func (e *endpoint) DropMessages() { e.me.dropped.Store(1) }

// reclaim frees the buffers whose holders have all died or dropped their messages, and reports whether there were any.
func (p *pool) reclaim(own []message.Buffer) (freed bool) {
	dead := p.backend.dead()
	if dead == 0 && p.intact() {
		return false
	}
	var gone []holders // found first, since a rank may pass a buffer on until it goes
	for rank := range p.members {
		if p.members[rank].dropped.Load() != 0 || dead>>p.worldRanks[rank]&1 != 0 {
			gone = append(gone, heldBy(rank))
		}
	}
	isGone := func(h holders) bool {
		_, found := slices.BinarySearch(gone, h)
		return found
	}
	for _, b := range own {
		h := holders(p.holdersOf(bufferID(b.ID)).Load())
		if writer := h >> holderBits; isGone(h%(1<<holderBits)) && (writer == 0 || isGone(writer)) {
			p.giveBack(b)
			freed = true
		}
	}
	return freed
}
