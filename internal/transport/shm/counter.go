package shm

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

// counter is the part of the header where ranks meet. arrived publishes the arriver's entry and staging buffer,
// and its direct writes; released hands all of that on to every rank, with the result area.
type counter struct {
	arrived     atomic.Uint64 // by everyone: arrivals at all barriers so far
	lastArrival atomic.Uint32 // by the last to arrive: its rank, to be named if it freezes
	_           [apartBytes - 12]byte

	released atomic.Uint64 // by the last to arrive: the barrier's epoch << 8 | findings
	_        [apartBytes - 8]byte

	heartbeat atomic.Uint64 // by ranks in long direct work
	_         [apartBytes - 8]byte
}

// counterBarrier is the barrier of ranks that share CPUs, where every wait costs a context switch.
// The last to arrive does the checks and any small work, so each rank waits only once.
type counterBarrier struct{ c *collective }

func (b counterBarrier) carries(p *plan.Plan) bool {
	return p.Kind.ReducesWhole() && p.BlockBytes() <= b.c.tuning.ResultBytes
}

func (b counterBarrier) meet(ctx context.Context, first bool, _ findings) (all findings, err error) {
	c := b.c
	inline := first && c.call.Algorithms[0] == plan.GroupInline && c.call.BlockLen > 0
	if inline {
		kernel.Copy(c.staging(c.rank, c.epoch), c.call.Src.Ptr, c.call.BlockBytes())
	}
	if missing := c.epoch*uint64(c.size) - c.header.arrived.Add(1); missing > 0 {
		all, err = b.awaitRelease(ctx, missing)
	} else {
		all, err = b.release(ctx, first, inline)
	}
	if inline && err == nil {
		kernel.Copy(c.call.Dst.Ptr, b.result(), c.call.DstLen*c.call.Width)
	}
	return all, err
}

func (b counterBarrier) result() unsafe.Pointer { return unsafe.Add(b.c.memory, b.c.layout.result) }

// release is the part of the last rank to arrive.
func (b counterBarrier) release(ctx context.Context, first, inline bool) (all findings, err error) {
	c := b.c
	if first {
		c.header.lastArrival.Store(uint32(c.rank))
		if err := c.disagreement(); err != nil {
			return 0, err
		}
		for rank := range c.members {
			all |= c.members[rank].entry.findings
		}
	}
	if inline {
		for rank := range c.operands {
			c.operands[rank] = c.staging(rank, c.epoch)
		}
		c.call.Reducer.Many(b.result(), c.operands, c.call.BlockLen)
	} else if all == someOffer && c.call.Algorithms[0] == plan.GroupLend {
		if err := c.directAll(ctx); err != nil {
			return 0, err
		}
	}
	c.header.released.Store(c.epoch<<8 | uint64(all))
	c.wakeAll()
	return all, nil
}

func (b counterBarrier) awaitRelease(ctx context.Context, missing uint64) (findings, error) {
	c := b.c
	// The last few processes are likely to be running on the other CPUs, and one that shares this CPU could only wait too.
	if !c.sameHeap && missing < uint64(c.machine.CPUs) {
		for polls := wait.SpinPolls / 2; polls > 0 && c.header.released.Load()>>8 != c.epoch; polls-- {
			wait.Relax()
		}
	}
	for {
		if released := c.header.released.Load(); released>>8 == c.epoch {
			c.wait.Progressed()
			return findings(released), nil
		}
		if err := c.wait.Pause(ctx, c); err != nil {
			return 0, err
		}
	}
}

func (b counterBarrier) stalled() []int {
	if last := b.c.header.lastArrival.Load(); last < uint32(b.c.size) {
		return []int{int(last)}
	}
	return nil
}

func (b counterBarrier) Beats() uint64 {
	return b.c.header.arrived.Load() + b.c.header.heartbeat.Load()
}
func (b counterBarrier) beat() { b.c.header.heartbeat.Add(1) }
