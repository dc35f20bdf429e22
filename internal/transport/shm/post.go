package shm

import (
	"cmp"
	"context"
	"math/bits"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/wait"
)

// An exchange begins with a post, which both partners read: the receiver to find the data, the
// sender to check that it is expected. Sends and receives are numbered for each partner, so the
// two sides of one call can match two different calls of that partner.
//
// A rank has two posts and uses them in turn. While its partners stay the same, the post before
// last is free: the last call matched the partners' next calls, so they had finished with it. Only a
// change of partners waits for acknowledgements, which otherwise stay in the partner's own cache. If one post of a partner
// matched all of the last call, a change of direction need not wait either: that was a new call of the partner's too.

// A sequence has the send side in its low half and the receive side in its high. A side is the XOR of its two ranks << 16,
// and a number of 8 bits, which is plenty to tell two posts apart. So a send and the receive that matches it are equal,
// and zero is no side at all.

func partnerOf(side uint32, owner int) int {
	if side == 0 {
		return plan.NoRank
	}
	return int(side>>16) ^ owner
}

func sendSide(sequence uint64) uint32 { return uint32(sequence) }
func recvSide(sequence uint64) uint32 { return uint32(sequence >> 32) }

// link has a rank's latest sides with one other, as a sequence does.
type link uint64

// after returns the link as it will be after a call with these sides.
func (l link) after(sides uint64) link {
	return (l + link(sides)) &^ ((plan.SendSide | plan.RecvSide) << 8)
}

// exchanger runs a rank's exchanges. It is the private side of its posts.
type exchanger struct {
	*group
	wait      *wait.Waiter
	links     []link // by rank
	myPosts   [postCount]*post
	posted    uint
	theirPost uintptr // the offset of the post that a partner is likely to use next

	// inStep is the partner of which one post matched all of the last call, or noPartner.
	// A call with one partner sets it at once, and takes that back if it becomes a transfer.
	inStep  int
	partner *member  // of the running call, if it has one only
	link    link     // its latest, which links has only after a change of partners
	last    partners // of the latest post, unless a partner is in step

	acksDue uint64
	ring    ring

	// For a wait's diagnosis.
	plan      *plan.Plan
	unmatched partners // the sides of the latest post that no partner's has matched
	awaited   partners
}

// noPartner is no plan's Partner.
const noPartner = plan.TwoPartners - 1

func newExchanger(g *group, w *wait.Waiter) exchanger {
	// The padding keeps two ranks' small arrays off one cache line.
	const pad = apartBytes / 8
	links := make([]link, g.size+2*pad)[pad : pad+g.size]
	for rank := range links {
		links[rank] = link(rank^g.rank) << 16 * (plan.SendSide | plan.RecvSide)
	}
	return exchanger{group: g, wait: w, links: links, myPosts: [...]*post{&g.me.posts[0], &g.me.posts[1]}, last: nobody, inStep: noPartner, ring: newRing(g)}
}

// changePartners waits until the last partners are done with this rank's posts and ring, unless the call has the same.
func (x *exchanger) changePartners(ctx context.Context, p *plan.Plan) error {
	x.saveLink()
	if x.inStep != noPartner {
		x.last = partners{x.inStep, x.inStep}
	}
	if x.inStep = noPartner; p.Partner != plan.TwoPartners {
		x.inStep, x.partner, x.link = p.Partner, &x.members[p.Partner], x.links[p.Partner]
	}
	if x.last == (partners{p.To, p.From}) {
		return nil
	}
	x.plan, x.unmatched = p, nobody
	for due := x.acksDue - x.me.acks.Load(); due != 0; due = x.acksDue - x.me.acks.Load() {
		if err := x.pauseFor(ctx, x.last.only(due%ackReceived != 0, due/ackReceived != 0)); err != nil {
			return err
		}
	}
	x.wait.Progressed()
	x.ring.freed = x.ring.written
	return nil
}

func (x *exchanger) saveLink() {
	if x.inStep != noPartner {
		x.links[x.inStep] = x.link
	}
}

// takePost returns the post for the running call, with its label filled in.
func (x *exchanger) takePost(p *plan.Plan) *post {
	mine := x.myPosts[x.posted%postCount]
	x.posted++
	if p.Labelled && mine.serial != p.Serial { // an unchanged label stays in the partner's cache
		mine.serial, mine.label = p.Serial, p.Label
	}
	return mine
}

// publish finishes a post whose data or locator is filled in.
func (x *exchanger) publish(mine *post, p *plan.Plan, sequence uint64) {
	mine.head = p.Head
	engine.StoreRelease(&mine.sequence, sequence)
	x.acksDue += p.Sides
}

// hasLabelOf compares a partner's label with a plan's, once the heads have agreed on whether there is one.
func (theirs *post) hasLabelOf(p *plan.Plan) bool {
	if p.Labelled && p.Partner != plan.TwoPartners && theirs.label == p.Label {
		p.PartnerSerial = theirs.serial
		return true
	}
	return !p.Labelled || theirs.label == p.Label
}

// counterpart returns the sequence of a post of the one partner that has the running call's sides the other way round.
func (x *exchanger) counterpart(p *plan.Plan) uint64 {
	return bits.RotateLeft64(uint64(x.link)&p.SidesMask, 32)
}

// wakePartners wakes those that went to sleep before they could see the latest post. It precedes any wait for them.
func (x *exchanger) wakePartners(p *plan.Plan) {
	x.saveLink()
	x.plan, x.last = p, partners{p.To, p.From}
	x.unmatched, x.awaited = x.last, x.last
	x.myPosts[(x.posted-1)%postCount].sequence.Add(0) // orders the post before the look at sleeping
	for _, rank := range [...]int{p.To, p.From} {
		if rank != plan.NoRank {
			x.wake(rank)
		}
	}
}

// awaitCounterpart waits for the one partner's post. It returns nil if that matches only part of the call.
func (x *exchanger) awaitCounterpart(ctx context.Context, p *plan.Plan) (*post, error) {
	counterpart := x.counterpart(p)
	for polls := x.wait.Spins() / 2; polls >= 0; polls-- { // as the loop below, with less between a look and the next
		for range postCount {
			if theirs := x.partner.post(x.theirPost); theirs.sequence.Load() == counterpart {
				return theirs, nil
			}
			x.theirPost ^= postBytes
		}
		wait.Relax()
	}
	x.wakePartners(p)
	for {
		sender, receiver := x.findPosts()
		if theirs := cmp.Or(sender, receiver); theirs != nil {
			x.wait.Progressed()
			if theirs.sequence.Load() != counterpart {
				return nil, nil
			}
			return theirs, nil
		}
		if err := x.wait.Pause(ctx, x); err != nil {
			return nil, err
		}
	}
}

// findPosts returns the posts that match the unmatched sides of this rank's, as far as they are there.
// If one post matches both sides, it returns it twice.
func (x *exchanger) findPosts() (sender, receiver *post) {
	to, from := x.unmatched.to, x.unmatched.from
	for range postCount {
		if from != plan.NoRank {
			p, l := x.members[from].post(x.theirPost), uint64(x.links[from])
			if sequence := p.sequence.Load(); sendSide(sequence) == recvSide(l) {
				if to == from && recvSide(sequence) == sendSide(l) {
					return p, p
				}
				return p, nil
			}
		}
		if to != plan.NoRank {
			p, l := x.members[to].post(x.theirPost), uint64(x.links[to])
			if sequence := p.sequence.Load(); recvSide(sequence) == sendSide(l) {
				if to == from && sendSide(sequence) == recvSide(l) {
					return p, p
				}
				return nil, p
			}
		}
		x.theirPost ^= postBytes
	}
	return nil, nil
}
