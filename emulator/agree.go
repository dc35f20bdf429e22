package emulator

import (
	"context"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

// pendingCall is the call that a rank has begun, and whose agreement it still lacks.
type pendingCall struct {
	signature  plan.Signature
	collective bool // it needs everyone's
	to, from   int  // the partners', or NoRank
}

var noCall = pendingCall{to: plan.NoRank, from: plan.NoRank}

func (p *pendingCall) needs(rank int) bool { return p.collective || p.to == rank || p.from == rank }

func (p *pendingCall) agreed() bool {
	return !p.collective && p.to == plan.NoRank && p.from == plan.NoRank
}

func (m *member) mismatch(a, b *member) error {
	return m.fail(fault.Mismatch(a.rank, a.pending.signature, b.rank, b.pending.signature))
}

// agree returns nil when every rank has begun the same collective, and then does so on all of them.
// It carries the colors and keys of a Split, which cross no link.
func (m *member) agree(ctx context.Context, call *plan.Bound) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.stopped(ctx); err != nil {
		return m.fail(err)
	}
	m.pending.signature, m.pending.collective = call.Signature, true
	if m.exchanging > 0 {
		for i := range m.members {
			if other := &m.members[i]; !other.pending.collective && other.pending.needs(m.rank) {
				return m.mismatch(m, other)
			}
		}
	}
	if call.Kind == plan.Split {
		m.choice = bytesOf(call.Src, call.Width)
	}
	m.arrived++
	if m.arrived == len(m.members) {
		if err := m.release(call.Kind); err != nil {
			return err
		}
	}
	if err := m.awaitAgreement(ctx); err != nil {
		return err
	}
	if call.Kind == plan.Split {
		copy(bytesOf(call.Dst, call.Width), m.choices)
	}
	return nil
}

// release is the work of the last rank to arrive.
func (m *member) release(kind plan.Kind) error {
	for i := range m.members {
		if m.members[i].pending.signature != m.members[0].pending.signature {
			return m.mismatch(&m.members[0], &m.members[i])
		}
	}
	m.arrived, m.choices = 0, m.choices[:0]
	for i := range m.members {
		other := &m.members[i]
		if kind == plan.Split {
			m.choices = append(m.choices, other.choice...)
		}
		other.pending.collective = false
		other.Wake()
	}
	return nil
}

// offer begins an exchange, and matches those of its sides whose partners have begun theirs.
// A call lasts until both its sides are matched, so the n-th send to a rank meets that rank's n-th receive.
func (m *member) offer(ctx context.Context, call *plan.Bound) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.stopped(ctx); err != nil {
		return m.fail(err)
	}
	m.pending = pendingCall{signature: call.Signature, to: call.To, from: call.From}
	m.exchanging++
	for _, rank := range [...]int{call.To, call.From} {
		if rank == plan.NoRank {
			continue
		}
		partner := &m.members[rank]
		// After matching what can be matched, two ranks that still need each other would wait for ever.
		agree := match(m, partner) && match(partner, m)
		if !agree || m.pending.needs(rank) && partner.pending.needs(m.rank) {
			return m.mismatch(m, partner)
		}
		partner.Wake()
	}
	return nil
}

// match pairs a send with its receive, if both are there. It reports false if they disagree.
func match(sender, receiver *member) bool {
	if sender.pending.to != receiver.rank || receiver.pending.from != sender.rank {
		return true
	}
	if !sender.pending.signature.Feeds(&receiver.pending.signature) {
		return false
	}
	sender.pending.to, receiver.pending.from = plan.NoRank, plan.NoRank
	return true
}

// awaitPartners follows offer.
func (m *member) awaitPartners(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.awaitAgreement(ctx)
	m.exchanging--
	return err
}

// awaitAgreement gives up mu only while it pauses, and looks again afterwards. A rank that
// stops waiting has therefore failed the group before any other can take it to be present.
func (m *member) awaitAgreement(ctx context.Context) error {
	pause := func() error {
		m.mu.Unlock()
		defer m.mu.Lock() // even after a panic, since the callers unlock it
		return m.waiter.Pause(ctx, agreementWait{m})
	}
	for !m.pending.agreed() {
		if err := pause(); err != nil && !m.pending.agreed() {
			return m.fail(err)
		}
	}
	m.waiter.Progressed()
	return nil
}

// agreementWait is the [wait.Peers] of a rank in awaitAgreement.
type agreementWait struct{ *member }

// Hopeless finds the group's fault, or a rank that this one needs and that has left.
func (m agreementWait) Hopeless(bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.firstFault(); err != nil {
		return err
	}
	needed := [...]int{m.pending.to, m.pending.from}
	if m.pending.collective {
		needed[0] = m.departed
	}
	for _, rank := range needed {
		if rank != plan.NoRank && m.members[rank].left != nil {
			return m.members[rank].left
		}
	}
	return nil
}

func (m agreementWait) Late() (ranks []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for rank := range m.members {
		if m.pending.needs(rank) && !m.members[rank].pending.collective {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// Beats counts the ranks that have come to this one's collective.
func (m agreementWait) Beats() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.pending.collective {
		return 0
	}
	return uint64(m.arrived)
}
