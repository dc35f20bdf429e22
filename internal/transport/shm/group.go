package shm

import (
	"sync"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
)

// world is one rank's view of the ranks that started together. Groups split from it share it.
type world struct {
	backend  backend
	granter  granter // nil among goroutines
	machine  machine
	sameHeap bool
	timeout  time.Duration
}

func (w *world) groupBytes(size int) int {
	t := w.machine.tune(size, w.sameHeap)
	return layOut(size, &t).bytes
}

// group is one rank's view of a group's block, which the other parts of its endpoint share.
type group struct {
	rank, size int
	epoch      uint64 // how many barriers this rank has arrived at
	comm       *engine.Comm
	header     *header
	members    []member
	me         *member
	tuning     Tuning
	*world

	block
	layout     layout
	worldRanks []int
	freeName   func() // lets the name this group was joined under be joined afresh

	granted        grant
	crashesOnFault bool // debug.SetPanicOnFault was off, and is on only while the rank is touching

	abortOnce sync.Once
	failure   fault.Failure
}

// channel returns where a rank's staging buffers start. Its ring follows.
func (g *group) channel(rank int) unsafe.Pointer {
	return unsafe.Add(g.memory, g.layout.channels+rank*g.layout.channelBytes)
}
