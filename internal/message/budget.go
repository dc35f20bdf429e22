package message

import "github.com/weftfabric/weft/internal/fault"

// budget bounds what a rank has sent that has yet to be received.
type budget struct {
	used, limit int64
	batch       int64 // a receiver sends a Credit when it owes this much
	window      int64 // how far ahead of a Recv an announced message may be
}

// newBudget leaves room for what receivers have yet to credit, so that all of the stated budget can be used.
func newBudget(bytes, ranks int) budget {
	batch := int64(max(bytes/16/ranks, 1))
	return budget{limit: int64(bytes) + batch*int64(ranks), batch: batch, window: int64(bytes / 16)}
}

func (b *budget) fits(bytes int) bool { return b.used+int64(bytes) <= b.limit }

func (b *budget) charge(p *peer, bytes int) {
	b.used += int64(bytes)
	p.charged += int64(bytes)
}

func (m *Mailbox) credit(p *peer, bytes int64) error {
	if bytes < 0 || bytes > p.charged-p.credited {
		return fault.ErrCorrupt
	}
	m.used -= bytes
	p.credited += bytes
	for r := m.first; r != nil; r = r.next {
		if r.sending {
			m.signal(r)
		}
	}
	return nil
}

// owe counts bytes that have been received from a rank.
func (m *Mailbox) owe(p *peer, bytes int) {
	if p.owed += int64(bytes); p.owed >= m.batch {
		m.sendCredit(p)
	}
}

// sendCredit leaves the debt for the next time if the frame cannot be sent.
func (m *Mailbox) sendCredit(p *peer) {
	if m.control(p, Frame{Kind: Credit, Count: p.owed}) == nil {
		p.owed = 0
	}
}

// control sends a frame that has no payload, unless it is of no more use.
func (m *Mailbox) control(p *peer, f Frame) error {
	if m.stopped.Err() != nil || p.lost != nil {
		return nil
	}
	m.out = f
	return m.Wire.Put(p.rank, &m.out, Buffer{})
}
