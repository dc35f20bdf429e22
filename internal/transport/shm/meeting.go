package shm

import (
	"context"
	"fmt"

	"github.com/weftfabric/weft/internal/engine"
)

// A collective is one or more meetings of all ranks. At the first, whoever arrives last checks that
// all agree and picks a plan; small work it does there and then, so that each rank waits only once.

type plan uint8

const (
	planDone    plan = iota // nothing is left to do
	planResult              // the result area holds the reduction
	planStaged              // go on through the staging buffers
	planRestage             // the same, but some ranks have yet to stage their first round
	planDirect              // work on each other's buffers in place
)

func (g *group) collective(ctx context.Context, call *engine.Call) error {
	e := &g.me.entry
	e.signature = call.Signature()
	direct := g.offerBuffers(call, e)
	if !direct {
		g.stageRound(call, 0)
	}
	next, err := g.meet(ctx, call)
	if err != nil {
		return err
	}
	switch next {
	case planDone:
		return nil
	case planResult:
		return g.takeResult(call)
	case planDirect:
		if err := g.directShare(ctx, call); err != nil {
			return err
		}
		_, err = g.meet(ctx, nil)
		return err
	case planRestage:
		g.stageRound(call, 0)
		if _, err := g.meet(ctx, nil); err != nil {
			return err
		}
		return g.staged(ctx, call)
	case planStaged:
		return g.staged(ctx, call)
	}
	return errCorrupt
}

var errCorrupt = fmt.Errorf("%w: the group's shared memory is corrupt", engine.ErrPeerLost)

// meet returns when all ranks have arrived. The call is given at its first meeting only.
func (g *group) meet(ctx context.Context, call *engine.Call) (plan, error) {
	g.meetings++
	g.me.entry.meeting.Store(g.meetings)
	if g.header.arrived.Add(1) == g.meetings*uint64(g.size) {
		next := planDone
		if call != nil {
			g.header.lastArrival.Store(uint32(g.rank))
			var err error
			if next, err = g.decide(ctx, call); err != nil {
				return 0, err
			}
		}
		g.header.released.Store(g.meetings<<8 | uint64(next))
		g.wakeAll()
		return next, nil
	}
	for {
		if released := g.header.released.Load(); released>>8 == g.meetings {
			g.progressed()
			return plan(released), nil
		}
		if err := g.pause(ctx, awaited{everyone, everyone, true}); err != nil {
			return 0, err
		}
	}
}

func (g *group) decide(ctx context.Context, call *engine.Call) (plan, error) {
	first, offered := &g.members[0].entry, 0
	for rank := range g.members {
		e := &g.members[rank].entry
		if e.signature != first.signature {
			return 0, engine.Mismatch(0, first.signature, rank, e.signature)
		}
		offered += int(e.direct & 1)
	}
	bytes := max(call.Src.Len, call.Dst.Len) * call.Type.Size()
	switch {
	case bytes == 0:
		return planDone, nil
	case offered == g.size && bytes <= g.tuning.alone/g.size:
		return planDone, g.directAlone(ctx, call)
	case offered == g.size:
		return planDirect, nil
	case offered > 0:
		return planRestage, nil
	case g.reducesAlone(call):
		g.reduceToResult(call)
		return planResult, nil
	}
	return planStaged, nil
}
