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

// hasRoom goes by what is already known of the reader, and so may say no too early.
func (g *group) hasRoom(bytes int) bool {
	x := &g.exchange
	return g.place(x.written, bytes)+uint64(bytes)-x.freed <= uint64(g.tuning.ringBytes)
}

// stageChunk copies the next chunk into the ring, if there is room. The caller publishes it.
func (g *group) stageChunk(t *transfer, s *progress) bool {
	x := &g.exchange
	n := t.send.Len - s.sent
	if n*t.width > g.tuning.chunkBytes {
		n = g.tuning.chunkBytes / t.width
	}
	bytes := n * t.width
	if !g.hasRoom(bytes) {
		if x.freed = max(x.freed, g.me.tail.Load()); !g.hasRoom(bytes) {
			return false
		}
	}
	at := g.place(x.written, bytes)
	switch sent := s.sent * t.width; {
	case t.send.Strides != nil:
		t.send.Pack(g.inRing(g.rank, at), s.sent, n, t.width)
	case sent >= g.tuning.ringBytes && bytes == g.tuning.chunkBytes && sent/bytes%timedChunkEvery == 0 && g.timesChunks(t.send.Len*t.width):
		g.storeTimed(at, unsafe.Add(t.send.Ptr, sent))
	default:
		g.store(at, unsafe.Add(t.send.Ptr, sent), bytes)
	}
	x.written = at + uint64(bytes)
	s.sent += n
	return true
}

// store writes a chunk to this rank's ring. For a far reader it goes through memory.
func (g *group) store(at uint64, src unsafe.Pointer, bytes int) {
	if g.exchange.distance.far && bytes >= g.tuning.farFrom {
		kernel.CopyStream(g.inRing(g.rank, at), src, bytes)
	} else {
		kernel.Copy(g.inRing(g.rank, at), src, bytes)
	}
}
