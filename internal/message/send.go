package message

import (
	"cmp"
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
)

// firstChunk is short, so that the receiver starts early. Later ones grow, since each costs it a cache miss or two.
const firstChunk = 16 << 10

// lineBytes is what the start of each chunk is a multiple of.
const lineBytes = 64

// quickCopy is the longest payload that leaves time for a Send's checks between [Wire.Prepare] and Put.
const quickCopy = 1 << 10

// Prepare is the first step of a Send, whose arguments have yet to be checked.
func (m *Mailbox) Prepare(c *Call) {
	if uint(c.Rank) < uint(m.Size) && c.Len*c.Size <= quickCopy {
		m.Wire.Prepare(c.Rank)
	}
}

// Send returns once the buffer may be reused. After any error but a *Lost, the receiver may have a part
// of the message and be waiting for the rest, so the caller must break the Comm.
func (m *Mailbox) Send(ctx context.Context, c *Call) error {
	if done, err := m.sendAtOnce(c); done {
		return err
	}
	return m.run(ctx, c, true)
}

// sendAtOnce sends a message that fits in one frame and in the budget. It also ends a call that is sure to fail.
func (m *Mailbox) sendAtOnce(c *Call) (done bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.oneWay = false
	p, bytes := m.peer(c.Rank), c.Len*c.Size
	if err = m.refusal(p); err == nil {
		if bytes > min(firstChunk, m.settings.Chunk) || !m.fits(bytes+Overhead) {
			return false, nil
		}
		var index uint32
		if index, err = m.typeIndex(p, c.Layout); err == nil {
			f := &m.out
			f.Kind, f.Flags, f.Bytes, f.Tag, f.Type, f.Count = First, last, uint32(bytes), int32(c.Tag), index, int64(c.Len)
			m.charge(p, bytes+Overhead)
			err = m.putOut(p, c.Ptr)
		}
	}
	m.meter.count(bytes, err)
	return true, err
}

// refusal says why nothing can be sent to a rank, or is nil.
func (m *Mailbox) refusal(p *peer) error {
	if err := m.stopped.Err(); err != nil || !m.isLost(p) {
		return err
	}
	return cmp.Or(m.Wire.CheckRoute(p.rank), p.lost)
}

// putOut sends m.out with its payload.
func (m *Mailbox) putOut(p *peer, payload unsafe.Pointer) (err error) {
	f, b := &m.out, Buffer{}
	if f.Buffered() {
		if b, err = m.Wire.Buffer(p.rank, int(f.Bytes)); err != nil {
			return err
		}
	}
	if f.Bytes > quickCopy {
		m.Wire.Prepare(p.rank)
	}
	kernel.Copy(f.Payload(b), payload, int(f.Bytes))
	return m.Wire.Put(p.rank, f, b)
}

// outgoing is the state of a Send.
type outgoing struct {
	id    uint64
	begun bool  // its First frame has gone
	paid  bool  // all of it has been counted against the budget
	limit int64 // the bytes that its receiver has granted
	ahead int64 // what had been charged for its receiver when it was announced
}

func (r *request) send(ctx context.Context) error {
	m, p, bytes := r.mailbox, r.mailbox.peer(r.Rank), r.Len*r.Size
	m.lastID++
	r.id = m.lastID
	for {
		r.signalled = false
		if !r.maySend(p, bytes) {
			m.takeInAll()
			m.findLosses()
		}
		err := m.refusal(p)
		switch {
		case err != nil:
		case r.maySend(p, bytes):
			r.progressed()
			if !r.paid && ctx.Err() != nil {
				return fault.Interrupted(ctx, nil)
			}
			if err = r.sendChunk(p, bytes); err == nil && r.moved == bytes {
				return nil
			}
		case !r.begun:
			r.ahead = p.charged
			err = r.putFrame(p, Frame{Flags: announced}, Buffer{})
		default:
			err = r.pause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// maySend reports whether the next chunk may go. Without a grant for it, that takes room for all the rest in the budget.
func (r *request) maySend(p *peer, bytes int) bool {
	if rest := bytes - r.moved + Overhead; !r.paid && r.limit <= int64(r.moved) && p.lost == nil && r.mailbox.fits(rest) {
		r.mailbox.charge(p, rest)
		r.paid = true
	}
	return r.paid || r.limit > int64(r.moved)
}

// sendChunk copies without the lock, so that a long message holds up no other.
func (r *request) sendChunk(p *peer, bytes int) (err error) {
	m := r.mailbox
	end := bytes - r.moved
	start := (max(end-min(max(2*r.moved, firstChunk), m.settings.Chunk), 0) + lineBytes - 1) &^ (lineBytes - 1)
	n := end - start
	f, b, cost := Frame{Bytes: uint32(n)}, Buffer{}, n
	if start == 0 {
		f.Flags, cost = last, n+Overhead
	}
	if f.Buffered() {
		if b, err = m.Wire.Buffer(p.rank, n); err != nil {
			return err
		}
	}
	r.unlock()
	kernel.Copy(f.Payload(b), unsafe.Add(r.Ptr, start), n)
	r.lock()
	if err = m.refusal(p); err != nil {
		if b.Ptr != nil {
			m.Wire.Release(p.rank, b)
		}
		return err
	}
	if !r.paid {
		m.charge(p, cost)
	}
	r.moved += n
	return r.putFrame(p, f, b)
}

// putFrame sends the message's next frame, given its flags and payload.
func (r *request) putFrame(p *peer, f Frame, b Buffer) (err error) {
	f.Kind, f.ID = More, r.id
	if !r.begun {
		f.Kind, f.Tag, f.Count, r.begun = First, int32(r.Tag), int64(r.Len), true
		if f.Type, err = r.mailbox.typeIndex(p, r.Layout); err != nil {
			return err
		}
	}
	r.mailbox.out = f
	return r.mailbox.Wire.Put(p.rank, &r.mailbox.out, b)
}

// grant takes in a Grant frame. Its Send may have found room in the budget meanwhile, and returned.
func (m *Mailbox) grant(p *peer, f *Frame) {
	for r := m.first; r != nil; r = r.next {
		if r.sending && r.id == f.ID && r.Rank == p.rank {
			r.limit = f.Count
			m.signal(r)
			return
		}
	}
}
