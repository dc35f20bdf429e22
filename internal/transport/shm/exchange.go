package shm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// The data of one side of an exchange goes one of four ways:
//
//	inline  in the post's own cache line
//	ring    through the sender's ring, a chunk at a time
//	pull    the receiver reads the sender's buffer
//	halves  each partner reduces half of both buffers into both results
//
// The sender chooses, and says so in its route; halves needs both to offer it.

// progress is how far the two sides of a transfer have come. Each moves on its own.
type progress struct {
	sent, received int // elements
	sendDone       bool
	recvDone       bool
	offers         uint64 // this rank's route flags
	start          uint64 // where its message starts in its ring
	direct         bool   // the receiver works on this rank's buffers, and says when it is done
	theirs         *post
	route          route // a copy of theirs, whose start follows the chunks
	visibleHead    uint64
	head           engine.Head
}

func (g *group) transfer(ctx context.Context, t *transfer) error {
	x := &g.exchange
	if t.to != x.lastTo || t.from != x.lastFrom {
		if err := g.changePartners(ctx, t.to, t.from); err != nil {
			return err
		}
	}
	s := progress{head: t.call.Head(), sendDone: t.to == engine.NoRank, recvDone: t.from == engine.NoRank}
	g.postTransfer(t, &s)
	return g.complete(ctx, t, &s)
}

// complete moves both sides of a posted transfer on until they are done.
func (g *group) complete(ctx context.Context, t *transfer, s *progress) error {
	x := &g.exchange
	for rounds := 0; ; {
		moved := false
		if x.wantSender|x.wantReceiver != 0 {
			matched, err := g.match(ctx, t, s)
			if err != nil {
				return err
			}
			moved = matched
		}
		if !s.sendDone && g.stepSend(t, s) {
			moved = true
		}
		starved := !s.recvDone
		if starved && x.wantSender == 0 {
			var err error
			before := s.received
			if starved, err = g.stepRecv(ctx, t, s); err != nil {
				return err
			}
			moved = moved || s.recvDone || s.received != before
		}
		if moved {
			g.progressed()
			if s.sendDone && s.recvDone {
				if s.offers&probed != 0 {
					g.probe()
				}
				return nil
			}
			// A long transfer whose partner keeps pace never pauses for long enough to notice.
			if rounds++; rounds%64 == 0 && ctx.Err() != nil {
				return g.stopped(ctx, nil)
			}
			continue
		}
		on := awaited{engine.NoRank, engine.NoRank, x.wantSender|x.wantReceiver == 0}
		if !s.sendDone {
			on.to = t.to
		}
		if starved {
			on.from = t.from
		}
		if err := g.pause(ctx, on); err != nil {
			return err
		}
	}
}

func (g *group) postTransfer(t *transfer, s *progress) {
	p := g.nextPost(t.call.Label)
	g.exchange.call = t.call
	if bytes := t.send.Len * t.width; bytes <= inlineBytes {
		t.send.Pack(unsafe.Pointer(&p.route), 0, t.send.Len, t.width)
		s.sent = t.send.Len
	} else {
		s.start = g.exchange.written
		r := route{start: s.start}
		// Between far cores, the ring's streaming stores beat touching the partner's cached lines.
		if bytes >= g.tuning.halves && (!g.exchange.distance.far || bytes > g.tuning.stream/2) {
			g.offer(t, &r, bytes)
		}
		offered := r.flags != 0
		if g.probeDue(bytes) && (offered || !g.timesChunks(bytes)) {
			r.flags |= probed
		}
		g.countTraffic(bytes)
		if !offered && g.stageChunk(t, s) {
			r.flags |= firstStaged
		}
		s.offers, s.direct = r.flags, r.flags&offersPull != 0
		p.route = r
	}
	g.publish(p, &s.head, t.to, t.from)
}

// match looks for the partners' posts and checks them.
func (g *group) match(ctx context.Context, t *transfer, s *progress) (matched bool, err error) {
	x := &g.exchange
	var sender, receiver *post
	var mutual bool
	if x.wantSender != 0 {
		if sender, mutual = g.findSender(t.to, t.from); mutual {
			receiver = sender
		}
	}
	if x.wantReceiver != 0 && !mutual {
		if receiver, mutual = g.findReceiver(t.to, t.from); mutual {
			sender = receiver
		}
	}
	if sender != nil {
		if !sender.head.Feeds(&s.head) || !sameLabel(t.call.Label, sender) {
			return false, g.mismatch(t.call, t.from, sender)
		}
		x.wantSender, s.theirs = 0, sender
		if t.recv.Len*t.width > inlineBytes {
			s.route = sender.route
		}
	}
	if receiver != nil {
		if !s.head.Feeds(&receiver.head) || !sameLabel(t.call.Label, receiver) {
			return false, g.mismatch(t.call, t.to, receiver)
		}
		x.wantReceiver = 0
		x.freed = max(x.freed, s.start) // the receiver has finished every earlier call
		g.members[t.to].acks.Add(ackReceived)
		g.wake(t.to)
	}
	if mutual && s.offers&s.route.flags&offersHalves != 0 {
		err = g.reduceHalf(ctx, t, s)
	}
	return sender != nil || receiver != nil, err
}

// stepSend moves the send side on, if it can.
func (g *group) stepSend(t *transfer, s *progress) (moved bool) {
	x := &g.exchange
	matched := x.wantReceiver == 0
	switch {
	case s.direct || s.sent == t.send.Len:
		needsAck := s.direct || s.offers&probed != 0
		s.sendDone = matched && (!needsAck || (x.acksDue-g.me.acks.Load())%ackReceived == 0)
	case matched || s.offers&offersHalves == 0:
		if g.stageChunk(t, s) {
			g.me.head.Store(x.written)
			g.wake(t.to)
			return true
		}
	}
	return s.sendDone
}

// stepRecv takes in one chunk, if it can. It is starved if the sender is what it lacks.
func (g *group) stepRecv(ctx context.Context, t *transfer, s *progress) (starved bool, err error) {
	if s.recvDone {
		return false, nil
	}
	sender := &g.members[t.from]
	n := t.recv.Len - s.received
	if n*t.width > g.tuning.chunkBytes {
		n = g.tuning.chunkBytes / t.width
	}
	// In place, an element must have left before its replacement arrives.
	if t.recv.Ptr == t.send.Ptr && s.sent < min(s.received+n, t.send.Len) {
		return false, nil
	}
	switch {
	case t.recv.Len*t.width <= inlineBytes:
		t.consume(unsafe.Pointer(&s.theirs.route), 0, n, false)
	case s.route.flags&offersPull != 0:
		if err := g.pullChunk(ctx, t, s, n); err != nil {
			return false, err
		}
	default:
		at := g.place(s.route.start, n*t.width)
		end := at + uint64(n*t.width)
		if end > s.visibleHead && (s.received > 0 || s.route.flags&firstStaged == 0) {
			if s.visibleHead = sender.head.Load(); end > s.visibleHead {
				return true, nil
			}
		}
		t.consume(g.inRing(t.from, at), s.received, n, g.streamsResult(t))
		s.route.start = end
		if s.received+n < t.recv.Len {
			sender.tail.Store(end)
			g.wake(t.from)
		}
	}
	if s.received += n; s.received == t.recv.Len {
		g.finishRecv(t, s)
	}
	return false, nil
}

func (g *group) finishRecv(t *transfer, s *progress) {
	s.recvDone = true
	if s.route.flags&probed != 0 {
		g.readProbe(t.from)
	}
	g.members[t.from].acks.Add(ackSent)
	g.wake(t.from)
}

// streamsResult reports whether the result is too large to be worth keeping in the caches.
// With a far partner that size is lower: its lines would have to be fetched from the other cache first.
func (g *group) streamsResult(t *transfer) bool {
	bytes := t.recv.Len * t.width
	return t.recv.Strides == nil && (bytes > g.tuning.stream || bytes > g.tuning.stream/2 && g.exchange.distance.far)
}

// consume puts n received elements, the first of them element first, into the result.
// This is the fusion: the operation reads the channel and writes dst once.
func (t *transfer) consume(data unsafe.Pointer, first, n int, stream bool) {
	for done := 0; done < n; {
		theirs := unsafe.Add(data, done*t.width)
		dst, run := t.recv.Run(first+done, t.width)
		run = min(run, n-done)
		switch {
		case t.reduces:
			a, ownRun := t.own.Run(first+done, t.width)
			b := theirs
			if run = min(run, ownRun); t.peerFirst {
				a, b = b, a
			}
			if stream {
				kernel.ReduceStream(t.call.Type, t.call.Op, dst, a, b, run)
			} else {
				kernel.Reduce(t.call.Type, t.call.Op, dst, a, b, run)
			}
		case stream:
			kernel.CopyStream(dst, theirs, run*t.width)
		default:
			kernel.Copy(dst, theirs, run*t.width)
		}
		done += run
	}
}
