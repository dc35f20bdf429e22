package shm

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

// collective runs the collectives of three or more ranks, and the ordered ones of two, each as one or more barriers.
// The first checks that all agree, and finds out whether all can reach each other's buffers.
// As in an exchange, the data goes one of three ways:
//
//	inline  with that barrier, which is then the whole call
//	staged  in rounds through each rank's staging buffers (collective_staged.go)
//	direct  between the ranks' own buffers (collective_direct.go): each does a share, or the last to arrive does all
type collective struct {
	*group
	barrier
	wait     *wait.Waiter
	call     plan.Bound       // the running one
	operands []unsafe.Pointer // scratch for a reduction over all ranks
	offered  offered
}

// barrier is how a group's ranks meet: at a counter if they share CPUs, and otherwise on a tree.
type barrier interface {
	// meet returns when all ranks have reached this one's epoch. A call's first barrier also compares their signatures,
	// combines their findings, and does the work of [plan.GroupInline] or [plan.GroupLend].
	meet(ctx context.Context, first bool, own findings) (all findings, err error)
	// carries reports whether it can take a call's data inline.
	carries(p *plan.Plan) bool
	// stalled lists the ranks that hold it up, although all have arrived.
	stalled() []int
	// Beats grows while ranks arrive, or call beat in long work.
	Beats() uint64
	beat()
}

// findings say what some ranks have done before a call's first barrier.
type findings uint8

const (
	someOffer findings = 1 << iota // their buffers
	someStage                      // their first round
	disagree
)

// entry is a rank's part in a collective.
type entry struct {
	epoch     atomic.Uint64 // of the last barrier it arrived at
	signature plan.Signature
	src, dst  uint64 // addresses for backend.resolve, if it offers its buffers
	findings  findings
	_         [15]byte

	beats atomic.Uint64 // on the tree
	_     [apartBytes - 8]byte
}

func (c *collective) init(g *group, w *wait.Waiter) {
	c.group, c.wait, c.barrier = g, w, counterBarrier{c}
	pad := 0
	if meetsOnTree(g.size, &g.tuning) {
		// All ranks reduce at once, so their small arrays must not share a cache line.
		c.barrier, pad = newTreeBarrier(c), apartBytes/int(unsafe.Sizeof(uintptr(0)))
	}
	c.operands = make([]unsafe.Pointer, g.size+2*pad)[pad : pad+g.size]
}

func (c *collective) run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	c.call = p.Bind(src, dst)
	defer func() { c.call = plan.Bound{} }()
	var own findings
	switch algorithm := p.Algorithms[0]; {
	case algorithm == plan.GroupInline:
	case algorithm != plan.GroupStaged && c.offerBuffers():
		own = someOffer
	default:
		own = someStage
		c.stageRound(0)
	}
	c.me.entry.signature, c.me.entry.findings = p.Signature, own
	all, err := c.arrive(ctx, true, own)
	switch all |= own; {
	case err != nil || own == 0 || all == someOffer && p.Algorithms[0] == plan.GroupLend:
		return err
	case all == someOffer:
		if err := c.directShare(ctx); err != nil {
			return err
		}
		return c.next(ctx)
	case all&someOffer != 0: // some have yet to stage their first round, and all stage it in the other buffer
		c.stageRound(0)
		if err := c.next(ctx); err != nil {
			return err
		}
	}
	c.comm.Ran(plan.GroupStaged)
	return c.staged(ctx)
}

func (c *collective) arrive(ctx context.Context, first bool, own findings) (findings, error) {
	c.epoch++
	c.me.entry.epoch.Store(c.epoch)
	return c.meet(ctx, first, own)
}

// next is any barrier but a call's first.
func (c *collective) next(ctx context.Context) error {
	_, err := c.arrive(ctx, false, 0)
	return err
}

// disagreement compares the signatures of all ranks, which have arrived.
func (c *collective) disagreement() error {
	first := &c.members[0].entry
	for rank := range c.members {
		if e := &c.members[rank].entry; e.signature != first.signature {
			return fault.Mismatch(0, first.signature, rank, e.signature)
		}
	}
	return nil
}

func (c *collective) Hopeless(long bool) error {
	dead := c.dead(long)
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

func (c *collective) Late() (ranks []int) {
	for rank := range c.members {
		if c.members[rank].entry.epoch.Load() < c.epoch {
			ranks = append(ranks, rank)
		}
	}
	if ranks == nil {
		return c.stalled()
	}
	return ranks
}

// Outbox is algorithm.Outboxes'.
func (g *group) Outbox(rank, which int) []byte {
	all, bytes := unsafe.Add(g.memory, g.layout.outboxes), g.tuning.OutboxBytes
	if g.outboxes != nil {
		all = g.outboxes.get(2 * g.size * bytes)
	}
	return unsafe.Slice((*byte)(unsafe.Add(all, (2*rank+which)*bytes)), bytes)
}

// lazyMemory is memory of a group of goroutines that the first to need it makes.
type lazyMemory struct {
	once  sync.Once
	words []uint64
}

func (m *lazyMemory) get(bytes int) unsafe.Pointer {
	m.once.Do(func() { m.words = make([]uint64, bytes/8) })
	return unsafe.Pointer(&m.words[0])
}
