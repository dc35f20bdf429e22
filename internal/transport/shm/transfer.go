package shm

import (
	"cmp"
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// transfer is an exchange that takes more than two crossing posts. Each of its sides moves on its own.
type transfer struct {
	*plan.Plan
	send, recv plan.Buffer
	own        plan.Buffer    // what stays on this rank: the local operand, if the call reduces
	keep       unsafe.Pointer // where a copy of own goes, if anywhere
	stream     bool           // the result bypasses the caches
	alternates bool           // the partners' bounce buffers change hands after each chunk

	out      outgoing
	direct   bool         // the receiver works on this rank's buffers, and says when it is done
	unfenced bool         // the ring's head was last stored as a release only
	spill    engine.Spill // the next chunks to send, if they have had to make room
	kept     int          // elements
	sendDone bool

	theirs      *post
	in          locator // a copy of theirs, whose start follows the chunks
	visibleHead uint64
	received    int // elements
	recvDone    bool
}

func (t *transfer) sent() int { return t.send.Len - t.out.unsent }

func (x *exchanger) bind(t *transfer, p *plan.Plan, src, dst unsafe.Pointer) {
	t.Plan, t.sendDone, t.recvDone = p, p.To == plan.NoRank, p.From == plan.NoRank
	t.send = plan.Buffer{Ptr: unsafe.Add(src, p.SendAt), Len: p.SendLen, Strides: p.SrcStrides}
	t.recv = plan.Buffer{Ptr: unsafe.Add(dst, p.RecvAt), Len: p.RecvLen, Strides: p.DstStrides}
	t.own = plan.Buffer{Ptr: unsafe.Add(src, p.OwnAt), Len: max(p.SendLen, p.RecvLen), Strides: p.SrcStrides}
	if p.Keeps && unsafe.Add(dst, p.KeepAt) != t.own.Ptr {
		t.keep = unsafe.Add(dst, p.KeepAt)
	}
	// A result that is too large for the caches would only push its inputs out. With a far partner that size is lower,
	// since its lines would have to be fetched from the other cache first. In place, they have just been read anyway.
	bytes := p.DstLen * p.Width
	t.stream = (bytes > x.tuning.Stream || bytes > x.tuning.Stream/2 && x.ring.far) && p.DstStrides == nil &&
		t.recv.Ptr != t.send.Ptr && (p.Reducer == nil || t.recv.Ptr != t.own.Ptr)
}

// transfer finishes a call that has been posted.
func (x *exchanger) transfer(ctx context.Context, p *plan.Plan, src, dst unsafe.Pointer, out *outgoing) error {
	t := transfer{out: *out, direct: out.flags&offersPull != 0 && p.SendLen > 0}
	x.bind(&t, p, src, dst)
	x.wakePartners(p)
	x.inStep = noPartner
	for rounds := 1; ; {
		moved, starved, err := x.step(ctx, &t)
		switch {
		case err != nil:
			return err
		case !moved:
			if err := x.pauseFor(ctx, x.last.only(!t.sendDone, starved)); err != nil {
				return err
			}
			continue
		}
		x.wait.Progressed()
		x.comm.Moved()
		if t.sendDone && t.recvDone {
			break
		}
		// A long transfer whose partner keeps pace never pauses for long enough to notice.
		if rounds++; rounds%64 == 0 && ctx.Err() != nil {
			return x.stopped(ctx, nil)
		}
	}
	if t.out.flags&probed != 0 {
		x.ring.probe()
	}
	x.keepUpTo(&t, t.own.Len)
	return nil
}

// step moves each side on by a chunk, if it can. It is starved if the sender is what the receiving side lacks.
func (x *exchanger) step(ctx context.Context, t *transfer) (moved, starved bool, err error) {
	if x.unmatched != nobody {
		if moved, err = x.match(ctx, t); err != nil {
			return false, false, err
		}
	}
	if !t.sendDone {
		moved = x.stepSend(t) || moved
	}
	if t.recvDone || x.unmatched.from != plan.NoRank {
		return moved, !t.recvDone, nil
	}
	before := t.received
	starved, err = x.stepRecv(ctx, t)
	return moved || t.recvDone || t.received != before, starved, err
}

// match looks for the partners' posts and checks them.
func (x *exchanger) match(ctx context.Context, t *transfer) (matched bool, err error) {
	sender, receiver := x.findPosts()
	theirs := cmp.Or(sender, receiver)
	if theirs == nil {
		return false, nil
	}
	// All that is needed of the post is read before any acknowledgement, after which the partner may reuse it.
	own, head, l := &t.Head, theirs.head, theirs.locator
	incoming := t.RecvBytes
	if t.Received != nil {
		incoming = t.resize(&head) * t.Width
	}
	if sender != nil && !head.Feeds(own) || receiver != nil && !own.Feeds(&head) || !theirs.hasLabelOf(t.Plan) {
		partner := t.To
		if sender != nil {
			partner = t.From
		}
		return false, fault.Mismatch(x.rank, t.Signature, partner, theirs.signature())
	}
	counterpart := t.Partner != plan.TwoPartners && theirs.sequence.Load() == x.counterpart(t.Plan)
	if counterpart {
		x.inStep = t.Partner
	}
	x.theirPost ^= postBytes
	x.unmatched = x.unmatched.only(receiver == nil, sender == nil)
	if sender != nil {
		if t.theirs = sender; incoming > inlineBytes {
			t.in = l
		}
	}
	if receiver != nil {
		x.ring.freed = max(x.ring.freed, min(t.out.start, x.ring.written)) // the receiver has finished every earlier call
		x.members[t.To].acks.Add(ackReceived)
		x.wake(t.To)
	}
	switch {
	case counterpart && (t.out.flags&served != 0 || t.out.flags&lends != 0 && l.flags == served):
		x.comm.Ran(plan.DirectLend)
		if t.out.unsent, t.direct = 0, false; !t.recvDone {
			x.finishRecv(t)
		}
	case counterpart && t.out.flags&t.in.flags&offersHalves != 0:
		x.comm.Ran(plan.DirectHalves)
		err = x.reduceHalf(ctx, t)
	case counterpart && t.out.flags&t.in.flags&offersBounce != 0:
		x.comm.Ran(plan.BounceChunks)
		t.alternates, t.out.bounce, t.in.flags = true, x.ring.bounceBuffer(t.out.id, 0), t.in.flags&probed|unwritten|bounced|chunked
	case t.direct || t.in.flags&offersPull != 0:
		x.comm.Ran(plan.DirectPull)
	case t.in.flags&bounced != 0:
		x.comm.Ran(plan.Bounce)
	case sender != nil && incoming > inlineBytes:
		x.comm.Ran(plan.Ring)
	}
	return true, err
}

// resize fits an eager exchange to the lengths in the partner's head, and then makes those agree with its own.
// Both partners find alike whether the blocks fit. It returns the length of the partner's, even if that is dropped.
func (t *transfer) resize(theirs *plan.Head) (incoming int) {
	own, n := &t.Head, theirs.Send
	fits := n >= 0 && n <= own.Recv && own.Send <= theirs.Recv
	if t.Reducer != nil { // the two results must make up src
		if n -= theirs.Recv; theirs.Recv == plan.NoRoom {
			n = 0
		}
		fits = theirs.Send == own.Send && theirs.Recv >= 0 && n == own.Recv && n >= 0
	}
	if fits {
		t.recv.Len, *t.Received = int(n), int(n)
	} else {
		t.recv.Len, *t.Received, t.out.unsent = 0, plan.NoRoom, 0
	}
	theirs.Send, theirs.Recv = own.Recv, own.Send
	return int(n)
}

// stepSend moves the send side on, if it can.
func (x *exchanger) stepSend(t *transfer) (moved bool) {
	matched := x.unmatched.to == plan.NoRank
	switch {
	case t.direct || t.out.unsent == 0:
		needsAck := t.direct || t.out.flags&probed != 0
		t.sendDone = matched && (!needsAck || (x.acksDue-x.me.acks.Load())%ackReceived == 0)
	case x.unmatched != x.last || t.out.flags&(offersHalves|offersBounce) == 0: // an offer stands until either side matches
		wrote := x.ring.writeChunk(&t.send, t.Width, &t.out, &t.spill)
		// Waiting for one chunk's stores to drain would hold up the next.
		if wrote && t.out.unsent > 0 {
			engine.StoreRelease(&x.me.head, x.ring.written)
			t.unfenced = true
		} else if wrote || t.unfenced {
			x.me.head.Store(x.ring.written)
			t.unfenced = false
		}
		x.wake(t.To)
		x.keepUpTo(t, t.sent())
		return wrote
	}
	return t.sendDone
}

// stepRecv takes in one chunk, if it can.
func (x *exchanger) stepRecv(ctx context.Context, t *transfer) (starved bool, err error) {
	sender := &x.members[t.From]
	n := x.ring.chunkLen(t.recv.Len-t.received, t.Width, t.in.flags)
	// In place, an element must have left before its replacement arrives.
	for t.recv.Ptr == t.send.Ptr && t.sent()+t.spill.Bytes()/t.Width < min(t.received+n, t.send.Len) {
		if x.unmatched.to == plan.NoRank {
			return false, nil
		}
		if err := x.spillChunk(t); err != nil {
			return false, err
		}
	}
	switch {
	case t.recv.Len*t.Width <= inlineBytes:
		t.consume(t.theirs.inline(), n)
	case t.in.flags&offersPull != 0:
		if err := x.pullChunk(ctx, t, n); err != nil {
			return false, err
		}
	case t.in.flags&(bounced|chunked) == bounced:
		if err := x.consumeBounced(t, n); err != nil {
			return false, err
		}
	default:
		at := x.ring.chunkStart(t.in.start, n*t.Width)
		end := at + uint64(n*t.Width)
		if end > t.visibleHead && (t.received > 0 || t.in.flags&unwritten != 0) {
			if t.visibleHead = sender.head.Load(); end > t.visibleHead {
				return true, nil
			}
		}
		if t.in.flags&bounced == 0 {
			t.consume(x.ring.pointer(t.From, at), n)
		} else if err := x.consumeBounced(t, n); err != nil {
			return false, err
		}
		t.in.start = end
		// The sender of a shorter message has had room for all of it since it saw this rank's post.
		if t.received+n < t.recv.Len && t.recv.Len*t.Width > x.tuning.RingBytes/2 {
			sender.tail.Store(end)
			x.wake(t.From)
		}
	}
	if t.received += n; t.received == t.recv.Len {
		x.finishRecv(t)
	}
	return false, nil
}

func (x *exchanger) consumeBounced(t *transfer, n int) error {
	id, at, bytes := bounceID(t.in.src), t.received*t.Width, t.recv.Len*t.Width
	if t.alternates {
		at, bytes = 0, x.tuning.ChunkBytes
	}
	buffer := x.ring.bounceBuffer(id, bytes)
	if buffer == nil {
		return fault.ErrCorrupt
	}
	t.consume(unsafe.Add(buffer, at), n)
	if t.alternates && t.out.unsent > 0 {
		t.in.src, t.out.id, t.out.bounce, t.out.filled = uint64(t.out.id), id, buffer, 0
	}
	return nil
}

// spillChunk copies the next chunk that is to be sent, for which the ring has no room.
func (x *exchanger) spillChunk(t *transfer) error {
	first := t.sent() + t.spill.Bytes()/t.Width
	n := x.ring.chunkLen(t.send.Len-first, t.Width, t.out.flags)
	room, err := t.spill.Push(n * t.Width)
	if err == nil {
		t.send.Pack(unsafe.Pointer(&room[0]), first, n, t.Width)
	}
	return err
}

func (x *exchanger) finishRecv(t *transfer) {
	t.recvDone = true
	if t.in.flags&(bounced|offersBounce) != 0 {
		x.ring.keepBounce(bounceID(t.in.src))
	}
	if t.in.flags&probed != 0 {
		x.ring.readProbe(t.From)
	}
	x.members[t.From].acks.Add(ackSent)
	x.wake(t.From)
}

// consume puts the next n received elements into the result. A reduction reads them where they are, and writes dst once.
func (t *transfer) consume(data unsafe.Pointer, n int) {
	for done := 0; done < n; {
		dst, run := t.recv.Run(t.received+done, t.Width)
		var own unsafe.Pointer
		if run = min(run, n-done); t.Reducer != nil {
			var ownRun int
			own, ownRun = t.own.Run(t.received+done, t.Width)
			run = min(run, ownRun)
		}
		t.combine(dst, own, unsafe.Add(data, done*t.Width), run)
		done += run
	}
}

// combine makes n consecutive elements of a result from those that a rank has and those that it receives.
func (t *transfer) combine(dst, own, received unsafe.Pointer, n int) {
	switch {
	case t.Reducer == nil:
		store(dst, received, n*t.Width, t.stream)
	case t.stream:
		t.Reducer.Stream(dst, own, received, n)
	default:
		t.Reducer.Reduce(dst, own, received, n)
	}
}

// store copies bytes, through the caches or past them.
func store(dst, src unsafe.Pointer, bytes int, stream bool) {
	if stream {
		kernel.CopyStream(dst, src, bytes)
	} else {
		kernel.Copy(dst, src, bytes)
	}
}

// keepUpTo copies this rank's own block up to an element. It does so as the same elements leave, since they may be in the cache.
func (x *exchanger) keepUpTo(t *transfer, end int) {
	for t.keep != nil && t.kept < end {
		at, n := t.kept*t.Width, x.ring.chunkLen(end-t.kept, t.Width, 0)
		store(unsafe.Add(t.keep, at), unsafe.Add(t.own.Ptr, at), n*t.Width, t.stream)
		t.kept += n
		x.comm.Moved()
	}
}
