package emulator

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

// A call has two parts. First its ranks agree on it, under the group's lock: see agree.go. That part can
// time out, since a rank may never come. Then data moves in packets. All ranks are by then inside the call,
// and take its steps in one order, so that part ends unless one of them fails.

// group is the ranks of one Comm.
type group struct {
	*machine
	members []member
	world   []int // each rank in Core.All
	trees   func() ([]*tree, error)

	fault       atomic.Pointer[fault.Fault] // the first; written under mu
	firstBroken atomic.Int64                // the earliest collective that a failed rank left unfinished
	progress    fault.Stamp                 // of whichever rank last moved a collective on
	alerts      atomic.Uint64               // counts the ranks that have failed or left

	mu         sync.Mutex
	arrived    int    // ranks that wait to agree on a collective
	exchanging int    // ranks in an exchange whose sides may be unmatched
	departed   int    // the first rank to close its Comm, or NoRank
	choices    []byte // of all ranks, in the Split that ended last
	children   map[childKey]*child
	channels   map[int]*chipChannel // by chip
}

// member is one rank's end of a group: its [engine.Transport].
type member struct {
	*group
	*engine.Heap
	comm  *engine.Comm
	rank  int
	core  *core
	bell  wait.Bell
	graph fault.Member
	inbox inbox
	port  port

	failure  fault.Failure
	moved    fault.Stamp
	finished atomic.Int64 // collectives

	// Guarded by group.mu.
	pending pendingCall
	choice  []byte // its color and key, in a Split
	left    error  // what ranks that need it get, once it has closed

	// Used by the running call alone.
	call       plan.Bound
	collective int64 // its number, from 1; an exchange has one so high that any failure comes before it
	waiter     wait.Waiter
	alarm      wait.Alarm
	tile       workTile
	last       struct {
		chip  int
		route route
	}
}

func newGroup(m *machine, cores []*core) *group {
	g := &group{
		machine: m, members: make([]member, len(cores)), departed: plan.NoRank,
		children: map[childKey]*child{}, channels: map[int]*chipChannel{},
	}
	g.firstBroken.Store(math.MaxInt64)
	g.trees = sync.OnceValues(g.newTrees)
	for rank, c := range cores {
		e := &g.members[rank]
		e.group, e.Heap, e.rank, e.core, e.bell = g, &c.heap, rank, c, wait.NewBell()
		e.port.bell = wait.NewBell()
		e.inbox.awaited, e.pending, e.last.chip = plan.NoRank, noCall, c.chip
		g.world = append(g.world, c.rank())
	}
	return g
}

func (m *member) Run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	m.call = p.Bind(src, dst)
	defer func() { m.call = plan.Bound{} }()
	call := &m.call
	m.graph.MoveOn()
	if call.Kind.Exchange() {
		m.collective = math.MaxInt64 - 1
		return m.exchange(ctx, call)
	}
	m.collective = m.finished.Load() + 1
	err := m.agree(ctx, call)
	if err == nil && call.Kind != plan.Split {
		err = m.runCollective(ctx, call)
	}
	if err == nil {
		m.moved.Set()
		m.finished.Add(1)
	}
	return err
}

// peer returns the way to a rank. The last route is kept, since neighbouring ranks share a chip.
func (m *member) peer(rank int) (peer, error) {
	if chip := m.members[rank].core.chip; chip != m.last.chip {
		r, err := m.route(m.core.chip, chip)
		if err != nil {
			return peer{}, err
		}
		m.last.chip, m.last.route = chip, r
	}
	return peer{rank, m.last.route}, nil
}

// stopped says why the rank must stop, or is nil.
func (m *member) stopped(ctx context.Context) error { return m.failure.Stopped(ctx, m.firstFault, nil) }

func (g *group) firstFault() error {
	if f := g.fault.Load(); f != nil {
		return f
	}
	return nil
}

// step comes before each packet's worth of a collective.
func (m *member) step(ctx context.Context) error {
	m.progress.Set()
	return m.interrupted(ctx)
}

// fail records that the rank has given up, and returns the cause. The caller holds mu.
func (m *member) fail(cause error) error {
	if first := m.failure.Set(cause); !first {
		return cause
	}
	m.Wake()
	m.fault.CompareAndSwap(nil, m.comm.Relay(cause))
	if unfinished := m.finished.Load() + 1; unfinished < m.firstBroken.Load() {
		m.firstBroken.Store(unfinished)
		for i := range m.members {
			m.members[i].Wake()
		}
	}
	return cause
}

func (m *member) Abort(cause error) {
	m.mu.Lock()
	_ = m.fail(cause)
	m.mu.Unlock()
	m.goAway(m.comm.Relay(m.failure.Err()))
	m.closeChannel()
}

// Reclaim has nothing to do: only packets pass between ranks.
func (m *member) Reclaim() {}

func (m *member) Ended() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.Failed(); err != nil || m.departed == plan.NoRank {
		return err
	}
	return m.members[m.departed].left
}

// Failed is [fault.Link]'s.
func (m *member) Failed() error { return cmp.Or(m.failure.Err(), m.firstFault()) }

func (m *member) Close() error {
	m.alarm.Stop()
	return nil
}

func (m *member) Leave(after error) {
	m.closeChannel()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.left = fault.Left(m.rank)
	if after != nil {
		m.left = fault.Relay(after, m.rank)
	}
	m.goAway(m.left)
	if m.departed == plan.NoRank {
		m.departed = m.rank
	}
	for i := range m.members {
		if other := &m.members[i]; other.pending.needs(m.rank) {
			other.Wake()
		}
	}
}

// childKey names a group that a Split makes: which collective that was, and the group's first rank here.
type childKey struct {
	collective int64
	first      int
}

type child struct {
	*group
	unclaimed int
}

// Subgroup needs no agreement of its own: the Split that precedes it succeeds on all ranks or on none.
func (m *member) Subgroup(_ context.Context, ranks []int) (engine.Transport, error) {
	if ranks == nil {
		return nil, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := childKey{m.collective, ranks[0]}
	c := m.children[key]
	if c == nil {
		cores := make([]*core, len(ranks))
		for i, rank := range ranks {
			cores[i] = m.members[rank].core
		}
		c = &child{newGroup(m.machine, cores), len(ranks)}
		m.children[key] = c
	}
	c.unclaimed--
	if c.unclaimed == 0 {
		delete(m.children, key)
	}
	return &c.members[slices.Index(ranks, m.rank)], nil
}
