package shm

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// ring is the writer's side of a rank's ring, and the way to the others'.
// A position counts bytes from the group's start and never wraps.
//
// A goroutine rank starts with a small ring, for messages of up to a quarter of its size.
// The first larger one to go through a ring makes the full one, whose positions start at grownAt.
type ring struct {
	*group
	written, freed uint64 // positions: the end of the last chunk, and a bound on the reader
	traffic        int64  // bytes moved, through it or not
	distance
	held bounceBuffers
}

func newRing(g *group) ring {
	r := ring{group: g}
	if g.grown == nil {
		r.addOwnBounceBuffers()
	}
	return r
}

const grownAt = 1 << 62

func (r *ring) sizeAt(at uint64) uint64 {
	if at < grownAt && r.grown != nil {
		return uint64(r.tuning.SmallRingBytes)
	}
	return uint64(r.tuning.RingBytes)
}

// small reports whether the full ring has yet to be made.
func (r *ring) small() bool { return r.grown != nil && r.written < grownAt }

// notWorthGrowing reports whether the rank has moved less so far than making the full ring would cost.
func (r *ring) notWorthGrowing() bool { return r.small() && r.traffic < int64(r.tuning.RingBytes) }

// startFor returns the position that a message follows.
func (r *ring) startFor(bytes int) uint64 {
	if r.small() && bytes > r.tuning.SmallRingBytes/4 {
		return grownAt
	}
	return r.written
}

func (r *ring) grow() {
	memory := make([]byte, r.tuning.fullBytes()) // large enough to be aligned
	r.grown[r.rank], r.written, r.freed = unsafe.Pointer(&memory[0]), grownAt, grownAt
	r.addOwnBounceBuffers()
}

// chunkStart returns where a chunk goes that follows position after: on fresh cache lines, and never
// across the ring's end. Writer and reader both work it out, so chunks need no headers.
func (r *ring) chunkStart(after uint64, bytes int) uint64 {
	size := r.sizeAt(after)
	at := roundUp(after, apartBytes)
	if at&(size-1)+uint64(bytes) > size {
		at = roundUp(at, size)
	}
	return at
}

// inBlock returns the ring that a rank has in the group's block, and full its full one.
func (r *ring) inBlock(rank int) unsafe.Pointer {
	return unsafe.Add(r.channel(rank), 2*r.tuning.StagingBytes)
}

func (r *ring) full(rank int) unsafe.Pointer {
	if r.grown != nil {
		return r.grown[rank]
	}
	return r.inBlock(rank)
}

func (r *ring) pointer(rank int, at uint64) unsafe.Pointer {
	if at >= grownAt {
		return unsafe.Add(r.full(rank), at&(r.sizeAt(at)-1))
	}
	return unsafe.Add(r.inBlock(rank), at&(r.sizeAt(at)-1))
}

// hasRoom goes by what is already known of the reader, and so may say no too early.
func (r *ring) hasRoom(at uint64, bytes int) bool { return at+uint64(bytes)-r.freed <= r.sizeAt(at) }

// chunkLen returns how many of the elements that are left of a message go in its next chunk.
func (r *ring) chunkLen(left, width int, flags uint64) int {
	most := r.tuning.ChunkBytes
	if flags&fineChunks != 0 {
		most = r.tuning.FineBytes
	}
	if left*width > most {
		return most / width
	}
	return left
}

// writeChunk copies a message's next chunk into the ring, if there is room. The caller publishes it.
func (r *ring) writeChunk(send *plan.Buffer, width int, out *outgoing, spill *engine.Spill) bool {
	if out.start > r.written {
		r.grow()
	}
	n := r.chunkLen(out.unsent, width, out.flags)
	bytes := n * width
	at := r.chunkStart(r.written, bytes)
	if out.flags&offersBounce != 0 && out.filled > 0 {
		return false // until the partner's chunk has been read
	}
	if out.bounce == nil && !r.hasRoom(at, bytes) {
		r.freed = max(r.freed, r.me.tail.Load())
		if !r.hasRoom(at, bytes) {
			return false
		}
	}
	switch to, first := r.pointer(r.rank, at), send.Len-out.unsent; {
	case out.bounce != nil:
		kernel.Copy(unsafe.Add(out.bounce, out.filled), unsafe.Add(send.Ptr, first*width), bytes)
		out.filled += bytes
	case spill != nil && spill.Bytes() > 0:
		spill.Pop(unsafe.Slice((*byte)(to), bytes))
	case send.Strides != nil:
		send.Pack(to, first, n, width)
	default: // for a far reader, through memory
		store(to, unsafe.Add(send.Ptr, first*width), bytes, r.far && bytes >= r.tuning.FarFrom)
	}
	r.written, out.unsent = at+uint64(bytes), out.unsent-n
	return true
}

// whole returns another rank's message of one chunk, or nil if it is longer than that.
func (r *ring) whole(rank int, start uint64, bytes int) unsafe.Pointer {
	if bytes > r.tuning.ChunkBytes {
		return nil
	}
	return r.pointer(rank, r.chunkStart(start, bytes))
}
