package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// offer lets the partner work on a large transfer's buffers in place, if it can reach them.
func (g *group) offer(t *transfer, r *route, bytes int) {
	if t.send.Strides != nil {
		return
	}
	if r.src = g.host.address(t.send.Ptr, bytes); r.src == 0 {
		return
	}
	if t.send.Ptr != t.recv.Ptr && bytes >= g.tuning.pull {
		r.flags |= offersPull
	}
	kind := t.call.Kind
	if t.to == t.from && t.recv.Strides == nil && (kind == engine.AllReduce || kind == engine.SendRecvReduce) {
		if r.dst = g.host.address(t.recv.Ptr, bytes); r.dst != 0 {
			r.flags |= offersHalves
		}
	}
}

func (g *group) pullChunk(ctx context.Context, t *transfer, s *progress, n int) error {
	bytes := t.recv.Len * t.width
	if err := g.beginTouch(ctx); err != nil {
		return err
	}
	src, err := g.host.resolve(s.route.src, bytes)
	if err != nil {
		return err
	}
	t.consume(unsafe.Add(src, s.received*t.width), s.received, n, g.streamsResult(t))
	g.beat(s.received * t.width)
	return g.endTouch(ctx)
}

// beat shows waiting ranks that work goes on, seldom enough that its cache line does not matter.
func (g *group) beat(bytesDone int) {
	if bytesDone%mib < g.tuning.directChunk && bytesDone >= mib {
		g.header.pulse.Add(1)
	}
}

// reduceHalf reduces this rank's half of both sources into both results.
// Each element crosses between the cores twice, not four times as through the rings.
func (g *group) reduceHalf(ctx context.Context, t *transfer, s *progress) error {
	bytes := t.recv.Len * t.width
	middle := bytes / 2 &^ (apartBytes - 1)
	begin, end := 0, middle
	if g.rank > t.from {
		begin, end = middle, bytes
	}
	for at := begin; at < end; at += g.tuning.directChunk {
		if err := g.beginTouch(ctx); err != nil {
			return err
		}
		b, err := g.host.resolve(s.route.src, bytes)
		if err != nil {
			return err
		}
		theirDst, err := g.host.resolve(s.route.dst, bytes)
		if err != nil {
			return err
		}
		a := t.own.Ptr
		if g.rank > t.from {
			a, b = b, a
		}
		kernel.ReduceTwice(t.call.Type, t.call.Op, unsafe.Add(t.recv.Ptr, at), unsafe.Add(theirDst, at),
			unsafe.Add(a, at), unsafe.Add(b, at), min(g.tuning.directChunk, end-at)/t.width, g.streamsResult(t))
		g.beat(at - begin)
		if err := g.endTouch(ctx); err != nil {
			return err
		}
	}
	s.direct = true
	g.finishRecv(t, s)
	return nil
}
