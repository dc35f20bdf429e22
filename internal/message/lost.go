package message

import (
	"slices"

	"github.com/weftfabric/weft/internal/fault"
)

// losses is the ranks that are lost, as a Recv from AnyRank is to hear of them.
type losses struct {
	scanned    uint64 // the Wire's alerts when all ranks were last looked at
	count      int
	unreported []loss
}

type loss struct {
	*peer
	after       uint64 // the serial of the last message that had come when it was noticed
	inGoodOrder bool
}

// Lost is the error of a call that names a lost rank, and with AnyRank that of a Recv which reports one. The Comm stays usable.
type Lost struct {
	Rank  int // AnyRank if no other rank is left
	Cause error
}

func (l *Lost) Error() string { return l.Cause.Error() }

var errAllLost = fault.Matching(fault.ErrPeerLost, fault.ErrPeerLost.Error()+": every other rank has gone")

// isLost looks whether a rank has gone, and if so first takes in all that it sent.
func (m *Mailbox) isLost(p *peer) bool {
	if p.lost != nil {
		return true
	}
	cause := m.Wire.Gone(p.rank)
	if cause == nil || p.rank == m.Rank {
		return false
	}
	for m.takeIn(p) {
	}
	m.lose(p, cause)
	return true
}

// lose drops the messages that a rank will never finish, and takes back what it will never credit.
func (m *Mailbox) lose(p *peer, cause error) {
	if p.lost != nil {
		return
	}
	p.lost = &Lost{p.rank, cause}
	for _, in := range p.partial {
		if in.owner == nil { // an owner may be copying from it, and drops it itself
			m.backlog.remove(p, in)
			m.drop(p, in)
		}
	}
	_ = m.credit(p, p.charged-p.credited)
	m.losses.count++
	m.losses.unreported = append(m.losses.unreported, loss{p, m.serial, fault.IsLeft(cause)})
	m.signalAll()
}

// findLosses is isLost for every rank.
func (m *Mailbox) findLosses() {
	alerts := m.Wire.Alerts()
	if alerts == m.losses.scanned {
		return
	}
	m.losses.scanned = alerts
	before := len(m.losses.unreported)
	for rank, p := range m.peers {
		if p != nil || m.Wire.Gone(rank) != nil {
			m.isLost(m.peer(rank))
		}
	}
	for i := before; i < len(m.losses.unreported); i++ {
		m.losses.unreported[i].after = m.serial
	}
}

// report returns the loss that a Recv from AnyRank is to report in place of its next message, which may be nil.
// A loss comes after the messages that had come before it, and after all of the lost rank's own that match.
func (m *Mailbox) report(tag int, next *incoming, onlyFailures bool) error {
	l := &m.losses
	if onlyFailures {
		l.unreported = slices.DeleteFunc(l.unreported, func(l loss) bool { return l.inGoodOrder })
	}
	for i, lost := range l.unreported {
		if (next == nil || next.serial > lost.after) && m.backlog.from(lost.peer, tag) == nil {
			l.unreported = slices.Delete(l.unreported, i, i+1)
			return lost.lost
		}
	}
	if next == nil && l.count > 0 && l.count == m.Size-1 {
		return &Lost{AnyRank, errAllLost}
	}
	return nil
}
