package shm

import (
	"context"
	"fmt"

	"github.com/weftfabric/weft/internal/engine"
)

// An exchange begins with a post, which both partners read: the receiver to find the data, the
// sender to check that it is expected. Sends and receives are numbered for each partner, so the
// two sides of one call can match two different calls of that partner.
//
// A rank has two posts and uses them in turn. While its partners stay the same, the post before
// last is free: the last call matched the partners' next calls, so they had finished with it. Only a
// change of partners waits for acknowledgements, which otherwise stay in the partner's own cache.

// A stamp is two sides of 32 bits: the send side low, the receive side high.
// A side is (partner + 1) << 8 | number, so zero is no side at all. With only two posts
// to tell apart, eight bits of the number are plenty.
func side(partner int, number uint8) uint32 { return uint32(partner+1)<<8 | uint32(number) }

func stampOf(send, recv uint32) uint64 { return uint64(send) | uint64(recv)<<32 }

func sendSide(stamp uint64) uint32 { return uint32(stamp) }
func recvSide(stamp uint64) uint32 { return uint32(stamp >> 32) }

// tally counts the sends to one partner and the receives from it.
type tally struct{ sent, received uint8 }

func (t *tally) nextStamp(partner int) uint64 {
	return stampOf(side(partner, t.sent+1), side(partner, t.received+1))
}

// exchangeState is a rank's private side of its posts and ring.
type exchangeState struct {
	tallies          []tally
	posted           uint
	lastTo, lastFrom int
	swapping         bool   // Swap has posted the running call, and left the rest to Do
	swapStart        uint64 // where its message starts in the ring
	acksDue          uint64
	theirPost        uint   // which of its posts the last sender used
	nextStamp        uint64 // of a swap with the same partner; zero unless its posts have been coming in turn

	// What the partners' stamps will hold for the running call; zero once matched, or for no side.
	wantReceiver, wantSender uint32
	call                     *engine.Call

	written, freed uint64 // ring positions: the end of the last chunk, and a bound on the reader
	distance       distance
}

func (x *exchangeState) init(size int) {
	// The padding keeps two ranks' small arrays off one cache line.
	const pad = apartBytes / 2
	x.tallies = make([]tally, size+2*pad)[pad : pad+size]
	x.lastTo, x.lastFrom = engine.NoRank, engine.NoRank
}

// changePartners waits until the last partners are done with this rank's posts and ring.
func (g *group) changePartners(ctx context.Context, to, from int) error {
	x := &g.exchange
	for {
		due := x.acksDue - g.me.acks.Load()
		if due == 0 {
			break
		}
		on := awaited{engine.NoRank, engine.NoRank, true}
		if due%ackReceived != 0 {
			on.to = x.lastTo
		}
		if due/ackReceived != 0 {
			on.from = x.lastFrom
		}
		if err := g.pause(ctx, on); err != nil {
			return err
		}
	}
	g.progressed()
	x.lastTo, x.lastFrom, x.freed, x.nextStamp = to, from, x.written, 0
	return nil
}

// nextPost returns the post for the running call, with its label filled in.
func (g *group) nextPost(label *engine.Label) *post {
	g.exchange.posted++
	p := &g.me.posts[g.exchange.posted%postCount]
	// An unchanged label is left alone, and so stays in the partner's cache.
	if label != nil && p.label != *label {
		p.label = *label
	}
	return p
}

// publish stamps a post whose route is filled in.
func (g *group) publish(p *post, head *engine.Head, to, from int) {
	x := &g.exchange
	var send, recv uint32
	if to != engine.NoRank {
		t := &x.tallies[to]
		t.sent++
		send, x.wantReceiver = side(to, t.sent), side(g.rank, t.sent)
		x.acksDue += ackSent
	}
	if from != engine.NoRank {
		t := &x.tallies[from]
		t.received++
		recv, x.wantSender = side(from, t.received), side(g.rank, t.received)
		x.acksDue += ackReceived
	}
	x.nextStamp = 0
	p.head = *head
	p.stamp.Store(stampOf(send, recv))
	if to != engine.NoRank {
		g.wake(to)
	}
	if from != to && from != engine.NoRank {
		g.wake(from)
	}
}

// findSender returns the post of from that sends to the running call, if it is there yet,
// and whether the same post also receives from that call.
func (g *group) findSender(to, from int) (p *post, mutual bool) {
	x := &g.exchange
	for i := range uint(postCount) {
		p := &g.members[from].posts[i]
		if stamp := p.stamp.Load(); sendSide(stamp) == x.wantSender {
			x.nextStamp = 0
			if to == from && i == (x.theirPost+1)%postCount {
				x.nextStamp = x.tallies[from].nextStamp(from)
			}
			x.theirPost = i
			return p, to == from && x.wantReceiver != 0 && recvSide(stamp) == x.wantReceiver
		}
	}
	return nil, false
}

// findReceiver returns the post of to that receives from the running call, if it is there yet,
// and whether the same post also sends to that call.
func (g *group) findReceiver(to, from int) (p *post, mutual bool) {
	x := &g.exchange
	for i := range postCount {
		p := &g.members[to].posts[i]
		if stamp := p.stamp.Load(); recvSide(stamp) == x.wantReceiver {
			return p, to == from && x.wantSender != 0 && sendSide(stamp) == x.wantSender
		}
	}
	return nil, false
}

// sameLabel compares labels, once the heads have agreed on whether there is one.
func sameLabel(label *engine.Label, theirs *post) bool {
	return label == nil || *label == theirs.label
}

func (p *post) signature() engine.Signature {
	s := engine.Signature{Head: p.head}
	if s.Labelled {
		s.Label = p.label
	}
	return s
}

func (g *group) mismatch(call *engine.Call, partner int, theirs *post) error {
	return engine.Mismatch(g.rank, call.Signature(), partner, theirs.signature())
}

// diverged returns an error if the partner, which has yet to match the running call,
// is itself waiting for something that this rank could only do afterwards.
func (g *group) diverged(partner int) error {
	x := &g.exchange
	unmatched := func() bool {
		if x.wantSender != 0 && x.lastFrom == partner {
			if p, _ := g.findSender(x.lastTo, partner); p == nil {
				return true
			}
		}
		if x.wantReceiver != 0 && x.lastTo == partner {
			if p, _ := g.findReceiver(partner, x.lastFrom); p == nil {
				return true
			}
		}
		return false
	}
	// The partner is seen to be stuck first, so that its posts can no longer change.
	m, t := &g.members[partner], x.tallies[partner]
	if m.entry.meeting.Load() > g.meetings && unmatched() {
		return engine.Mismatch(g.rank, x.call.Signature(), partner, m.entry.signature)
	}
	for i := range m.posts {
		stamp := m.posts[i].stamp.Load()
		sends, receives := sendSide(stamp) == side(g.rank, t.received+1), recvSide(stamp) == side(g.rank, t.sent+1)
		if (sends || receives) && unmatched() {
			return fmt.Errorf("%w, and each waits for the other: rank %d has to %d and from %d, rank %d has to %d and from %d",
				g.mismatch(x.call, partner, &m.posts[i]), g.rank, x.lastTo, x.lastFrom,
				partner, int(sendSide(stamp)>>8)-1, int(recvSide(stamp)>>8)-1)
		}
	}
	return nil
}
