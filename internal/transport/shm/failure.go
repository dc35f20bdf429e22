package shm

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/weftfabric/weft/internal/fault"
)

// Abort is engine.Transport's.
func (g *group) Abort(cause error) {
	g.abortOnce.Do(func() {
		g.failure.Set(cause)
		g.writeFault(cause)
		g.header.failed.CompareAndSwap(0, uint32(g.rank)+1)
		g.me.failed.Store(1)
		g.alert()
		g.freeName()
	})
}

func (g *group) writeFault(cause error) {
	encoded, _ := g.comm.Relay(cause).MarshalJSON() // numbers and strings cannot fail
	g.me.faultLength = uint64(copy(g.me.fault[:], encoded))
}

// Leave is engine.Transport's.
func (e *endpoint) Leave(after error) {
	if after != nil {
		e.abortOnce.Do(func() { e.writeFault(after) })
	}
	e.board.close()
}

// Ended is engine.Transport's.
func (g *group) Ended() error {
	var gone error
	if dead := g.backend.dead(); dead != 0 || g.header.departures.Load() != 0 {
		for rank := range g.members {
			// A rank that has died is the likelier cause than one that has left.
			if err := g.absent(rank, dead); err != nil && (gone == nil || g.members[rank].left.Load() == 0) {
				gone = err
			}
		}
	}
	return cmp.Or(g.Failed(), gone)
}

// Failed is [fault.Link]'s.
func (g *group) Failed() error {
	first := g.firstFault() // read first, since it may be this rank's own
	return cmp.Or(g.failure.Err(), first)
}

// stopped returns why this rank must stop, if its context has ended or the group has failed.
func (g *group) stopped(ctx context.Context, awaited func() []int) error {
	return g.failure.Stopped(ctx, g.firstFault, awaited)
}

func (g *group) firstFault() error {
	failed := g.header.failed.Load()
	if failed == 0 {
		return nil
	}
	if failed > uint32(g.size) {
		return fault.ErrCorrupt
	}
	return g.members[failed-1].readFault()
}

func (m *status) readFault() error {
	f := &fault.Fault{}
	// The decoder must not see its input change, so it gets a copy.
	if err := json.Unmarshal(slices.Clone(m.fault[:min(m.faultLength, fault.MaxBytes)]), f); err != nil {
		return fault.ErrCorrupt
	}
	return f
}

// dead is backend.dead, or zero unless the wait is long. Most waits end in their first sleep, and need not pay that system call.
func (g *group) dead(long bool) uint64 {
	if !long {
		return 0
	}
	return g.backend.dead()
}

// killed counts the ranks that have died without closing.
func (g *group) killed() (n int) {
	dead := g.backend.dead()
	for rank := 0; dead != 0 && rank < g.size; rank++ {
		if dead>>g.worldRanks[rank]&1 != 0 && g.members[rank].left.Load() == 0 {
			n++
		}
	}
	return n
}

// intact reports whether no rank has failed or left.
func (g *group) intact() bool { return g.header.failed.Load()|g.header.departures.Load() == 0 }

// absent returns an error if the rank has closed its Comm or is among the dead.
func (g *group) absent(rank int, dead uint64) error {
	if m := &g.members[rank]; m.left.Load() != 0 {
		if m.faultLength != 0 {
			return m.readFault()
		}
		return fault.Left(rank)
	}
	if dead>>g.worldRanks[rank]&1 != 0 {
		return fault.Lost(rank, "has exited or was killed")
	}
	return nil
}
