package multihost

import (
	"cmp"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// A collective goes a segment at a time: into the leader, between the leaders, and out again.
// Every rank's last step waits for its leader, so none returns before all hosts have agreed on the call.
//
// Where a stage has a block for each rank, they are in host order, so that each host's are side by side.

func (g *group) collective() error {
	if err := g.agreeOnHost(); err != nil {
		return err
	}
	g.leader.agreed = false
	call, size, width := g.call, len(g.members), g.call.Type.Size()
	switch call.Kind {
	case engine.AllReduce:
		return g.inSegments(call.Src.Len, g.workingType().Size(), (*group).reduce)
	case engine.Reduce:
		if err := g.inSegments(call.Src.Len, g.workingType().Size(), (*group).reduce); err != nil {
			return err
		}
	case engine.ReduceScatter:
		return g.inSegments(call.Dst.Len, size*g.workingType().Size(), (*group).reduceScatter)
	case engine.AllGather, engine.Split:
		return g.inSegments(call.Src.Len, size*width, (*group).allGather)
	case engine.AllToAll:
		return g.inSegments(call.Src.Len/size, g.crowd*size*width, (*group).allToAll)
	case engine.Broadcast:
		if err := g.inSegments(call.Src.Len, width, (*group).broadcast); err != nil {
			return err
		}
	default:
		if g.leads() {
			if err := g.trade(); err != nil {
				return err
			}
		}
	}
	return g.hostBarrier()
}

func (g *group) agreeOnHost() error {
	all := g.signatures
	all[g.me.local] = g.call.Signature()
	err := g.onHost(&engine.Call{
		Kind: engine.AllGather, Type: kernel.Uint8,
		Src: rawBytes(unsafe.Pointer(&all[g.me.local]), signatureBytes), Dst: rawBytes(unsafe.Pointer(&all[0]), len(all)*signatureBytes),
	})
	for local := 1; local < len(all) && err == nil; local++ {
		if all[local] != all[0] {
			err = engine.Mismatch(g.home.ranks[0], all[0], g.home.ranks[local], all[local])
		}
	}
	return err
}

// inSegments covers total elements, each of which takes weight bytes of a stage. An empty call has one segment.
func (g *group) inSegments(total, weight int, step func(g *group, first, n int) error) error {
	most := max(g.tuning.segment/weight, 1)
	for first := 0; ; first += most {
		if err := step(g, first, min(most, total-first)); err != nil || total-first <= most {
			return err
		}
	}
}

// element returns an address in one of the caller's buffers, or nil if this rank has no such buffer.
func (g *group) element(b *engine.Buffer, i int) unsafe.Pointer {
	if b.Len == 0 {
		return nil
	}
	return unsafe.Add(b.Ptr, i*g.call.Type.Size())
}

// share returns the part of n elements that a host works on when the leaders divide them.
func (g *group) share(h, n int) (first, count int) {
	each := (n + len(g.hosts) - 1) / len(g.hosts)
	first = min(h*each, n)
	return first, min(each, n-first)
}

// inOneRound reports whether a leader may as well send all its bytes to every other.
func (g *group) inOneRound(bytes int) bool {
	return len(g.hosts) == 2 || bytes <= g.tuning.oneRound/(len(g.hosts)-1)
}

// spread gives the hosts that want them all shares of n elements, each from the host that has it.
func (g *group) spread(s *stage, n int, wants func(h int) bool) error {
	width := g.call.Type.Size()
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
	return g.trade()
}

func (g *group) broadcast(first, n int) error {
	root, buf, bytes := &g.members[g.call.Root], g.element(&g.call.Dst, first), n*g.call.Type.Size()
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
	width := g.call.Type.Size()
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
		if part := g.work.span(first*width, count*width); origin == g.me.host {
			g.leader.links[h].out = part
		} else if h == g.me.host {
			g.leader.links[origin].in = part
		}
	}
	if err := g.trade(); err != nil || whole {
		return err
	}
	return g.spread(&g.work, n, func(h int) bool { return h != origin })
}

// place returns the position of a rank's block in a stage.
func (g *group) place(rank int) int {
	m := &g.members[rank]
	return g.hosts[m.host].first + m.local
}

// blocksOf returns a host's part of a stage that has so many bytes for each rank.
func (g *group) blocksOf(h int, s *stage, bytes int) span {
	return s.span(g.hosts[h].first*bytes, len(g.hosts[h].ranks)*bytes)
}

// pack copies n elements of each rank's block of src to the work stage, as type t.
func (g *group) pack(t kernel.Type, first, n int) {
	block := g.call.Src.Len / len(g.members)
	for rank := range g.members {
		g.convert(t, g.work.at(g.place(rank)*n*t.Size()), g.element(&g.call.Src, rank*block+first), n)
	}
}

// unpack is the inverse of pack, into dst.
func (g *group) unpack(first, n int) {
	block, bytes := g.call.Dst.Len/len(g.members), n*g.call.Type.Size()
	for rank := range g.members {
		kernel.Copy(g.element(&g.call.Dst, rank*block+first), g.work.at(g.place(rank)*bytes), bytes)
	}
}

func (g *group) allGather(first, n int) error {
	bytes := n * g.call.Type.Size()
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
		if err := g.trade(); err != nil {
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
	bytes := n * g.call.Type.Size()
	row := len(g.members) * bytes
	if err := g.reserve(&g.work, row); err != nil {
		return err
	}
	if all := len(g.home.ranks) * row; g.leads() {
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
	if err := g.trade(); err != nil {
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
