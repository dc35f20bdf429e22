package shm

import (
	"cmp"
	"context"
	"math/bits"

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

// A side of a sequence has its number in the top byte, which is plenty to tell two posts apart, and below that
// the XOR of its two ranks. So a send and the receive that matches it are equal, and zero is no side at all.
const sideStep = 1 << 24

func partnerOf(side uint32, owner int) int {
	if side == 0 {
		return plan.NoRank
	}
	return int(side%sideStep) ^ owner
}

func sequenceOf(send, recv uint32) uint64 { return uint64(send) | uint64(recv)<<32 }

func sendSide(sequence uint64) uint32 { return uint32(sequence) }
func recvSide(sequence uint64) uint32 { return uint32(sequence >> 32) }

// link is a rank's exchanges with one other. That with NoRank is all zero, and stays so.
type link struct {
	send, recv           uint32 // the latest sides
	step                 uint32
	ackSent, ackReceived uint64 // what a side earns
}

// exchanger runs a rank's exchanges. It is the private side of its posts.
type exchanger struct {
	*group
	wait     *wait.Waiter
	links    []link // by rank + 1
	posted   uint
	nextPost uint     // which of its posts a partner is likely to use next
	last     partners // of the latest post
	inStep   int      // the partner of which one post matched all of the last call, or noPartner
	acksDue  uint64
	ring     ring

	// For a wait's diagnosis.
	plan      *plan.Plan
	unmatched partners // the sides of the latest post that no partner's has matched
	awaited   partners
}

// noPartner is no plan's Partner.
const noPartner = plan.TwoPartners - 1

func newExchanger(g *group, w *wait.Waiter) exchanger {
	// The padding keeps two ranks' small arrays off one cache line.
	const pad = 4
	links := make([]link, g.size+1+2*pad)[pad : pad+g.size+1]
	for rank := range g.size {
		side := uint32(rank ^ g.rank)
		links[rank+1] = link{side, side, sideStep, ackSent, ackReceived}
	}
	return exchanger{group: g, wait: w, links: links, last: nobody, inStep: noPartner, ring: ring{group: g}}
}

// changePartners waits until the last partners are done with this rank's posts and ring, unless the call has the same.
func (x *exchanger) changePartners(ctx context.Context, p *plan.Plan) error {
	if x.last == (partners{p.To, p.From}) {
		return nil
	}
	x.plan, x.unmatched = p, nobody
	for due := x.acksDue - x.me.acks.Load(); due != 0; due = x.acksDue - x.me.acks.Load() {
		x.awaited = x.last.only(due%ackReceived != 0, due/ackReceived != 0)
		if err := x.wait.Pause(ctx, x); err != nil {
			return err
		}
	}
	x.wait.Progressed()
	x.ring.freed = x.ring.written
	return nil
}

// wakePartners wakes those that went to sleep before they could see the latest post. It precedes any wait for them.
func (x *exchanger) wakePartners(p *plan.Plan) {
	x.plan, x.unmatched, x.awaited, x.inStep = p, x.last, x.last, noPartner
	x.me.posts[x.posted%postCount].sequence.Add(0) // orders the post before the look at sleeping
	for _, rank := range [...]int{p.To, p.From} {
		if rank != plan.NoRank {
			x.wake(rank)
		}
	}
}

// awaitCounterpart waits for the one partner's post. It returns nil if that matches only part of the call.
func (x *exchanger) awaitCounterpart(ctx context.Context, p *plan.Plan) (*post, error) {
	x.wakePartners(p)
	for {
		sender, receiver := x.findPosts()
		if theirs := cmp.Or(sender, receiver); theirs != nil {
			x.wait.Progressed()
			if !x.isCounterpart(theirs) {
				return nil, nil
			}
			return theirs, nil
		}
		if err := x.wait.Pause(ctx, x); err != nil {
			return nil, err
		}
	}
}

// isCounterpart reports whether a post of the call's one partner has the same sides as this rank's, the other way round.
func (x *exchanger) isCounterpart(theirs *post) bool {
	return bits.RotateLeft64(theirs.sequence.Load(), 32) == sequenceOf(x.links[x.last.to+1].send, x.links[x.last.from+1].recv)
}

// findPosts returns the posts that match the unmatched sides of this rank's, as far as they are there.
// If one post matches both sides, it returns it twice.
func (x *exchanger) findPosts() (sender, receiver *post) {
	to, from := x.unmatched.to, x.unmatched.from
	send, recv := x.links[to+1].send, x.links[from+1].recv
	for range postCount {
		if from != plan.NoRank {
			p := &x.members[from].posts[x.nextPost%postCount]
			if sequence := p.sequence.Load(); sendSide(sequence) == recv {
				if to == from && recvSide(sequence) == send {
					return p, p
				}
				return p, nil
			}
		}
		if to != plan.NoRank {
			p := &x.members[to].posts[x.nextPost%postCount]
			if sequence := p.sequence.Load(); recvSide(sequence) == send {
				if to == from && sendSide(sequence) == recv {
					return p, p
				}
				return nil, p
			}
		}
		x.nextPost++
	}
	return nil, nil
}
