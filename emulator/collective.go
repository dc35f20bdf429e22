package emulator

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// onTree has the collectives that share their data out among the group's trees. Each moves its layout's part of every block.
var onTree = [plan.NumKinds]func(*member, context.Context, *layout, *plan.Bound) error{
	plan.Reduce:        (*member).converge,
	plan.ReduceScatter: (*member).converge,
	plan.Broadcast:     (*member).spread,
	plan.AllGather:     (*member).spread,
	plan.AllReduce:     (*member).allReduce,
}

func (m *member) Offers() []plan.Offer {
	return []plan.Offer{{Algorithm: plan.Routed}, {Algorithm: plan.Trees}}
}

// runCollective moves the data of a collective that all ranks have agreed on.
func (m *member) runCollective(ctx context.Context, call *plan.Bound) error {
	trees, err := m.trees()
	if err != nil || call.Src.Len == 0 {
		return err
	}
	if call.Algorithms[0] == plan.Routed {
		return m.allToAll(ctx, call)
	}
	n := call.BlockLen
	for i, t := range trees {
		l := &layout{tree: t, part: span{0, n}.share(i, len(trees)), root: call.Root}
		if call.Kind.Scatters() || call.Kind.Gathers() {
			l.block = n
		}
		if err := onTree[call.Kind](m, ctx, l, call); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) allReduce(ctx context.Context, l *layout, call *plan.Bound) error {
	// One rank computes each element and the rest get copies, so all have the same bits.
	// Partial sums may be wider than results. Sending half of them each way evens out a link's two directions.
	whole := l.part
	for half, root := range [...]int{l.order[0], l.order[len(l.order)-1]} {
		l.part, l.root = whole.share(half, 2), root
		if err := m.converge(ctx, l, call); err != nil {
			return err
		}
		if err := m.spread(ctx, l, call); err != nil {
			return err
		}
	}
	return nil
}

// reduction is an operation on the type in which operands travel.
type reduction struct {
	typ kernel.Type
	op  kernel.Op
}

func (r reduction) apply(dst, a, b []byte) {
	kernel.Reduce(r.typ, r.op, pointerTo(dst), pointerTo(a), pointerTo(b), len(dst)/r.typ.Size())
}

// converge reduces all ranks' src, and leaves each element in the dst of its owner.
// A partial result crosses each edge of the tree once, towards the owner.
func (m *member) converge(ctx context.Context, l *layout, call *plan.Bound) error {
	if l.part.len() == 0 {
		return nil
	}
	ranks, width := len(m.members), call.Width
	how := reduction{kernel.Accumulator(call.Type, call.Op, ranks), kernel.Partial(call.Op, ranks)}
	most := min(l.elements(), m.packetBytes/how.typ.Size())
	if err := m.prepareTile(ctx, how.typ, most); err != nil {
		return err
	}
	src, dst, mine := bytesOf(call.Src, width), bytesOf(call.Dst, width), l.ownedBy(m.rank)
	for s := range spans(l.elements(), most) {
		if err := m.step(ctx); err != nil {
			return err
		}
		c := chunk{s, m.tile.data, how.typ.Size()}
		for run, at := range l.runs(s) {
			convert(how.typ, c.inside(run), call.Type, src[at*width:], run.len())
		}
		if err := m.convergeChunk(ctx, l, how, &c); err != nil {
			return err
		}
		if result := c.clip(mine); result.len() > 0 {
			whole := pointerTo(c.inside(result))
			kernel.Finish(how.typ, call.Op, whole, []unsafe.Pointer{whole}, result.len(), ranks)
			convert(call.Type, dst[l.inBlock(result.lo)*width:], how.typ, c.inside(result), result.len())
		}
	}
	return nil
}

// convert copies n elements between two types that are the same, or are float32 and a narrow float.
func convert(to kernel.Type, dst []byte, from kernel.Type, src []byte, n int) {
	dst, src = dst[:n*to.Size()], src[:n*from.Size()]
	switch {
	case to == from:
		copy(dst, src)
	case from.Narrow():
		kernel.Widen(from, pointerTo(dst), pointerTo(src), n)
	default:
		kernel.Narrow(to, pointerTo(dst), pointerTo(src), n)
	}
}

func (m *member) convergeChunk(ctx context.Context, l *layout, how reduction, c *chunk) error {
	b := &l.branches[m.rank]
	if b.paired {
		if err := m.reduceOnChip(ctx, how.op, c.len()); err != nil {
			return err
		}
	}
	under := l.ownedUnder(m.rank)
	if b.parent != nil && b.parent.onChip() {
		return m.receiveInto(ctx, b.parent.rank, c.inside(under))
	}
	for _, child := range b.children {
		if child.onChip() {
			continue
		}
		for _, part := range c.outside(l.ownedUnder(child.rank)) {
			if err := m.receiveReduced(ctx, child.rank, how, part, part); err != nil {
				return err
			}
		}
	}
	if b.parent != nil {
		for _, part := range c.outside(under) {
			if err := m.send(ctx, *b.parent, part); err != nil {
				return err
			}
		}
		if err := m.receiveReduced(ctx, b.parent.rank, how, c.inside(under), c.inside(under)); err != nil {
			return err
		}
	}
	for _, child := range b.children {
		if err := m.send(ctx, child, c.inside(l.ownedUnder(child.rank))); err != nil {
			return err
		}
	}
	return nil
}

// spread copies each element from its owner to every rank's dst. It crosses each edge of the tree once.
func (m *member) spread(ctx context.Context, l *layout, call *plan.Bound) error {
	if l.part.len() == 0 {
		return nil
	}
	width := call.Width
	src, dst, mine := bytesOf(call.Src, width), bytesOf(call.Dst, width), l.ownedBy(m.rank)
	most := min(l.elements(), m.packetBytes/width)
	var scratch *packet // blocks travel in the tree's order, which is not that of dst
	if l.block > 0 {
		scratch = newPacket(most * width)
		defer scratch.free()
	}
	for s := range spans(l.elements(), most) {
		if err := m.step(ctx); err != nil {
			return err
		}
		c := chunk{s, dst[l.inBlock(s.lo)*width:], width}
		if scratch != nil {
			c.data = scratch.data
			if own := c.clip(mine); own.len() > 0 {
				copy(c.inside(own), src[l.inBlock(own.lo)*width:])
			}
		}
		if err := m.spreadChunk(ctx, l, &c); err != nil {
			return err
		}
		if scratch != nil {
			for run, at := range l.runs(s) {
				copy(dst[at*width:], c.inside(run))
			}
		}
	}
	return nil
}

func (m *member) spreadChunk(ctx context.Context, l *layout, c *chunk) error {
	b := &l.branches[m.rank]
	for _, child := range b.children {
		if err := m.receiveInto(ctx, child.rank, c.inside(l.ownedUnder(child.rank))); err != nil {
			return err
		}
	}
	if b.parent != nil {
		under := l.ownedUnder(m.rank)
		if err := m.send(ctx, *b.parent, c.inside(under)); err != nil {
			return err
		}
		for _, part := range c.outside(under) {
			if err := m.receiveInto(ctx, b.parent.rank, part); err != nil {
				return err
			}
		}
	}
	for _, child := range b.children {
		for _, part := range c.outside(l.ownedUnder(child.rank)) {
			if err := m.send(ctx, child, part); err != nil {
				return err
			}
		}
	}
	return nil
}
