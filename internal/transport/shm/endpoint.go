package shm

import (
	"context"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

// endpoint is one rank's end of a group: its engine.Transport.
type endpoint struct {
	_ [apartBytes]byte // endpoints of different ranks are neighbours on the heap
	group
	wait       wait.Waiter
	exchanger  exchanger
	collective collective
	sleeper    sleeper
	board      board
	commons    commons
	handle     uint64
	_          [apartBytes]byte
}

func open(w *world, handle uint64, worldRanks []int, rank int) (_ *endpoint, err error) {
	size := len(worldRanks)
	e := &endpoint{handle: handle, group: group{
		rank: rank, size: size,
		world: w, tuning: w.machine.tune(size, w.sameHeap), worldRanks: worldRanks, freeName: func() {},
	}}
	g := &e.group
	g.layout = layOut(size, &g.tuning)
	if g.block, err = w.backend.openBlock(handle, g.layout.bytes); err != nil {
		return nil, err
	}
	g.header = (*header)(g.memory)
	g.members = unsafe.Slice((*member)(unsafe.Add(g.memory, g.layout.members)), size)
	g.me = &g.members[rank]
	e.exchanger = newExchanger(g, &e.wait)
	e.collective.init(g, &e.wait)
	w.backend.retain()
	return e, nil
}

func (e *endpoint) Alloc(bytes int) (unsafe.Pointer, error) { return e.backend.Alloc(bytes) }
func (e *endpoint) Free(p unsafe.Pointer) error             { return e.backend.Free(p) }

func (e *endpoint) Subgroup(ctx context.Context, members []int) (engine.Transport, error) {
	handles := make([]uint64, e.size)
	if members != nil && members[0] == e.rank {
		var err error
		if handles[e.rank], err = e.backend.newBlock(e.groupBytes(len(members)), len(members)); err != nil {
			return nil, err
		}
		e.me.made.child.Store(handles[e.rank])
		e.me.made.childSize.Store(uint32(len(members)))
		e.me.made.unopened.Store(int32(len(members)))
	}
	gather := func() error {
		return e.comm.Step(ctx, &plan.Call{Kind: plan.Split, Type: kernel.Uint64, Src: plan.Slice(handles[e.rank:][:1]), Dst: plan.Slice(handles)})
	}
	if err := gather(); err != nil {
		return nil, err
	}
	if members == nil {
		return nil, gather()
	}
	worldRanks := make([]int, len(members))
	for i, rank := range members {
		worldRanks[i] = e.worldRanks[rank]
	}
	child, err := open(e.world, handles[members[0]], worldRanks, slices.Index(members, e.rank))
	if err != nil {
		return nil, err
	}
	e.members[members[0]].made.unopened.Add(-1)
	// Nobody starts to wait in the new group until every rank is in it, and so can be seen to leave.
	if err := gather(); err != nil {
		_ = child.Close() // the parent still retains the backend, so this cannot fail
		return nil, err
	}
	return child, nil
}

func (e *endpoint) Close() error {
	e.sleeper.alarm.Stop()
	e.freeName()
	e.me.left.Store(1)
	departed := e.header.departures.Add(1)
	e.alert()
	e.declineCommons()
	if int(departed) == e.size {
		e.dropUnopened()
	}
	if int(departed)+e.killed() == e.size {
		e.dropSegments()
	}
	e.backend.dropBlock(e.handle, e.layout.bytes)
	return e.backend.release()
}

// dropUnopened gives up the holds that a failed Split left untaken. Every rank has left, so none will take one now.
func (e *endpoint) dropUnopened() {
	for i := range e.members {
		made := &e.members[i].made
		holds, size := int(made.unopened.Load()), int(made.childSize.Load())
		if holds <= 0 || holds > size || size > e.size {
			continue
		}
		handle, bytes := made.child.Load(), e.groupBytes(size)
		if _, err := e.backend.openBlock(handle, bytes); err != nil {
			continue
		}
		for range holds {
			e.backend.dropBlock(handle, bytes)
		}
	}
}
