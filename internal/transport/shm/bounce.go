package shm

import (
	"math/bits"
	"unsafe"
)

// A core overwrites the lines that it has just read faster than any others, since they are in its own cache.
// So a message that fits goes in a bounce buffer, which the receiver then keeps for its own next send of that size.
// Each rank starts with one for each power of two, so that a short message does not take away the lines of a long one.
// A rank that has given away more than it has got sends through its ring.
//
// Partners that send each other more than stays in the cache do the same with each chunk: a rank writes its next
// chunk over the one that it has just read. Each ends with the buffer that it read last. If only one of them
// holds a buffer of that size, both use their rings, and the other gets it.

// bounceID is the rank that had a buffer first << 8 | the log of its size.
type bounceID uint64

func (id bounceID) class() int { return int(uint8(id)) }

const (
	leastClass = 7 // apartBytes
	classes    = 21
)

// bounceBuffers has those that a rank holds, by class. The last of each was read most recently.
type bounceBuffers [classes][]bounceID

// addOwnBounceBuffers follows the making of the full ring, which they come after.
func (r *ring) addOwnBounceBuffers() {
	const room = apartBytes / 8 // which also keeps two ranks' small arrays off one cache line
	all := make([]bounceID, classes*room)
	for class := leastClass; 1<<class <= r.tuning.BounceBytes; class++ {
		r.held[class] = append(append(all[class*room:][:0:room], r.held[class]...), bounceID(r.rank<<8|class))
	}
}

// takeBounce finds a buffer for a message of at most BounceBytes, if the rank holds one.
func (r *ring) takeBounce(bytes int, id *bounceID) (ok bool) {
	held := &r.held[max(bits.Len(uint(bytes-1)), leastClass)]
	last := len(*held) - 1
	if last < 0 {
		return false
	}
	*id, *held = (*held)[last], (*held)[:last]
	return true
}

// keepBounce never holds more than a group has, whatever a peer has sent.
func (r *ring) keepBounce(id bounceID) {
	if r.bounceBuffer(id, 0) != nil && len(r.held[id.class()]) < r.size {
		r.held[id.class()] = append(r.held[id.class()], id)
	}
}

// bounceBuffer returns a buffer, or nil if there is none such for a message of this size.
func (r *ring) bounceBuffer(id bounceID, bytes int) unsafe.Pointer {
	if size := 1 << min(id.class(), classes); id>>8 < bounceID(r.size) && bytes <= size && size <= r.tuning.BounceBytes {
		return unsafe.Add(r.full(int(id>>8)), r.tuning.RingBytes+r.tuning.ProbeBytes+size)
	}
	return nil
}
