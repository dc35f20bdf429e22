package shm

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// world is one rank's view of the ranks that started together. Groups split from it share it.
type world struct {
	host     host
	machine  machine
	sameHeap bool
	patience time.Duration
}

func (w *world) groupBytes(size int) int {
	t := w.machine.tune(size, w.sameHeap)
	return layOut(size, &t).bytes
}

// group is one rank's end of a group, and the engine.Transport.
type group struct {
	_          [apartBytes]byte // groups of different ranks are neighbours on the heap
	rank, size int
	pair       bool // collectives run as exchanges
	header     *header
	members    []member
	me         *member
	wait       waiter
	exchange   exchangeState
	tuning     tuning
	*world

	meetings uint64           // how many this rank has arrived at
	operands []unsafe.Pointer // scratch for a reduction over all ranks

	block
	handle     uint64
	layout     layout
	worldRanks []int
	commons    commons
	freeName   func() // lets the name this group was joined under be joined afresh

	abortOnce sync.Once
	cause     atomic.Pointer[error]
	_         [apartBytes]byte
}

func openGroup(w *world, handle uint64, worldRanks []int, rank int) (*group, error) {
	size := len(worldRanks)
	g := &group{
		rank: rank, size: size, pair: size == 2 && !w.machine.MixedKernels,
		world: w, tuning: w.machine.tune(size, w.sameHeap), handle: handle, worldRanks: worldRanks,
		operands: make([]unsafe.Pointer, size), freeName: func() {},
	}
	g.layout = layOut(size, &g.tuning)
	var err error
	if g.block, err = w.host.openBlock(handle, g.layout.bytes); err != nil {
		return nil, err
	}
	g.header = (*header)(g.memory)
	g.members = unsafe.Slice((*member)(unsafe.Add(g.memory, g.layout.members)), size)
	g.me = &g.members[rank]
	g.exchange.init(size)
	g.wait.init(w)
	w.host.retain()
	return g, nil
}

func (g *group) ring(rank int) unsafe.Pointer {
	return unsafe.Add(g.memory, g.layout.channels+rank*g.layout.channelBytes)
}

// stage returns the buffer that a rank fills before the meeting with this number.
func (g *group) stage(rank int, meeting uint64) unsafe.Pointer {
	return unsafe.Add(g.ring(rank), g.tuning.ringBytes+int(meeting&1)*g.tuning.stageBytes)
}

func (g *group) AcceptsStrides() {}

func (g *group) Do(ctx context.Context, call *engine.Call) error {
	var err error
	switch {
	case g.exchange.swapping:
		err = g.completeSwap(ctx, call)
	case g.header.failed.Load() != 0 || ctx.Err() != nil:
		err = g.stopped(ctx, nil)
	case call.Kind.Exchange():
		err = g.sendRecv(ctx, call)
	case g.pair:
		err = g.pairCollective(ctx, call)
	default:
		err = g.collective(ctx, call)
	}
	if err != nil {
		g.Abort(err)
		g.outwaitTouches()
	}
	return err
}

func (g *group) Subgroup(ctx context.Context, members []int) (engine.Transport, error) {
	var mine uint64
	if members != nil && members[0] == g.rank {
		var err error
		if mine, err = g.host.newBlock(g.groupBytes(len(members)), len(members)); err != nil {
			return nil, err
		}
	}
	handles := make([]uint64, g.size)
	handles[g.rank] = mine
	gather := func() error {
		if g.size == 1 {
			return nil
		}
		own := handles[g.rank : g.rank+1]
		return g.Do(ctx, &engine.Call{Kind: engine.Split, Type: kernel.Uint64, Src: engine.Slice(own), Dst: engine.Slice(handles)})
	}
	if err := gather(); err != nil {
		return nil, err
	}
	if members == nil {
		return nil, gather()
	}
	worldRanks := make([]int, len(members))
	for i, rank := range members {
		worldRanks[i] = g.worldRanks[rank]
	}
	child, err := openGroup(g.world, handles[members[0]], worldRanks, slices.Index(members, g.rank))
	if err != nil {
		return nil, err
	}
	// Nobody starts to wait in the new group until every rank is in it, and so can be seen to leave.
	if err := gather(); err != nil {
		_ = child.Close() // the parent still retains the host, so this cannot fail
		return nil, err
	}
	return child, nil
}

func (g *group) Alloc(bytes int) (unsafe.Pointer, error) { return g.host.Alloc(bytes) }
func (g *group) Free(p unsafe.Pointer, bytes int) error  { return g.host.Free(p, bytes) }

func (g *group) Close() error {
	g.freeName()
	g.me.left.Store(1)
	g.header.departures.Add(1)
	g.wakeAll()
	g.host.dropBlock(g.handle, g.layout.bytes)
	return g.host.release()
}
