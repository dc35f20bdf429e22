package message

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
)

// incoming is a message of which some frames have come.
type incoming struct {
	Envelope
	element    *elementType
	count      int64
	id, serial uint64 // among its sender's messages, and among all that have come
	flags      Flags

	pieces  []piece // what no Recv has copied out is pieces[next:]
	next    int
	granted int64
	inline  [InlineBytes]byte

	owner *request // the Recv that has matched it, or nil if it is in the backlog
	links [2]link
}

// piece is a frame's payload.
type piece struct {
	Buffer
	bytes  int
	onWire bool // the buffer is the Wire's
	copied bool // a Recv has copied it out before, and credited it
}

func (in *incoming) complete() bool { return in.flags&last != 0 }

// takeInAll takes in every frame that has come, and passes on any alert.
func (m *Mailbox) takeInAll() {
	for _, rank := range m.Wire.Senders() {
		for p := m.peer(rank); m.takeIn(p); {
		}
	}
	if alerts := m.Wire.Alerts(); alerts != m.alerts {
		m.alerts = alerts
		m.signalAll()
	}
}

// takeIn takes in a rank's next frame, and reports whether there was one.
func (m *Mailbox) takeIn(p *peer) bool {
	if p.lost != nil || !m.Wire.Peek(p.rank, &m.in) {
		return false
	}
	b, err := m.Wire.Take(p.rank, &m.in)
	if err == nil {
		err = m.accept(p, &m.in, b)
	}
	if err != nil {
		m.lose(p, err)
	}
	return true
}

func (m *Mailbox) accept(p *peer, f *Frame, b Buffer) error {
	switch f.Kind {
	case First:
		return m.begin(p, f, b)
	case More:
		return m.extend(p, f, b)
	case Define:
		return m.define(p, f, b)
	case Credit:
		return m.credit(p, f.Count)
	case Grant:
		m.grant(p, f)
		return nil
	}
	return fault.ErrCorrupt
}

func (m *Mailbox) begin(p *peer, f *Frame, b Buffer) error {
	if uint(f.Type) >= uint(len(p.types)) || f.Tag < 0 || f.Count < 0 {
		return fault.ErrCorrupt
	}
	m.serial++
	in := m.spareMessages.take()
	in.Envelope, in.element, in.count, in.id, in.serial = Envelope{p.rank, int(f.Tag)}, p.types[f.Type], f.Count, f.ID, m.serial
	if in.add(f, b); !in.complete() {
		if p.partial == nil {
			p.partial = map[uint64]*incoming{}
		}
		p.partial[in.id] = in
	}
	m.offer(p, in)
	return nil
}

func (m *Mailbox) extend(p *peer, f *Frame, b Buffer) error {
	in := p.partial[f.ID]
	if in == nil {
		return fault.ErrCorrupt
	}
	if in.add(f, b); in.complete() {
		delete(p.partial, in.id)
	}
	if in.owner != nil {
		m.signal(in.owner)
	}
	return nil
}

// add appends a frame's payload. Only a message's last can be short enough to be inline.
func (in *incoming) add(f *Frame, b Buffer) {
	in.flags |= f.Flags
	if f.Bytes == 0 {
		return
	}
	if !f.Buffered() {
		in.inline, b = f.Inline, Buffer{Ptr: unsafe.Pointer(&in.inline)}
	}
	if len(in.pieces) == cap(in.pieces) && in.next > len(in.pieces)/2 {
		in.pieces, in.next = in.pieces[:copy(in.pieces, in.pieces[in.next:])], 0
	}
	in.pieces = append(in.pieces, piece{Buffer: b, bytes: int(f.Bytes), onWire: f.Buffered()})
}

// offer gives a message to the oldest Recv that waits for it, or else to the backlog.
func (m *Mailbox) offer(p *peer, in *incoming) {
	for r := m.first; r != nil; r = r.next {
		if r.posted && (r.Rank == in.From || r.Rank == AnyRank) && (r.Tag == in.Tag || r.Tag == AnyTag) {
			if m.signal(r); r.claim(in) {
				return
			}
		}
	}
	in.owner = nil
	m.backlog.add(p, in)
}

// drop ends a message that is in no queue.
func (m *Mailbox) drop(p *peer, in *incoming) {
	for _, piece := range in.pieces[in.next:] {
		if piece.onWire {
			m.Wire.Release(p.rank, piece.Buffer)
		}
	}
	if !in.complete() {
		delete(p.partial, in.id)
	}
	clear(in.pieces)
	*in = incoming{pieces: in.pieces[:0]}
	m.spareMessages.add(in)
}
