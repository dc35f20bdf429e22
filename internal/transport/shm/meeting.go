package shm

import (
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
)

// counter is the part of the header where ranks meet. arrived publishes the arriver's entry and staging buffer,
// and its direct writes; released hands all of that on to every rank, with the result area.
type counter struct {
	arrived     atomic.Uint64 // by everyone: arrivals at all barriers so far
	lastArrival atomic.Uint32 // by the last to arrive: its rank, to be named if it freezes
	_           [apartBytes - 12]byte

	released atomic.Uint64 // by the last to arrive: the barrier's epoch << 8 | its path
	_        [apartBytes - 8]byte
}

// entry is a rank's part in a collective.
type entry struct {
	epoch     atomic.Uint64 // of the last barrier it arrived at
	signature engine.Signature
	src, dst  uint64 // addresses for backend.resolve, if direct
	direct    uint64 // 1 if it offers its buffers, 0 if it has staged its first round
	_         [8]byte
}

var _ [0]byte = [unsafe.Sizeof(entry{}) - apartBytes]byte{}

// meetingBytes is the size of a group's meeting area, a multiple of apartBytes.
func meetingBytes(int, *tuning) int { return 0 }

// arrivals grows whenever a rank arrives at a barrier.
func (g *group) arrivals() uint64 { return g.header.arrived.Load() }

// laterCollective returns the signature of a collective that the rank has entered and this one has not, if any.
func (g *group) laterCollective(rank int) *engine.Signature {
	if e := &g.members[rank].entry; e.epoch.Load() > g.epoch {
		return &e.signature
	}
	return nil
}
