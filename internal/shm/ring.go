package shm

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// A ring position counts bytes from the group's start and never wraps.

// place returns where a chunk goes that follows position after: on fresh cache lines, and never
// across the ring's end. Writer and reader both work it out, so chunks need no headers.
func (g *group) place(after uint64, bytes int) uint64 {
	size := uint64(g.tuning.ringBytes)
	at := roundUp(after, apartBytes)
	if at&(size-1)+uint64(bytes) > size {
		at = roundUp(at, size)
	}
	return at
}

func (g *group) inRing(rank int, at uint64) unsafe.Pointer {
	return unsafe.Add(g.ring(rank), at&uint64(g.tuning.ringBytes-1))
}

// stageChunk copies the next chunk into the ring, if there is room. The caller publishes it.
func (g *group) stageChunk(t *transfer, s *progress) bool {
	x := &g.exchange
	n := t.send.Len - s.sent
	if n*t.width > g.tuning.chunkBytes {
		n = g.tuning.chunkBytes / t.width
	}
	bytes := n * t.width
	at := g.place(x.written, bytes)
	end := at + uint64(bytes)
	if end-x.freed > uint64(g.tuning.ringBytes) {
		if x.freed = max(x.freed, g.me.tail.Load()); end-x.freed > uint64(g.tuning.ringBytes) {
			return false
		}
	}
	if t.send.Strides != nil {
		t.send.Pack(g.inRing(g.rank, at), s.sent, n, t.width)
	} else {
		x.stores.copy(g.inRing(g.rank, at), unsafe.Add(t.send.Ptr, s.sent*t.width), bytes)
	}
	x.written = end
	s.sent += n
	return true
}

type storePolicy struct{}

func (*storePolicy) copy(dst, src unsafe.Pointer, bytes int) { kernel.Copy(dst, src, bytes) }
