package shm

import (
	"context"
	"encoding/json"
	"runtime"
	"slices"

	"github.com/weftfabric/weft/internal/engine"
)

// Abort is engine.Transport's.
func (g *group) Abort(cause error) {
	g.abortOnce.Do(func() {
		g.failure.Set(cause)
		g.backend.broke()
		encoded, _ := engine.Relay(cause, g.rank).MarshalJSON() // numbers and strings cannot fail
		g.me.faultLength = uint64(copy(g.me.fault[:], encoded))
		g.header.failed.CompareAndSwap(0, uint32(g.rank)+1)
		g.wakeAll()
		g.freeName()
	})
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
		return engine.ErrCorrupt
	}
	m, fault := &g.members[failed-1], &engine.Fault{}
	// The decoder must not see its input change, so it gets a copy.
	if err := json.Unmarshal(slices.Clone(m.fault[:min(m.faultLength, engine.FaultBytes)]), fault); err != nil {
		return engine.ErrCorrupt
	}
	return fault
}

// beginTouch lets this rank use the buffers that peers have offered, for one bounded piece of work.
func (g *group) beginTouch(ctx context.Context) error {
	g.me.touching.Store(1)
	if g.header.failed.Load() != 0 || ctx.Err() != nil {
		g.me.touching.Store(0)
		return g.stopped(ctx, nil)
	}
	return nil
}

// endTouch confirms that no peer had given up, and so taken its buffers back, meanwhile.
func (g *group) endTouch(ctx context.Context) error {
	g.me.touching.Store(0)
	if g.header.failed.Load() != 0 {
		return g.stopped(ctx, nil)
	}
	return nil
}

// outwaitTouches returns when no peer can touch this rank's ordinary slices. The group has failed,
// so no new piece of work starts. A process never reaches those slices, and may be frozen.
func (g *group) outwaitTouches() {
	g.me.touching.Store(0)
	if !g.sameHeap {
		return
	}
	for i := range g.members {
		for g.members[i].touching.Load() != 0 {
			runtime.Gosched()
		}
	}
}

// absent returns an error if the rank has closed its Comm or is among the dead.
func (g *group) absent(rank int, dead uint64) error {
	if g.members[rank].left.Load() != 0 {
		return engine.Left(rank)
	}
	if dead>>g.worldRanks[rank]&1 != 0 {
		return engine.Lost(rank, "has exited or was killed")
	}
	return nil
}
