package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
)

// collective runs a rank's collectives, each as one or more barriers. At the first, whoever arrives last checks
// that all agree and picks a path; small work it does there and then, so that each rank waits only once.
type collective struct {
	*group
	wait     *waiter
	operands []unsafe.Pointer // scratch for a reduction over all ranks
	offered  offered
}

func newCollective(g *group, wait *waiter) collective {
	return collective{group: g, wait: wait, operands: make([]unsafe.Pointer, g.size)}
}

// algorithm is how one kind of collective moves its data.
type algorithm struct {
	// direct does some bytes of each block in the offered buffers, on behalf of a rank.
	direct func(o *offered, call *engine.Call, rank, at, bytes int)
	// read takes in a round from the staging buffers.
	read func(c *collective, call *engine.Call, r rounds, at int)
}

var allGather = &algorithm{(*offered).allGather, (*collective).readBlocks}

// algorithms has the collectives that shared memory specialises.
var algorithms = [engine.NumKinds]*algorithm{
	engine.AllReduce:     {(*offered).allReduce, (*collective).reduceShare},
	engine.Reduce:        {(*offered).reduceToRoot, (*collective).reduceShare},
	engine.ReduceScatter: {(*offered).reduceScatter, (*collective).reduceBlock},
	engine.Broadcast:     {(*offered).broadcast, (*collective).readRoot},
	engine.AllToAll:      {(*offered).allToAll, (*collective).readBlocks},
	engine.AllGather:     allGather,
	engine.Split:         allGather,
	engine.Agree:         allGather,
}

type path uint8

const (
	pathDone    path = iota // nothing is left to do
	pathResult              // the result area holds the reduction
	pathStaged              // go on through the staging buffers
	pathRestage             // the same, but some ranks have yet to stage their first round
	pathDirect              // work on each other's buffers in place
)

func (c *collective) run(ctx context.Context, call *engine.Call) error {
	e := &c.me.entry
	e.signature = call.Signature()
	direct := c.offerBuffers(call, e)
	if !direct {
		c.stageRound(call, 0)
	}
	next, err := c.barrier(ctx, call)
	if err != nil {
		return err
	}
	if call.Src.Len == 0 && next != pathDone {
		return engine.ErrCorrupt
	}
	switch next {
	case pathDone:
		return nil
	case pathResult:
		return c.takeResult(call)
	case pathDirect:
		if err := c.directShare(ctx, call); err != nil {
			return err
		}
		_, err = c.barrier(ctx, nil)
		return err
	case pathRestage:
		c.stageRound(call, 0)
		if _, err := c.barrier(ctx, nil); err != nil {
			return err
		}
		return c.staged(ctx, call)
	case pathStaged:
		return c.staged(ctx, call)
	}
	return engine.ErrCorrupt
}

// barrier returns when all ranks have arrived. The call is given at its first barrier only.
func (c *collective) barrier(ctx context.Context, call *engine.Call) (path, error) {
	c.epoch++
	c.me.entry.epoch.Store(c.epoch)
	if arrived := c.header.arrived.Add(1); arrived == c.epoch*uint64(c.size) {
		next := pathDone
		if call != nil {
			c.header.lastArrival.Store(uint32(c.rank))
			var err error
			if next, err = c.decide(ctx, call); err != nil {
				return 0, err
			}
		}
		c.header.released.Store(c.epoch<<8 | uint64(next))
		c.wakeAll()
		return next, nil
	}
	for {
		if released := c.header.released.Load(); released>>8 == c.epoch {
			c.wait.progressed()
			return path(released), nil
		}
		if err := c.wait.pause(ctx, c); err != nil {
			return 0, err
		}
	}
}

func (c *collective) decide(ctx context.Context, call *engine.Call) (path, error) {
	first, offers := &c.members[0].entry, 0
	for rank := range c.members {
		e := &c.members[rank].entry
		if e.signature != first.signature {
			return 0, engine.Mismatch(0, first.signature, rank, e.signature)
		}
		offers += int(e.direct & 1)
	}
	bytes := max(call.Src.Len, call.Dst.Len) * call.Type.Size()
	switch {
	case bytes == 0:
		return pathDone, nil
	case offers == c.size && bytes <= c.tuning.alone/c.size:
		return pathDone, c.directAlone(ctx, call)
	case offers == c.size:
		return pathDirect, nil
	case offers > 0:
		return pathRestage, nil
	case c.reducesAlone(call):
		c.reduceToResult(call)
		return pathResult, nil
	}
	return pathStaged, nil
}

func (c *collective) working() bool { return true }

func (c *collective) hopeless(dead uint64) error {
	if dead == 0 && c.header.departures.Load() == 0 {
		return nil
	}
	for rank := range c.members {
		if err := c.absent(rank, dead); err != nil {
			return err
		}
	}
	return nil
}

func (c *collective) late() (ranks []int) {
	for rank := range c.members {
		if c.members[rank].entry.epoch.Load() < c.epoch {
			ranks = append(ranks, rank)
		}
	}
	// If all have arrived, it is the last of them that has yet to release the rest.
	if last := c.header.lastArrival.Load(); ranks == nil && last < uint32(c.size) {
		return []int{int(last)}
	}
	return ranks
}
