package shm

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// A small call's data rides in the notes of its one barrier, and no rank touches another's buffers.
// A report holds the sources of the ranks that it covers, end to end. Nothing is reduced on the way up, since
// a sum of partial sums has other bits: the top folds all of them at once, in rank order.
// The outcome is that reduction, or else the sources themselves.

const (
	mostShare   = 512 // bytes of one rank's source
	mostOutcome = radix * mostShare
)

// cargo is what rides in a barrier. Sizes are bytes, and all are zero if nothing does.
type cargo struct {
	call    *engine.Call
	block   int // what one rank takes from one source
	share   int // one source
	outcome int
}

// cargo depends only on the signature, so ranks that agree on that agree on this.
func (c *collective) cargo(call *engine.Call) cargo {
	if call == nil || c.relay == nil {
		return cargo{}
	}
	share, _ := c.bufferBytes(call)
	outcome := share
	if call.Kind.Gathers() {
		outcome *= c.size
	}
	if share == 0 || share > mostShare || outcome > mostOutcome {
		return cargo{}
	}
	return cargo{call, c.blockBytes(call), share, outcome}
}

// holds reports whether any of count ranks from first on has a source.
func (l *cargo) holds(first, count int) bool {
	return l.share > 0 && (!l.call.Kind.FromRoot() || first <= l.call.Root && l.call.Root < first+count)
}

// pack copies the sources of count ranks from first on into a note whose own start at rank base.
func (l *cargo) pack(into *note, base int, sources unsafe.Pointer, first, count int) {
	switch {
	case !l.holds(first, count):
	case l.call.Kind.FromRoot():
		kernel.Copy(into.data(), sources, l.share)
	default:
		kernel.Copy(unsafe.Add(into.data(), (first-base)*l.share), sources, count*l.share)
	}
}

// fillOutcome copies another rank's outcome or, if that is nil, works it out from the top's reports.
func (c *collective) fillOutcome(l *cargo, own, from *note) {
	switch {
	case l.share == 0:
	case from != nil:
		kernel.Copy(own.data(), from.data(), l.outcome)
	case l.call.Kind.Reduces():
		c.reduceTop(l, own.data(), 0, l.share)
	default:
		for i := range c.relay.tops {
			top := &c.relay.tops[i]
			l.pack(own, 0, top.report(c.epoch).data(), top.rank, top.covers)
		}
	}
}

// reduceTop reduces some bytes of every source in the top's reports.
func (c *collective) reduceTop(l *cargo, dst unsafe.Pointer, at, bytes int) {
	for i := range c.relay.tops {
		top := &c.relay.tops[i]
		sources := top.report(c.epoch).data()
		for j := range top.covers {
			c.operands[top.rank+j] = unsafe.Add(sources, j*l.share+at)
		}
	}
	kernel.Many(l.call.Type, l.call.Op, dst, c.operands, bytes/l.call.Type.Size())
}

// unload fills dst from an outcome or, if that is nil, from the top's reports.
func (c *collective) unload(l *cargo, outcome *note) {
	call := l.call
	if l.share == 0 || call.Dst.Len == 0 || call.Kind == engine.Broadcast && c.rank == call.Root {
		return
	}
	at := 0
	if call.Kind.Scatters() {
		at = c.rank * l.block
	}
	switch {
	case outcome != nil:
		l.unpack(unsafe.Add(outcome.data(), at), 0, c.size)
	case call.Kind.Reduces():
		c.reduceTop(l, call.Dst.Ptr, at, l.block)
	default:
		for i := range c.relay.tops {
			if top := &c.relay.tops[i]; l.holds(top.rank, top.covers) {
				l.unpack(unsafe.Add(top.report(c.epoch).data(), at), top.rank, top.covers)
			}
		}
	}
}

// unpack copies to dst its one block, or its blocks of the sources of count ranks from first on.
func (l *cargo) unpack(blocks unsafe.Pointer, first, count int) {
	dst := l.call.Dst.Ptr
	switch {
	case !l.call.Kind.Gathers():
		kernel.Copy(dst, blocks, l.block)
	case l.block == l.share:
		kernel.Copy(unsafe.Add(dst, first*l.block), blocks, count*l.block)
	default:
		for i := range count {
			kernel.Copy(unsafe.Add(dst, (first+i)*l.block), unsafe.Add(blocks, i*l.share), l.block)
		}
	}
}
