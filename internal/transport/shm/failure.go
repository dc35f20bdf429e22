package shm

import (
	"context"
	"runtime"
	"strings"

	"github.com/weftfabric/weft/internal/engine"
)

func (g *group) Abort(cause error) {
	g.abortOnce.Do(func() {
		g.cause.Store(&cause)
		g.host.broke()
		fault := engine.FaultOf(cause)
		g.me.faultClass = uint32(fault.Class)
		g.me.faultLength = uint32(copy(g.me.faultText[:], fault.Text))
		g.header.failed.CompareAndSwap(0, uint32(g.rank)+1)
		g.wakeAll()
		g.freeName()
	})
}

// stopped returns why this rank must stop, if its context has ended or the group has failed.
func (g *group) stopped(ctx context.Context, awaited []int) error {
	if cause := g.cause.Load(); cause != nil {
		return *cause
	}
	// The context is read first: a peer records its failure before it cancels the run.
	ended := ctx.Err() != nil
	failed := int(g.header.failed.Load())
	switch {
	case ended && (failed == 0 || !engine.CancelledByPeer(ctx)):
		return engine.Interrupted(ctx, awaited)
	case failed == 0:
		return nil
	case failed < 0 || failed > g.size:
		return errCorrupt
	}
	m := &g.members[failed-1]
	text := string(m.faultText[:min(m.faultLength, faultBytes)])
	return engine.Fault{Class: engine.FaultClass(m.faultClass), Text: strings.ToValidUTF8(text, "")}.Relayed(failed - 1)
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
		return engine.Lost(rank, "has returned or closed its Comm")
	}
	if dead>>g.worldRanks[rank]&1 != 0 {
		return engine.Lost(rank, "has exited or was killed")
	}
	return nil
}
