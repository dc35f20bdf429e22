package shm

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// A small call's data goes in the notes of its one barrier, and no rank touches another's buffers.
// A report holds the sources of the ranks that it covers, end to end. Nothing is reduced on the way up, since
// a sum of partial sums has other bits: the top folds all of them at once, in rank order.
// The outcome is that reduction, or else the sources themselves.

const (
	mostShare   = 512 // bytes of one rank's source
	mostOutcome = radix * mostShare
)

// inlineData is what a barrier carries. Sizes are bytes, and all are zero if it carries nothing.
type inlineData struct {
	call    *plan.Plan
	block   int // what one rank takes from one source
	share   int // one source
	outcome int
}

func inlineDataOf(p *plan.Plan) inlineData {
	share, _ := p.BufferBytes()
	if p.Kind.Gathers() {
		return inlineData{p, p.BlockBytes(), share, share * p.Ranks}
	}
	return inlineData{p, p.BlockBytes(), share, share}
}

func (b *treeBarrier) carries(p *plan.Plan) bool {
	d := inlineDataOf(p)
	return d.share <= mostShare && d.outcome <= mostOutcome
}

// holds reports whether any of count ranks from first on has a source.
func (d *inlineData) holds(first, count int) bool {
	return d.share > 0 && (!d.call.Kind.FromRoot() || first <= d.call.Root && d.call.Root < first+count)
}

// pack copies the sources of count ranks from first on into a note whose own start at rank base.
func (d *inlineData) pack(into *note, base int, sources unsafe.Pointer, first, count int) {
	switch {
	case !d.holds(first, count):
	case d.call.Kind.FromRoot():
		kernel.Copy(into.data(), sources, d.share)
	default:
		kernel.Copy(unsafe.Add(into.data(), (first-base)*d.share), sources, count*d.share)
	}
}

// fillOutcome copies another rank's outcome or, if that is nil, works it out from the top's reports.
func (b *treeBarrier) fillOutcome(d *inlineData, own, from *note) {
	switch {
	case d.share == 0:
	case from != nil:
		kernel.Copy(own.data(), from.data(), d.outcome)
	case d.call.Kind.Reduces():
		b.reduceTop(d, own.data(), 0, d.share)
	default:
		for i := range b.tops {
			top := &b.tops[i]
			d.pack(own, 0, top.report(b.c.epoch).data(), top.rank, top.covers)
		}
	}
}

// reduceTop reduces some bytes of every source in the top's reports.
func (b *treeBarrier) reduceTop(d *inlineData, dst unsafe.Pointer, at, bytes int) {
	for i := range b.tops {
		top := &b.tops[i]
		sources := top.report(b.c.epoch).data()
		for j := range top.covers {
			b.c.operands[top.rank+j] = unsafe.Add(sources, j*d.share+at)
		}
	}
	d.call.Reducer.Many(dst, b.c.operands, bytes/d.call.Width)
}

// deliver fills dst from an outcome or, if that is nil, from the top's reports.
func (b *treeBarrier) deliver(d *inlineData, outcome *note) {
	call := &b.c.call
	if d.share == 0 || call.Dst.Len == 0 || call.Kind == plan.Broadcast && b.c.rank == call.Root {
		return
	}
	at := 0
	if call.Kind.Scatters() {
		at = b.c.rank * d.block
	}
	switch {
	case outcome != nil:
		d.unpack(call.Dst.Ptr, unsafe.Add(outcome.data(), at), 0, b.c.size)
	case call.Kind.Reduces():
		b.reduceTop(d, call.Dst.Ptr, at, d.block)
	default:
		for i := range b.tops {
			if top := &b.tops[i]; d.holds(top.rank, top.covers) {
				d.unpack(call.Dst.Ptr, unsafe.Add(top.report(b.c.epoch).data(), at), top.rank, top.covers)
			}
		}
	}
}

// unpack copies to dst its one block, or its blocks of the sources of count ranks from first on.
func (d *inlineData) unpack(dst, blocks unsafe.Pointer, first, count int) {
	switch {
	case !d.call.Kind.Gathers():
		kernel.Copy(dst, blocks, d.block)
	case d.block == d.share:
		kernel.Copy(unsafe.Add(dst, first*d.block), blocks, count*d.block)
	default:
		for i := range count {
			kernel.Copy(unsafe.Add(dst, (first+i)*d.block), unsafe.Add(blocks, i*d.share), d.block)
		}
	}
}
