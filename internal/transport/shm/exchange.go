package shm

import (
	"context"
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

// Every exchange, and every collective of two ranks, has the same handshake. Each rank writes a post, reads its
// partners' and checks them, and acknowledges when it has finished with them. The data goes one of three ways:
//
//	inline  in the post's own cache line
//	copied  through shared memory: a bounce buffer (bounce.go), or the sender's ring a chunk at a time
//	direct  between the ranks' own buffers, whose addresses are in the posts (exchange_direct.go)
//
// The sender chooses, and says so in its post's locator. If all the data is there once two posts have crossed,
// Run is the whole call. Otherwise it goes on as a transfer (transfer.go).

// Run is engine.Transport's.
func (e *endpoint) Run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	x := &e.exchanger
	if e.header.failed.Load() != 0 {
		return e.stopped(ctx, nil)
	}
	if p.Partner == plan.NoRank {
		return e.outcome(e.collective.run(ctx, p, src, dst))
	}
	if p.Partner != x.inStep {
		if err := x.changePartners(ctx, p); err != nil {
			return err
		}
	}
	mine := x.takePost(p)
	prefetchForWriting(uintptr(unsafe.Pointer(mine))) // while the message is copied
	var out outgoing
	if err := x.prepare(ctx, p, src, dst, mine, &out); err != nil {
		return e.outcome(err)
	}
	if p.Partner == plan.TwoPartners {
		to, from := &x.links[p.To], &x.links[p.From]
		*to, *from = to.after(plan.SendSide), from.after(plan.RecvSide)
		x.publish(mine, p, uint64(sendSide(uint64(*to)))|uint64(recvSide(uint64(*from)))<<32)
	} else {
		x.link = x.link.after(p.Sides)
		x.publish(mine, p, uint64(x.link)&p.SidesMask)
	}
	if out.flags&^bounced != 0 || p.Partner == plan.TwoPartners {
		return e.outcome(x.transfer(ctx, p, src, dst, &out))
	}
	if p.Keeps { // while the post travels
		keep(p, src, dst)
	}
	return e.receive(ctx, p, src, dst, &out)
}

// receive finishes a call with one partner, once all that this rank sends has been posted.
func (e *endpoint) receive(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer, out *outgoing) error {
	x := &e.exchanger
	theirs, err := x.awaitCounterpart(ctx, p)
	if err != nil {
		return err
	}
	if theirs == nil || !theirs.head.Mirrors(&p.Head) || !theirs.hasLabelOf(p) || p.RecvBytes > inlineBytes && theirs.locator.flags&^bounced != 0 {
		return e.outcome(x.transfer(ctx, p, src, dst, out))
	}
	data := theirs.inline()
	if p.RecvBytes > inlineBytes {
		if l := theirs.locator; l.flags&bounced != 0 {
			data = x.ring.bounceBuffer(bounceID(l.src), p.RecvBytes)
			x.ring.keepBounce(bounceID(l.src))
			x.comm.Ran(plan.Bounce)
		} else {
			data = x.ring.whole(p.Partner, l.start, p.RecvBytes)
			x.comm.Ran(plan.Ring)
		}
		if data == nil {
			return fault.ErrCorrupt
		}
	}
	x.theirPost, x.ring.freed = x.theirPost^postBytes, max(x.ring.freed, out.start)
	if p.Reduce != nil {
		p.Reduce(unsafe.Add(dst, p.RecvAt), unsafe.Add(src, p.OwnAt), data, p.RecvLen)
	} else {
		kernel.Copy(unsafe.Add(dst, p.RecvAt), data, p.RecvBytes)
	}
	x.partner.acks.Add(bits.RotateLeft64(p.Sides, 32)) // what this rank received, the partner sent
	x.wake(p.Partner)
	if p.Algorithms[0] == plan.Inline {
		prefetchForWriting(uintptr(unsafe.Pointer(x.myPosts[x.posted%postCount])))
	}
	return nil
}

// keep copies this rank's own block into the result.
func keep(p *plan.Plan, src, dst unsafe.Pointer) {
	if to, own := unsafe.Add(dst, p.KeepAt), unsafe.Add(src, p.OwnAt); to != own {
		kernel.Copy(to, own, p.BlockBytes())
	}
}

// quickPolls look at the expected post only: a look at the other would undo the partner's prefetch of it.
const quickPolls = 64

// inlineRunner is Run for data that is inline both ways, with a partner that is in step. It has the same steps, less the
// branches and function calls that such a call does not need: bench/peers/instructions counts what is left.
// It ends by prefetching its next post, with which the partner has finished, so that the line travels while the program works.
type inlineRunner endpoint

func (r *inlineRunner) Run(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	x := &r.exchanger
	if p.Partner != x.inStep || r.header.failed.Load() != 0 {
		return (*endpoint)(r).Run(ctx, p, src, dst)
	}
	mine := x.takePost(p)
	copyInline(unsafe.Pointer(&mine.locator), unsafe.Add(src, p.SendAt), p.SendBytes)
	mine.head = p.Head
	x.link = x.link.after(p.Sides)
	x.acksDue += p.Sides
	sequence := uint64(x.link) & p.SidesMask
	engine.StoreRelease(&mine.sequence, sequence)

	theirs := (*post)(unsafe.Add(unsafe.Pointer(x.partner), x.theirPost))
	if sequence = bits.RotateLeft64(sequence, 32); theirs.sequence.Load() != sequence {
		for polls := min(x.wait.Spins(), quickPolls); theirs.sequence.Load() != sequence; polls-- {
			if polls == 0 {
				return r.receiveLate(ctx, p, src, dst)
			}
			wait.Relax()
		}
	}
	if !theirs.head.Mirrors(&p.Head) || p.Labelled && theirs.serial != p.PartnerSerial {
		return r.receiveLate(ctx, p, src, dst)
	}
	x.theirPost ^= postBytes
	if p.Reduce != nil {
		p.Reduce(unsafe.Add(dst, p.RecvAt), unsafe.Add(src, p.OwnAt), unsafe.Pointer(&theirs.locator), p.RecvLen)
	} else {
		if p.Keeps {
			copyInline(unsafe.Add(dst, p.KeepAt), unsafe.Add(src, p.OwnAt), p.SendBytes|p.RecvBytes)
		}
		copyInline(unsafe.Add(dst, p.RecvAt), unsafe.Pointer(&theirs.locator), p.RecvBytes)
	}
	partner := x.partner
	partner.acks.Add(bits.RotateLeft64(p.Sides, 32))
	if partner.sleeping.Load() != 0 {
		r.wake(p.Partner)
	}
	prefetchForWriting(uintptr(unsafe.Pointer(x.myPosts[x.posted%postCount])))
	return nil
}

func (r *inlineRunner) receiveLate(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer) error {
	if p.Keeps {
		keep(p, src, dst)
	}
	return (*endpoint)(r).receive(ctx, p, src, dst, &outgoing{})
}

// copyInline copies at most inlineBytes, mostly without a call. The two ranges are the same or apart.
func copyInline(dst, src unsafe.Pointer, bytes int) {
	type half = [inlineBytes / 2]byte
	if bytes >= len(half{}) {
		*(*half)(dst) = *(*half)(src)
		*(*half)(unsafe.Add(dst, bytes-len(half{}))) = *(*half)(unsafe.Add(src, bytes-len(half{})))
	} else if bytes > 0 {
		copy(unsafe.Slice((*byte)(dst), uint8(bytes)), unsafe.Slice((*byte)(src), uint8(bytes)))
	}
}

// outcome takes a call's buffers back from the peers. It cannot be left to the engine: by then the garbage collector may have freed them.
func (e *endpoint) outcome(err error) error {
	if err != nil {
		e.Abort(err)
		e.Reclaim()
	}
	e.revoke()
	return err
}

// outgoing is how far a rank's own message has come.
type outgoing struct {
	start, flags uint64 // as in its locator, which a peer could overwrite
	unsent       int    // elements

	id     bounceID       // of the bounce buffer that it gives away, if any
	bounce unsafe.Pointer // that buffer, if it takes the place of the ring
	filled int            // bytes of chunks in it
}

// prepare fills in a post's data or locator, and starts the message.
func (x *exchanger) prepare(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer, mine *post, out *outgoing) error {
	algorithm := p.Algorithms[x.condition()]
	x.ring.countTraffic(p.SendBytes, algorithm == plan.Bounce)
	if algorithm > plan.Ring {
		if offered, err := x.offer(ctx, algorithm, p, src, dst, mine, out); offered || err != nil {
			return err
		}
		algorithm = min(p.Algorithms[plan.Unreachable], plan.Ring)
	}
	send := plan.Buffer{Ptr: unsafe.Add(src, p.SendAt), Len: p.SendLen, Strides: p.SrcStrides}
	if p.Strided() {
		out.flags = chunked
	}
	if p.SendBytes <= inlineBytes {
		mine.locator.flags, out.start = 0, x.ring.written // a partner that lends looks at the flags
		send.Pack(mine.inline(), 0, p.SendLen, p.Width)
		return nil
	}
	if out.start = x.ring.startFor(p.SendBytes); out.start > x.ring.written {
		x.ring.grow()
	}
	if algorithm == plan.Bounce && x.ring.takeBounce(p.SendBytes, &out.id) {
		out.flags, out.bounce = bounced, x.ring.bounceBuffer(out.id, p.SendBytes)
		x.comm.Ran(plan.Bounce)
	} else {
		if algorithm == plan.BounceChunks && x.ring.takeBounce(x.tuning.ChunkBytes, &out.id) {
			out.flags = offersBounce
		}
		x.comm.Ran(plan.Ring) // unless the partner takes an offer up
	}
	if x.ring.probeDue(p.SendBytes) {
		out.flags |= probed
	}
	if p.RecvLen == 0 && p.Received == nil && x.tuning.goesFine(p.SendBytes) { // a receiver with nothing else to do starts sooner
		out.flags |= fineChunks
	}
	if out.unsent = p.SendLen; out.flags&(bounced|fineChunks) == bounced {
		kernel.Copy(out.bounce, send.Ptr, p.SendBytes)
		out.unsent = 0
	} else if out.flags&offersBounce != 0 || !x.ring.writeChunk(&send, p.Width, out, nil) {
		out.flags |= unwritten
	} else if out.unsent > 0 {
		out.flags |= chunked
	}
	mine.locator = locator{start: out.start, src: uint64(out.id), flags: out.flags}
	return nil
}

// condition says which of a plan's algorithms to take.
func (x *exchanger) condition() plan.Condition {
	switch {
	case x.ring.notWorthGrowing():
		return plan.NoRing
	case x.sameHeap && x.wait.Spins() == 0:
		return plan.SameCPU
	case x.ring.far:
		return plan.Far
	}
	return plan.Near
}
