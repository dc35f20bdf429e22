package shm

import "unsafe"

// A core overwrites the lines that it has just read faster than any others, since they are in its own cache.
// So a message that fits goes in a bounce buffer, which the receiver then keeps for its own next send.
// Each rank starts with one. A rank that has given away more than it has got sends through its ring.

// bounceBuffers is those that a rank holds, by the ranks that had them first. The last was read most recently.
type bounceBuffers struct {
	held []uint64
}

func (b *bounceBuffers) take() (number uint64) {
	last := len(b.held) - 1
	number, b.held = b.held[last], b.held[:last]
	return number
}

// keep never holds more than a group has, whatever a peer has sent.
func (b *bounceBuffers) keep(number uint64) {
	if n := len(b.held); n < cap(b.held) {
		b.held = b.held[:n+1]
		b.held[n] = number
	}
}

// bounceBuffer returns a buffer by its number, or nil if there is none such for a message of this size.
func (r *ring) bounceBuffer(number uint64, bytes int) unsafe.Pointer {
	if number >= uint64(r.size) || bytes > r.tuning.BounceBytes {
		return nil
	}
	return unsafe.Add(r.full(int(number)), r.tuning.RingBytes+r.tuning.ProbeBytes)
}
