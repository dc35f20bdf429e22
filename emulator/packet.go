package emulator

import (
	"context"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/plan"
)

const (
	minPacketShift = 6
	maxPacketShift = 16
	maxPacketBytes = 1 << maxPacketShift

	// window is how many packets a rank of a collective may be ahead of a receiver, which bounds memory.
	window = 2
)

// packet is data in flight. It is a copy, so no rank ever touches another's slices.
type packet struct {
	data []byte
	next *packet
}

// packetPools has a pool for each power of two.
var packetPools [maxPacketShift + 1]sync.Pool

func packetShift(bytes int) int { return max(bits.Len(uint(bytes-1)), minPacketShift) }

// newPacket takes a size from 1 to maxPacketBytes.
func newPacket(bytes int) *packet {
	shift := packetShift(bytes)
	p, ok := packetPools[shift].Get().(*packet)
	if !ok {
		p = &packet{data: make([]byte, 1<<shift)}
	}
	p.data, p.next = p.data[:bytes], nil
	return p
}

func (p *packet) free() { packetPools[packetShift(cap(p.data))].Put(p) }

// inbox holds the packets that have reached a rank, in order for each sender.
type inbox struct {
	mu      sync.Mutex
	queues  map[int]queue // by sender; none is empty
	awaited int           // the sender whose next packet wakes the owner, or NoRank
}

type queue struct {
	first, last *packet
	length      int
}

// put adds a packet. It reports whether the owner waits for it, and whether the sender's window is now full.
func (in *inbox) put(from int, p *packet) (wake, full bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	q := in.queues[from]
	if q.first == nil {
		q.first = p
	} else {
		q.last.next = p
	}
	q.last = p
	q.length++
	if in.queues == nil {
		in.queues = map[int]queue{}
	}
	in.queues[from] = q
	return in.awaited == from, q.length > window
}

// take removes a sender's oldest packet, if there is one, and reports whether that opened its window.
func (in *inbox) take(from int) (p *packet, opened bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	q, ok := in.queues[from]
	if !ok {
		in.awaited = from
		return nil, false
	}
	in.awaited = plan.NoRank
	p, q.first = q.first, q.first.next
	q.length--
	if q.length == 0 {
		delete(in.queues, from)
	} else {
		in.queues[from] = q
	}
	return p, q.length == window
}

func (in *inbox) full(from int) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.queues[from].length > window
}

// peer is a rank of the same group, and the way to it.
type peer struct {
	rank  int
	route route
}

func (p peer) onChip() bool { return len(p.route) == 0 }

// deliver moves one packet's worth of data to a peer without waiting, and reports whether its window is now full.
func (m *member) deliver(to peer, data []byte) (full bool) {
	receiver := &m.members[to.rank]
	wake, full := receiver.inbox.put(m.rank, to.route.carry(data))
	if wake {
		receiver.Wake()
	}
	return full
}

// send delivers data, if there is any, and then waits for room to send more.
func (m *member) send(ctx context.Context, to peer, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	for full := m.deliver(to, data); full; full = m.members[to.rank].inbox.full(m.rank) {
		if err := m.pause(ctx); err != nil {
			return err
		}
	}
	m.waiter.Progressed()
	return nil
}

// receive waits for the next packet from a rank. The caller frees it.
func (m *member) receive(ctx context.Context, from int) (*packet, error) {
	for {
		p, opened := m.inbox.take(from)
		if opened {
			m.members[from].Wake()
		}
		if p != nil {
			m.waiter.Progressed()
			return p, nil
		}
		if err := m.pause(ctx); err != nil {
			return nil, err
		}
	}
}

// receiveInto is the other end of send.
func (m *member) receiveInto(ctx context.Context, from int, dst []byte) error {
	if len(dst) == 0 {
		return nil
	}
	p, err := m.receive(ctx, from)
	if err != nil {
		return err
	}
	copy(dst, p.data)
	p.free()
	return nil
}

// receiveReduced sets dst to op(own, received).
func (m *member) receiveReduced(ctx context.Context, from int, how reduction, dst, own []byte) error {
	if len(dst) == 0 {
		return nil
	}
	p, err := m.receive(ctx, from)
	if err != nil {
		return err
	}
	how.apply(dst, own, p.data)
	p.free()
	return nil
}

func bytesOf(b plan.Buffer, width int) []byte { return unsafe.Slice((*byte)(b.Ptr), b.Len*width) }

func pointerTo(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }
