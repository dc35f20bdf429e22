package multihost

import (
	"cmp"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// A reduction folds each host's ranks in their order, and then the hosts in theirs, whatever the length.

// accumulator is the type in which the running call's data travels.
func (g *group) accumulator() kernel.Type {
	if !g.call.Kind.Reduces() {
		return g.call.Type
	}
	return kernel.Accumulator(g.call.Type, g.call.Op, len(g.members))
}

// convert copies n of the caller's elements as type t.
func (g *group) convert(t kernel.Type, dst, src unsafe.Pointer, n int) {
	if t == g.call.Type {
		kernel.Copy(dst, src, n*t.Size())
	} else {
		kernel.Widen(g.call.Type, dst, src, n)
	}
}

// reduceOnHost leaves the host's partial result in its leader's work buffer.
func (g *group) reduceOnHost(src unsafe.Pointer, n int) error {
	return g.onHost(&plan.Call{
		Kind: plan.Reduce, Type: g.accumulator(), Op: kernel.Partial(g.call.Op, len(g.members)),
		Src: plan.Buffer{Ptr: src, Len: n}, Dst: plan.Buffer{Ptr: g.work.memory, Len: n},
	})
}

// roundAndFold runs a round whose outs are set, and reduces all hosts' versions of this host's part of the work buffer.
func (g *group) roundAndFold(dst unsafe.Pointer, mine span) error {
	if err := g.reserve(&g.wire, (len(g.hosts)-1)*mine.bytes); err != nil {
		return err
	}
	operands, slot := g.leader.operands, 0
	for h := range g.hosts {
		operands[h] = mine.memory
		if h != g.me.host {
			g.leader.links[h].in = g.wire.span(slot*mine.bytes, mine.bytes)
			operands[h], slot = g.leader.links[h].in.memory, slot+1
		}
	}
	if err := g.round(); err != nil || mine.bytes == 0 {
		return err
	}
	t := g.accumulator()
	n := mine.bytes / t.Size()
	if t == g.call.Type {
		kernel.Finish(t, g.call.Op, dst, operands, n, len(g.members))
	} else {
		kernel.Finish(t, g.call.Op, mine.memory, operands, n, len(g.members))
		kernel.Narrow(g.call.Type, dst, mine.memory, n)
	}
	return nil
}

// reduce is a segment of AllReduce or Reduce.
func (g *group) reduce(first, n int) error {
	t, bytes := g.accumulator(), n*g.call.Width
	src, dst := g.element(&g.call.Src, first), g.element(&g.call.Dst, first)
	if g.leads() || t != g.call.Type {
		if err := g.reserve(&g.work, n*t.Size()); err != nil {
			return err
		}
	}
	if t != g.call.Type {
		g.convert(t, g.work.memory, src, n)
		src = g.work.memory
	}
	if err := g.reduceOnHost(src, n); err != nil {
		return err
	}
	var result unsafe.Pointer
	if g.leads() {
		var err error
		if result, err = g.reduceBetweenLeaders(dst, n); err != nil {
			return err
		}
	}
	if !g.call.Kind.ToRoot() {
		if g.leads() && result != dst {
			kernel.Copy(dst, result, bytes)
		}
		return g.hostBroadcast(dst, bytes, 0)
	}
	if root := &g.members[g.call.Root]; root.host == g.me.host {
		return g.hostMove(root.local, dst, 0, result, bytes)
	}
	return nil
}

// reduceBetweenLeaders returns where the result is, on a host that wants it: in dst if that was possible.
func (g *group) reduceBetweenLeaders(dst unsafe.Pointer, n int) (unsafe.Pointer, error) {
	wide, width := g.accumulator().Size(), g.call.Width
	wants := func(h int) bool { return !g.call.Kind.ToRoot() || h == g.members[g.call.Root].host }
	whole := g.inOneRound(n * wide)
	if dst == nil || !whole {
		if err := g.reserve(&g.result, n*width); err != nil {
			return nil, err
		}
		dst = g.result.memory
	}
	var mine span
	for h := range g.hosts {
		var part span
		if first, count := g.share(h, n); !whole {
			part = g.work.span(first*wide, count*wide)
		} else if wants(h) {
			part = g.work.span(0, n*wide)
		}
		g.leader.links[h].out = part
		if h == g.me.host {
			mine = part
		}
	}
	if whole {
		return dst, g.roundAndFold(dst, mine)
	}
	first, count := g.share(g.me.host, n)
	if err := g.roundAndFold(g.result.span(first*width, count*width).memory, mine); err != nil {
		return nil, err
	}
	return dst, g.spread(&g.result, n, wants)
}

func (g *group) reduceScatter(first, n int) error {
	t, bytes := g.accumulator(), n*g.call.Width
	if err := g.reserve(&g.work, len(g.members)*n*t.Size()); err != nil {
		return err
	}
	g.pack(t, first, n)
	err := g.reduceOnHost(g.work.memory, len(g.members)*n)
	if g.leads() {
		if err := cmp.Or(err, g.reserve(&g.result, len(g.home.ranks)*bytes)); err != nil {
			return err
		}
		for h := range g.hosts {
			g.leader.links[h].out = g.blocksOf(h, &g.work, n*t.Size())
		}
		err = g.roundAndFold(g.result.memory, g.leader.links[g.me.host].out)
	}
	if err != nil {
		return err
	}
	return g.hostScatter(g.element(&g.call.Dst, first), &g.result, bytes)
}
