package message

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/internal/wait"
)

// Recv takes a message that has come even if the context has ended. After an error it has taken none.
// If the error is about a message or a lost rank, Rank and Tag say which.
func (m *Mailbox) Recv(ctx context.Context, c *Call) error {
	if c.Rank != AnyRank && m.recvAtOnce(ctx, c) {
		return nil
	}
	return m.run(ctx, c, false)
}

// streamLag is how long a receiver that has caught up with a one-way stream lets the sender get ahead, in pauses.
// Each poll takes away the cache line that the sender is about to write.
const streamLag = 32

// recvAtOnce polls briefly for a message of one frame, unless another call or message has a better claim.
// It leaves any other frame on the Wire.
func (m *Mailbox) recvAtOnce(ctx context.Context, c *Call) (done bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p, f := m.peer(c.Rank), &m.in
	if m.first != nil || m.stopped.Err() != nil || p.lost != nil || m.backlog.from(p, c.Tag) != nil {
		return false
	}
	for polls := 0; !m.Wire.Peek(p.rank, f); polls++ {
		if polls >= m.spins || m.mu.wanted.Load() != 0 || polls == 0 && ctx.Err() != nil {
			return false
		}
		for i := 0; polls == 0 && m.oneWay && i < streamLag; i++ {
			wait.Relax()
		}
		wait.Relax()
	}
	if f.Kind != First || f.Flags != last || f.Tag < 0 || int(f.Tag) != c.Tag && c.Tag != AnyTag || uint(f.Type) >= uint(len(p.types)) ||
		!p.types[f.Type].is(c.Layout) || uint64(f.Count) > uint64(c.Len) || int(f.Count)*c.Size != int(f.Bytes) {
		return false
	}
	b, err := m.Wire.Take(p.rank, f)
	if err != nil {
		m.lose(p, err)
		return false
	}
	kernel.Copy(c.Ptr, f.Payload(b), int(f.Bytes))
	if f.Buffered() {
		m.Wire.Release(p.rank, b)
	}
	c.Len, c.Tag, m.oneWay = int(f.Count), int(f.Tag), true
	m.meter.count(int(f.Bytes), nil)
	m.owe(p, int(f.Bytes)+Overhead)
	return true
}

// receipt is the state of a Recv.
type receipt struct {
	wrongType error     // for the message that it has matched but not taken, whose Envelope is then in the Call
	posted    bool      // it is to get the next message that matches
	message   *incoming // that it has matched
	into      unsafe.Pointer
	bytes     int  // of the message
	placed    bool // into and bytes are set
}

// claim takes a message that matches, unless it has another element type.
func (r *request) claim(in *incoming) (taken bool) {
	if in.element.is(r.Layout) {
		r.receipt, r.moved, in.owner = receipt{message: in}, 0, r
		return true
	}
	own := r.mailbox.Rank
	r.posted, r.Rank, r.Tag = false, in.From, in.Tag
	r.wrongType = fault.Disagree(in.From, own, fmt.Sprintf("%v: rank %d sent %d %v with tag %d, rank %d receives %v",
		fault.ErrMismatch, in.From, in.count, in.element, in.Tag, own, typeOf(r.Layout)))
	return false
}

// matched reports whether the Recv has met its message, of whatever type.
func (r *receipt) matched() bool { return r.message != nil || r.wrongType != nil }

func (r *request) recv(ctx context.Context, c *Call) error {
	m := r.mailbox
	if r.Rank != AnyRank {
		if err := m.Wire.CheckRoute(r.Rank); err != nil {
			return err
		}
	}
	for {
		r.signalled = false
		err := m.stopped.Err()
		if err == nil && !r.matched() {
			err = r.match()
		}
		if err == nil && r.wrongType != nil {
			c.Rank, c.Tag = r.Rank, r.Tag
			return r.wrongType
		}
		if in := r.message; err == nil && in != nil {
			var delivered bool
			if delivered, err = r.copyOut(); delivered || err != nil {
				c.Rank, c.Tag = in.From, in.Tag
			}
			if delivered {
				c.Ptr, c.Len = r.into, int(in.count)
				r.release()
				return nil
			}
			if err == nil && r.message == nil {
				continue
			}
		}
		if err != nil {
			return err
		}
		// A message that has come meanwhile is taken even so, since the next may have gone to another Recv.
		if err := r.pause(ctx); err != nil && (r.placed || !r.matched()) {
			return err
		}
	}
}

// match looks for a message. It fails if a lost rank is the answer.
func (r *request) match() error {
	m := r.mailbox
	var in *incoming
	var lost error
	if r.Rank == AnyRank {
		m.findLosses()
		for _, rank := range m.Wire.Senders() {
			r.takeInFrom(m.peer(rank))
		}
		if in = m.backlog.fromAny(r.Tag); !r.matched() {
			lost = m.report(r.Tag, in, r.Async != nil)
		}
	} else {
		p := m.peer(r.Rank)
		r.posted = m.backlog.from(p, r.Tag) == nil
		if r.takeInFrom(p); !r.matched() && m.isLost(p) && m.backlog.from(p, r.Tag) == nil {
			lost = p.lost
		}
		in = m.backlog.from(p, r.Tag)
	}
	switch {
	case r.matched():
	case lost != nil:
		return lost
	case in == nil:
		r.posted = true
	case r.claim(in):
		if r.Rank == AnyRank {
			m.backlog.endTurn(in, r.Tag)
		}
		m.backlog.remove(m.peers[in.From], in)
	}
	return nil
}

// takeInFrom takes in a rank's frames up to the first message that matches.
func (r *request) takeInFrom(p *peer) {
	for m := r.mailbox; !r.matched() && m.backlog.from(p, r.Tag) == nil && m.takeIn(p); {
	}
}

// copyOut copies what has come of the matched message. It lets go of one that will never be whole.
func (r *request) copyOut() (delivered bool, err error) {
	m, in := r.mailbox, r.message
	p := m.peers[in.From]
	if !r.placed {
		if err := r.place(); err != nil {
			return false, err
		}
	}
	for m.stopped.Err() == nil {
		if err := r.grantMore(p); err != nil {
			return false, err
		}
		switch {
		case in.next < len(in.pieces) && in.pieces[in.next].bytes <= r.bytes-r.moved:
			r.copyPiece(p)
		case in.next < len(in.pieces) || in.complete() && r.moved < r.bytes:
			m.lose(p, fault.ErrCorrupt)
			r.release()
			return false, nil
		case in.complete():
			m.owe(p, Overhead)
			return true, nil
		case m.takeIn(p):
		case p.lost != nil:
			r.release()
			return false, nil
		case !m.isLost(p):
			return false, nil
		}
	}
	return false, m.stopped.Err()
}

// place finds room for the message.
func (r *request) place() error {
	in := r.message
	r.progressed()
	high, bytes := bits.Mul64(uint64(in.count), uint64(r.Size))
	if high != 0 || bytes > math.MaxInt/2 || in.count > math.MaxInt {
		return fmt.Errorf("the message from rank %d has %d elements of %d bytes, which no slice here can hold", in.From, in.count, r.Size)
	}
	r.into, r.bytes = r.Ptr, int(bytes)
	if in.count > int64(r.Len) {
		r.unlock()
		var err error
		if r.Allocator != nil {
			r.into, err = r.Allocator.Allocate(r.bytes)
		} else {
			r.into, err = sysmem.Words(r.bytes)
		}
		r.lock()
		if err != nil {
			return fmt.Errorf("making room for the message from rank %d: %w", in.From, err)
		}
	}
	r.placed = true
	return nil
}

// grantMore keeps the sender of an announced message at least half a window ahead.
func (r *request) grantMore(p *peer) error {
	m, in := r.mailbox, r.message
	if in.flags != announced || in.granted > int64(r.bytes) || in.granted-int64(r.moved) > m.window/2 {
		return nil
	}
	err := m.control(p, Frame{Kind: Grant, ID: in.id, Count: int64(r.moved) + m.window})
	if err == nil {
		in.granted = int64(r.moved) + m.window
	}
	return err
}

// copyPiece copies without the lock, so that a long message holds up no other.
func (r *request) copyPiece(p *peer) {
	m, in := r.mailbox, r.message
	piece := in.pieces[in.next]
	r.progressed()
	r.unlock()
	if to := unsafe.Add(r.into, r.bytes-r.moved-piece.bytes); r.bytes > m.settings.Stream {
		kernel.CopyStream(to, piece.Ptr, piece.bytes)
	} else {
		kernel.Copy(to, piece.Ptr, piece.bytes)
	}
	r.lock()
	in.next++
	r.moved += piece.bytes
	if piece.onWire {
		m.Wire.Release(p.rank, piece.Buffer)
	}
	if !piece.copied {
		m.owe(p, piece.bytes)
	}
}

// release lets go of the matched message for good.
func (r *request) release() {
	r.mailbox.drop(r.mailbox.peers[r.message.From], r.message)
	r.receipt = receipt{}
}

// putBack leaves the matched message for another Recv.
func (r *request) putBack() {
	m, in := r.mailbox, r.message
	p := m.peers[in.From]
	var err error
	if r.moved > 0 && m.stopped.Err() == nil {
		if err = r.saveCopied(); err != nil {
			m.lose(p, err) // so that no later message takes this one's place
		}
	}
	if err != nil || m.stopped.Err() != nil || p.lost != nil && !in.complete() {
		r.release()
		return
	}
	r.receipt = receipt{}
	m.offer(p, in)
}

// saveCopied makes what has been copied out of the message its first piece again.
func (r *request) saveCopied() (err error) {
	in, copied := r.message, unsafe.Add(r.into, r.bytes-r.moved)
	saved := copied
	if r.into == r.Ptr || r.Allocator != nil {
		r.unlock()
		if saved, err = sysmem.Words(r.moved); err == nil {
			kernel.Copy(saved, copied, r.moved)
		}
		if r.lock(); err != nil {
			return fmt.Errorf("keeping a part of the message from rank %d: %w", in.From, err)
		}
	}
	in.pieces, in.next = slices.Replace(in.pieces, 0, in.next, piece{Buffer: Buffer{Ptr: saved}, bytes: r.moved, copied: true}), 0
	return nil
}
