package multihost

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

type member struct {
	process, host int
	inbox         int // its own number for this group
	local         int // its rank on its host
}

// host is the ranks of a group that share memory. The first is their leader.
type host struct {
	ranks []int
	first int // how many ranks the hosts before it have
}

// group is one rank's end of a group, and the engine.Transport.
type group struct {
	node    *Node
	network Network
	tuning  Tuning
	comm    *engine.Comm
	timeout time.Duration // of the running call

	rank      int
	members   []member
	processes []int  // by rank
	hosts     []host // in the order of their leaders
	me        *member
	home      *host
	mostLocal int // the most ranks on one host
	local     *engine.Comm

	// What this rank has begun, which tells whether a rank that has left was needed.
	collectives    uint64
	sent, received []uint64

	call      plan.Bound // the running call, and its context
	ctx       context.Context
	inbox     *inbox
	failure   fault.Failure
	waiter    wait.Waiter
	awaited   awaited
	leftAfter *fault.Fault
	posted    posted

	signatures []plan.Signature // of the host's ranks
	leader     leader
	helper     *helper

	work, result, wire, envelopes, exchangeEnvelopes staging

	stagingUsers atomic.Int32 // the group until Close, and each transfer that it has abandoned
}

func (n *Node) newGroup(members []member, rank int, local *engine.Comm) *group {
	g := &group{
		node: n, network: n.network, tuning: cmp.Or(n.opts.Tuning, defaultTuning), timeout: wait.Timeout(n.opts.Timeout),
		rank: rank, members: members, me: &members[rank], local: local, inbox: n.retain(members[rank].inbox),
		sent: make([]uint64, len(members)), received: make([]uint64, len(members)),
	}
	numbers := map[int]int{}
	for r := range members {
		m := &members[r]
		g.processes = append(g.processes, m.process)
		if _, known := numbers[m.host]; !known {
			numbers[m.host], g.hosts = len(g.hosts), append(g.hosts, host{})
		}
		m.host = numbers[m.host]
		h := &g.hosts[m.host]
		m.local, h.ranks = len(h.ranks), append(h.ranks, r)
		g.mostLocal = max(g.mostLocal, len(h.ranks))
	}
	for h := 1; h < len(g.hosts); h++ {
		g.hosts[h].first = g.hosts[h-1].first + len(g.hosts[h-1].ranks)
	}
	g.home = &g.hosts[g.me.host]
	g.signatures = make([]plan.Signature, len(g.home.ranks))
	g.leader.init(len(g.hosts))
	g.stagingUsers.Store(1)
	local.SetTimeout(n.opts.LocalTimeout())
	return g
}

func (g *group) leads() bool { return g.me.local == 0 }

func (g *group) Run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	g.call = p.Bind(src, dst)
	defer func() { g.call.Src.Ptr, g.call.Dst.Ptr = nil, nil }()
	g.begin(ctx)
	switch err := g.interrupted(); {
	case err != nil:
		return err
	case p.Algorithms[0] == plan.Network:
		return g.exchange()
	case p.Algorithms[0] == plan.OneHost:
		call := g.call.Call()
		return g.onHost(&call)
	}
	return g.collective()
}

func (g *group) begin(ctx context.Context) {
	call := &g.call
	g.ctx = ctx
	g.inbox.member.MoveOn()
	if timeout := g.comm.CallTimeout(wait.Timeout(g.node.opts.Timeout)); timeout != g.timeout {
		g.timeout = timeout
		g.local.SetTimeout(Options{Timeout: timeout}.LocalTimeout())
	}
	if !call.Kind.Exchange() {
		g.collectives++
		return
	}
	if call.To != plan.NoRank {
		g.sent[call.To]++
	}
	if call.From != plan.NoRank {
		g.received[call.From]++
	}
}

// splitting stands for the running call while the host's Comm splits.
var splitting = &plan.Plan{Kind: plan.Split, Signature: plan.Signature{Head: plan.Head{Kind: plan.Split}}}

func (g *group) Subgroup(ctx context.Context, ranks []int) (_ engine.Transport, err error) {
	mine, err := g.node.openInbox()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil || ranks == nil {
			g.node.closeInbox(mine)
		}
	}()
	inboxes := make([]int64, len(g.members))
	inboxes[g.rank] = int64(mine)
	gather := func() error {
		return g.comm.Step(ctx, &plan.Call{Kind: plan.Split, Type: kernel.Int64, Src: plan.Slice(inboxes[g.rank:][:1]), Dst: plan.Slice(inboxes)})
	}
	if err := gather(); err != nil {
		return nil, err
	}
	color, rank := -1, slices.Index(ranks, g.rank)
	if ranks != nil {
		color = ranks[0]
	}
	g.call, g.ctx = splitting.Bind(nil, nil), ctx
	local, err := g.local.Split(g.ctx, color, rank)
	if err != nil {
		return nil, g.translate(err)
	}
	if ranks == nil {
		return nil, gather()
	}
	members := make([]member, len(ranks))
	for i, r := range ranks {
		members[i] = member{process: g.members[r].process, host: g.members[r].host, inbox: int(inboxes[r])}
	}
	child := g.node.newGroup(members, rank, local)
	// Nobody starts to wait in the new group until every rank is in it, and so can be seen to leave.
	if err := gather(); err != nil {
		_ = child.Close() // the parent still holds the network and the host's memory, so this cannot fail
		return nil, err
	}
	return child, nil
}

func (g *group) Alloc(bytes int) (unsafe.Pointer, error) {
	p, err := g.local.Alloc(bytes, 1)
	return p, g.translate(err)
}

func (g *group) Free(p unsafe.Pointer) error { return bare(g.local.Free(p)) }

func (g *group) AllocCommon(bytes int, what plan.Signature, prepare func(unsafe.Pointer)) (unsafe.Pointer, error) {
	if len(g.hosts) > 1 {
		return nil, engine.ErrNoCommon
	}
	p, err := g.local.AllocCommon(bytes, what, prepare)
	return p, g.translate(err)
}

func (g *group) FreeCommon(p unsafe.Pointer) error { return bare(g.local.FreeCommon(p)) }

func (g *group) Close() error {
	if g.helper != nil {
		close(g.helper.calls)
	}
	g.notifyLeft()
	g.node.closeInbox(g.me.inbox)
	g.leaveStaging()
	return errors.Join(g.local.Close(), g.node.release(g.failure.Err() != nil))
}

// leaveStaging counts one user of the staging buffers less. The last frees them.
func (g *group) leaveStaging() {
	if users := g.stagingUsers.Add(-1); users > 0 {
		return
	}
	for _, s := range []*staging{&g.work, &g.result, &g.wire, &g.envelopes, &g.exchangeEnvelopes} {
		_ = g.release(s) // the host's Comm may have closed, but then the node's anchor takes them back
	}
}

// staging is a buffer that both the network and the host's other ranks reach.
type staging struct {
	memory unsafe.Pointer
	bytes  int
}

func (s *staging) at(offset int) unsafe.Pointer { return unsafe.Add(s.memory, offset) }

// reserve makes room in a buffer that no transfer is using, and may drop its contents.
func (g *group) reserve(s *staging, bytes int) (err error) {
	if bytes <= s.bytes && s.memory != nil {
		return nil
	}
	if err := g.release(s); err != nil {
		return err
	}
	size := 1 << bits.Len(uint(max(bytes, 256)-1))
	if s.memory, err = g.Alloc(size); err == nil {
		s.bytes = size
	}
	return err
}

func (g *group) release(s *staging) error {
	memory := s.memory
	*s = staging{}
	if memory == nil {
		return nil
	}
	return g.Free(memory)
}
