package shm

import (
	"context"
	"slices"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

// partners are the ranks on the two sides of an exchange. Either may be NoRank.
type partners struct{ to, from int }

var nobody = partners{plan.NoRank, plan.NoRank}

// only leaves out the sides that are false.
func (p partners) only(to, from bool) partners {
	if !to {
		p.to = plan.NoRank
	}
	if !from {
		p.from = plan.NoRank
	}
	return p
}

// pauseFor begins a new wait whenever the awaited partners change: one that has done its part is free to leave.
func (x *exchanger) pauseFor(ctx context.Context, awaited partners) error {
	if awaited != x.awaited {
		x.awaited = awaited
		x.wait.Progressed()
	}
	return x.wait.Pause(ctx, x)
}

func (x *exchanger) Beats() uint64 { return x.me.beats.Load() }

func (x *exchanger) Late() []int {
	ranks := []int{min(x.awaited.to, x.awaited.from), max(x.awaited.to, x.awaited.from)}
	return slices.DeleteFunc(slices.Compact(ranks), func(rank int) bool { return rank == plan.NoRank })
}

func (x *exchanger) Hopeless(long bool) error {
	dead := x.dead(long)
	for _, rank := range [...]int{x.awaited.to, x.awaited.from} {
		if rank == plan.NoRank {
			continue
		}
		if err := x.absent(rank, dead); err != nil {
			return err
		}
		if err := x.diverged(rank); err != nil {
			return err
		}
	}
	return nil
}

func (p *post) signature() plan.Signature {
	s := plan.Signature{Head: p.head}
	if s.Labelled {
		s.Label = p.label
	}
	return s
}

// diverged returns an error if the partner, which has yet to match the running call,
// is itself waiting for something that this rank could only do afterwards.
func (x *exchanger) diverged(partner int) error {
	m, l, next := &x.members[partner], uint64(x.links[partner]), uint64(x.links[partner].after(plan.SendSide|plan.RecvSide))
	unmatched := func() bool {
		send, recv := x.unmatched.to == partner, x.unmatched.from == partner
		for i := range m.posts {
			sequence := m.posts[i].sequence.Load()
			send, recv = send && recvSide(sequence) != sendSide(l), recv && sendSide(sequence) != recvSide(l)
		}
		return send || recv
	}
	// The partner is seen to be stuck first, so that its posts can no longer change.
	if e := &m.entry; e.epoch.Load() > x.epoch && unmatched() {
		return fault.Mismatch(x.rank, x.plan.Signature, partner, e.signature)
	}
	for i := range m.posts {
		sequence := m.posts[i].sequence.Load()
		if (sendSide(sequence) == recvSide(next) || recvSide(sequence) == sendSide(next)) && unmatched() {
			return fault.Deadlock(
				fault.Side{Rank: x.rank, Signature: x.plan.Signature, To: x.last.to, From: x.last.from},
				fault.Side{
					Rank: partner, Signature: m.posts[i].signature(),
					To: partnerOf(sendSide(sequence), partner), From: partnerOf(recvSide(sequence), partner),
				})
		}
	}
	return nil
}
