package shm

import (
	"context"
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/plan"
)

// Partners that reach each other's buffers need no copy in between. The direct algorithms differ in who does which share:
//
//	pull    each rank makes its own result from the other's source
//	halves  each reduces half of both sources into both results, so an element crosses between the cores twice, not four times
//	lend    the second to arrive does everything, so goroutines that take turns on one CPU need one turn
//
// A post offers each share that its buffers allow, since the partner may have chosen differently, or posted at the same time.

// offer is prepare for a direct algorithm. It declines if the partner could do nothing with this rank's buffers.
func (x *exchanger) offer(ctx context.Context, a plan.Algorithm, p *plan.Plan, src, dst unsafe.Pointer, mine *post, out *outgoing) (offered bool, err error) {
	send, recv := unsafe.Add(src, p.SendAt), unsafe.Add(dst, p.RecvAt)
	l := locator{start: x.ring.startFor(p.SendBytes), src: x.backend.address(send, p.SendBytes)}
	if p.SendBytes <= inlineBytes && a != plan.DirectLend || l.src == 0 && p.SendLen > 0 {
		return false, nil
	}
	if send != recv || min(p.SendLen, p.RecvLen) == 0 {
		l.flags = offersPull
	}
	if a != plan.DirectPull {
		if l.dst = x.grant(recv, p.RecvBytes, p.RecvBytes); l.dst != 0 && plan.DirectHalves.Takes(p.Kind) {
			l.flags |= offersHalves
		}
	}
	if l.flags == 0 {
		return false, nil
	}
	if l.flags |= unwritten; a == plan.DirectLend {
		l.flags |= lends
		x.ring.traffic += int64(max(p.RecvBytes-p.SendBytes, 0)) // or a rank that only receives would lend for ever
		err = x.serveIfLent(ctx, p, src, dst, &l)
	} else if x.condition() <= plan.Far && x.ring.probeDue(p.SendBytes) {
		l.flags |= probed
	}
	x.comm.Ran(plan.Ring) // unless the partner takes the offer up
	mine.locator, *out = l, outgoing{start: l.start, flags: l.flags, unsent: p.SendLen}
	return true, err
}

func (x *exchanger) pullChunk(ctx context.Context, t *transfer, n int) error {
	at := t.received * t.Width
	if err := x.beginTouch(ctx, at); err != nil {
		return err
	}
	src, err := x.backend.resolve(t.in.src, t.recv.Len*t.Width)
	if err != nil {
		return err
	}
	t.consume(unsafe.Add(src, at), n)
	x.beat(t.From, at)
	return x.endTouch(ctx)
}

// beat shows the partner that work on its buffers goes on, seldom enough that its cache line does not matter.
func (x *exchanger) beat(partner, bytesDone int) {
	if bytesDone%mib < x.tuning.DirectChunk && bytesDone >= mib {
		x.members[partner].beats.Add(1)
	}
}

func (x *exchanger) reduceHalf(ctx context.Context, t *transfer) error {
	middle := t.RecvBytes / 2 &^ (apartBytes - 1)
	begin, end := 0, middle
	if x.rank > t.From {
		begin, end = middle, t.RecvBytes
	}
	if err := x.reduceBoth(ctx, t, &t.in, begin, end); err != nil {
		return err
	}
	t.direct = true
	x.finishRecv(t)
	return nil
}

// reduceBoth reduces some bytes of both sources into both results.
func (x *exchanger) reduceBoth(ctx context.Context, t *transfer, theirs *locator, begin, end int) error {
	for at := begin; at < end; at += x.tuning.DirectChunk {
		if err := x.beginTouch(ctx, at); err != nil {
			return err
		}
		theirSrc, err := x.backend.resolve(theirs.src, t.RecvBytes)
		if err != nil {
			return err
		}
		theirDst, err := x.backend.resolve(theirs.dst, t.RecvBytes)
		if err != nil {
			return err
		}
		t.Reducer.Twice(unsafe.Add(t.recv.Ptr, at), unsafe.Add(theirDst, at), unsafe.Add(t.own.Ptr, at), unsafe.Add(theirSrc, at),
			min(x.tuning.DirectChunk, end-at)/t.Width, t.stream)
		x.beat(t.From, at-begin)
		x.comm.Moved()
		if err := x.endTouch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// serveIfLent does both ranks' work if the partner's post is there and lends its buffers, and then says so in this rank's locator.
func (x *exchanger) serveIfLent(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer, mine *locator) error {
	counterpart := bits.RotateLeft64(uint64(x.link.after(p.Sides))&p.SidesMask, 32)
	for i := range postCount {
		theirs := &x.partner.posts[i]
		if theirs.sequence.Load() == counterpart && theirs.head.Mirrors(&p.Head) && theirs.hasLabelOf(p) && theirs.locator.flags&lends != 0 {
			var t transfer
			x.bind(&t, p, src, dst)
			mine.flags = served
			return x.serve(ctx, &t, &theirs.locator)
		}
	}
	return nil
}

func (x *exchanger) serve(ctx context.Context, t *transfer, theirs *locator) error {
	if theirs.flags&offersHalves != 0 {
		return x.reduceBoth(ctx, t, theirs, 0, t.RecvBytes)
	}
	if err := x.beginTouch(ctx, 0); err != nil {
		return err
	}
	theirSend, theirRecv := heapPointer(theirs.src), heapPointer(theirs.dst)
	if t.RecvLen > 0 {
		t.combine(t.recv.Ptr, t.own.Ptr, theirSend, t.RecvLen)
	}
	if t.SendLen > 0 {
		var theirOwn unsafe.Pointer
		if t.Reducer != nil { // it is as far from the block that the partner sends as this rank's is, the other way
			theirOwn = unsafe.Add(theirSend, t.SendAt-t.OwnAt)
		}
		t.combine(theirRecv, theirOwn, t.send.Ptr, t.SendLen)
	}
	return x.endTouch(ctx)
}
