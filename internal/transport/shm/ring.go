package shm

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// ring is the writer's side of a rank's ring, and the way to the others'.
// A position counts bytes from the group's start and never wraps.
type ring struct {
	*group
	written, freed uint64 // positions: the end of the last chunk, and a bound on the reader
	distance
}

// chunkStart returns where a chunk goes that follows position after: on fresh cache lines, and never
// across the ring's end. Writer and reader both work it out, so chunks need no headers.
func (r *ring) chunkStart(after uint64, bytes int) uint64 {
	size := uint64(r.tuning.ringBytes)
	at := roundUp(after, apartBytes)
	if at&(size-1)+uint64(bytes) > size {
		at = roundUp(at, size)
	}
	return at
}

func (r *ring) pointer(rank int, at uint64) unsafe.Pointer {
	return unsafe.Add(r.channel(rank), at&uint64(r.tuning.ringBytes-1))
}

// hasRoom goes by what is already known of the reader, and so may say no too early.
func (r *ring) hasRoom(bytes int) bool {
	return r.chunkStart(r.written, bytes)+uint64(bytes)-r.freed <= uint64(r.tuning.ringBytes)
}

// writeChunk copies the next chunk into the ring, if there is room. The caller publishes it.
func (r *ring) writeChunk(t *transfer, s *progress) bool {
	n := t.send.Len - s.sent
	if n*t.width > r.tuning.chunkBytes {
		n = r.tuning.chunkBytes / t.width
	}
	bytes := n * t.width
	if !r.hasRoom(bytes) {
		r.freed = max(r.freed, r.me.tail.Load())
		if !r.hasRoom(bytes) {
			return false
		}
	}
	at := r.chunkStart(r.written, bytes)
	switch sent := s.sent * t.width; {
	case t.send.Strides != nil:
		t.send.Pack(r.pointer(r.rank, at), s.sent, n, t.width)
	case sent >= r.tuning.ringBytes && bytes == r.tuning.chunkBytes && sent/bytes%timedChunkEvery == 0 && r.timesChunks(t.send.Len*t.width):
		r.storeTimed(at, unsafe.Add(t.send.Ptr, sent))
	default:
		r.store(at, unsafe.Add(t.send.Ptr, sent), bytes)
	}
	r.written = at + uint64(bytes)
	s.sent += n
	return true
}

// writeWhole puts a message in the ring, if it is one chunk and nothing more is needed.
func (r *ring) writeWhole(src unsafe.Pointer, bytes int) bool {
	if bytes > r.tuning.chunkBytes || r.probeDue(bytes) || !r.hasRoom(bytes) {
		return false
	}
	at := r.chunkStart(r.written, bytes)
	r.store(at, src, bytes)
	r.countTraffic(bytes)
	r.written = at + uint64(bytes)
	return true
}

// store writes a chunk to this rank's ring. For a far reader it goes through memory.
func (r *ring) store(at uint64, src unsafe.Pointer, bytes int) {
	if r.far && bytes >= r.tuning.farFrom {
		kernel.CopyStream(r.pointer(r.rank, at), src, bytes)
	} else {
		kernel.Copy(r.pointer(r.rank, at), src, bytes)
	}
}
