package multihost

import (
	"cmp"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// A collective goes a segment at a time: into the leader, between the leaders, and out again.
// Every rank's last step waits for its leader, so none returns before all hosts have agreed on the call.
//
// Where a buffer has a block for each rank, they are in host order, so that each host's are side by side.

// algorithm is how one kind of collective crosses hosts.
type algorithm struct {
	// segment moves n elements of each block, starting at first.
	segment func(g *group, first, n int) error
	// blocks is how many of them a staging buffer then holds.
	blocks func(g *group) int
}

func oneBlock(*group) int        { return 1 }
func blockPerRank(g *group) int  { return len(g.members) }
func blocksPerHost(g *group) int { return g.mostLocal * len(g.members) }

// algorithms has the collectives that go through the leaders.
var algorithms = [plan.NumKinds]*algorithm{
	plan.Barrier:       {(*group).barrier, oneBlock},
	plan.AllReduce:     {(*group).reduce, oneBlock},
	plan.Reduce:        {(*group).reduce, oneBlock},
	plan.Broadcast:     {(*group).broadcast, oneBlock},
	plan.ReduceScatter: {(*group).reduceScatter, blockPerRank},
	plan.AllGather:     {(*group).allGather, blockPerRank},
	plan.Split:         {(*group).allGather, blockPerRank},
	plan.AllToAll:      {(*group).allToAll, blocksPerHost},
}

func (g *group) Offers() []plan.Offer {
	if len(g.hosts) == 1 {
		return []plan.Offer{{Algorithm: plan.Network}, {Algorithm: plan.OneHost}}
	}
	return []plan.Offer{{Algorithm: plan.Network}, {Algorithm: plan.Leaders}}
}

// collective runs one segment even of an empty call.
func (g *group) collective() error {
	if err := g.agreeOnHost(); err != nil {
		return err
	}
	g.leader.agreed = false
	a, total := algorithms[g.call.Kind], g.call.BlockLen
	most := max(g.tuning.Segment/(a.blocks(g)*g.accumulator().Size()), 1)
	for first := 0; first == 0 || first < total; first += most {
		if err := g.interrupted(); err != nil {
			return err
		}
		if err := a.segment(g, first, min(most, total-first)); err != nil {
			return err
		}
	}
	if g.call.Kind.Rooted() { // some ranks have not waited for their leader
		return g.hostBarrier()
	}
	return nil
}

func (g *group) barrier(_, _ int) error {
	if g.leads() {
		if err := g.round(); err != nil {
			return err
		}
	}
	return g.hostBarrier()
}

func (g *group) agreeOnHost() error {
	all := g.signatures
	all[g.me.local] = g.call.Signature
	err := g.onHost(&plan.Call{
		Kind: plan.Agree, Type: kernel.Uint8,
		Src: rawBytes(unsafe.Pointer(&all[g.me.local]), signatureBytes), Dst: rawBytes(unsafe.Pointer(&all[0]), len(all)*signatureBytes),
	})
	for local := 1; local < len(all) && err == nil; local++ {
		if all[local] != all[0] {
			err = fault.Mismatch(g.home.ranks[0], all[0], g.home.ranks[local], all[local])
		}
	}
	return err
}

// element returns an address in one of the caller's buffers, or nil if this rank has no such buffer.
func (g *group) element(b *plan.Buffer, i int) unsafe.Pointer {
	if b.Len == 0 {
		return nil
	}
	return unsafe.Add(b.Ptr, i*g.call.Width)
}

// share returns the part of n elements that a host works on when the leaders divide them.
func (g *group) share(h, n int) (first, count int) {
	each := (n + len(g.hosts) - 1) / len(g.hosts)
	first = min(h*each, n)
	return first, min(each, n-first)
}

// inOneRound reports whether a leader may as well send all its bytes to every other.
func (g *group) inOneRound(bytes int) bool {
	return len(g.hosts) == 2 || bytes <= g.tuning.OneRound/(len(g.hosts)-1)
}

// spread gives the hosts that want them all shares of n elements, each from the host that has it.
func (g *group) spread(s *staging, n int, wants func(h int) bool) error {
	width := g.call.Width
	myFirst, myCount := g.share(g.me.host, n)
	for h := range g.hosts {
		l := &g.leader.links[h]
		if wants(h) {
			l.out = s.span(myFirst*width, myCount*width)
		}
		if first, count := g.share(h, n); wants(g.me.host) {
			l.in = s.span(first*width, count*width)
		}
	}
	return g.round()
}

func (g *group) broadcast(first, n int) error {
	root, buf, bytes := &g.members[g.call.Root], g.element(&g.call.Dst, first), n*g.call.Width
	if root.host == g.me.host {
		if err := g.hostBroadcast(buf, bytes, root.local); err != nil || !g.leads() {
			return err
		}
	}
	if g.leads() {
		if err := g.broadcastBetweenLeaders(buf, n, root.host); err != nil || root.host == g.me.host {
			return err
		}
		kernel.Copy(buf, g.work.memory, bytes)
	}
	return g.hostBroadcast(buf, bytes, 0)
}

func (g *group) broadcastBetweenLeaders(buf unsafe.Pointer, n, origin int) error {
	width := g.call.Width
	if err := g.reserve(&g.work, n*width); err != nil {
		return err
	}
	if origin == g.me.host {
		kernel.Copy(g.work.memory, buf, n*width)
	}
	whole := g.inOneRound(n * width)
	for h := range g.hosts {
		first, count := g.share(h, n)
		if whole {
			first, count = 0, n
		}
		part := g.work.span(first*width, count*width)
		if origin == g.me.host {
			g.leader.links[h].out = part
		} else if h == g.me.host {
			g.leader.links[origin].in = part
		}
	}
	if err := g.round(); err != nil || whole {
		return err
	}
	return g.spread(&g.work, n, func(h int) bool { return h != origin })
}

// position returns where a rank's block is in a buffer.
func (g *group) position(rank int) int {
	m := &g.members[rank]
	return g.hosts[m.host].first + m.local
}

// blocksOf returns a host's part of a staging buffer that has so many bytes for each rank.
func (g *group) blocksOf(h int, s *staging, bytes int) span {
	return s.span(g.hosts[h].first*bytes, len(g.hosts[h].ranks)*bytes)
}

// pack copies n elements of each rank's block of src to the work buffer, as type t.
func (g *group) pack(t kernel.Type, first, n int) {
	block := g.call.Src.Len / len(g.members)
	for rank := range g.members {
		g.convert(t, g.work.at(g.position(rank)*n*t.Size()), g.element(&g.call.Src, rank*block+first), n)
	}
}

// unpack is the inverse of pack, into dst.
func (g *group) unpack(first, n int) {
	block, bytes := g.call.Dst.Len/len(g.members), n*g.call.Width
	for rank := range g.members {
		kernel.Copy(g.element(&g.call.Dst, rank*block+first), g.work.at(g.position(rank)*bytes), bytes)
	}
}

func (g *group) allGather(first, n int) error {
	bytes := n * g.call.Width
	if err := g.reserve(&g.work, len(g.members)*bytes); err != nil {
		return err
	}
	if err := g.hostGather(&g.work, g.home.first*bytes, g.element(&g.call.Src, first), bytes); err != nil {
		return err
	}
	if g.leads() {
		for h := range g.hosts {
			g.leader.links[h] = link{out: g.blocksOf(g.me.host, &g.work, bytes), in: g.blocksOf(h, &g.work, bytes)}
		}
		if err := g.round(); err != nil {
			return err
		}
	}
	if err := g.hostBroadcast(g.work.memory, len(g.members)*bytes, 0); err != nil {
		return err
	}
	g.unpack(first, n)
	return nil
}

func (g *group) allToAll(first, n int) error {
	bytes := n * g.call.Width
	row := len(g.members) * bytes
	if err := g.reserve(&g.work, row); err != nil {
		return err
	}
	if g.leads() {
		all := len(g.home.ranks) * row
		if err := cmp.Or(g.reserve(&g.result, all), g.reserve(&g.wire, all)); err != nil {
			return err
		}
	}
	g.pack(g.call.Type, first, n)
	if err := g.hostGather(&g.result, 0, g.work.memory, row); err != nil {
		return err
	}
	if g.leads() {
		if err := g.allToAllBetweenLeaders(bytes); err != nil {
			return err
		}
	}
	if err := g.hostScatter(g.work.memory, &g.wire, row); err != nil {
		return err
	}
	g.unpack(first, n)
	return nil
}

// allToAllBetweenLeaders takes result, indexed [sender here][receiver], to wire, indexed [receiver here][sender].
func (g *group) allToAllBetweenLeaders(bytes int) error {
	here, size := len(g.home.ranks), len(g.members)
	for sender := range here {
		for receiver := range size {
			kernel.Copy(g.wire.at((receiver*here+sender)*bytes), g.result.at((sender*size+receiver)*bytes), bytes)
		}
	}
	for h := range g.hosts {
		g.leader.links[h] = link{out: g.blocksOf(h, &g.wire, here*bytes), in: g.blocksOf(h, &g.result, here*bytes)}
	}
	own := g.leader.links[g.me.host]
	kernel.Copy(own.in.memory, own.out.memory, own.in.bytes)
	if err := g.round(); err != nil {
		return err
	}
	// result is now indexed [host][receiver here][sender there].
	for _, h := range g.hosts {
		run := len(h.ranks) * bytes
		for receiver := range here {
			kernel.Copy(g.wire.at((receiver*size+h.first)*bytes), g.result.at(h.first*here*bytes+receiver*run), run)
		}
	}
	return nil
}
