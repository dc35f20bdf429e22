package message

import (
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

// The wildcards of a Recv.
const (
	AnyRank = -2
	AnyTag  = -1
)

// Envelope says who sent a message, and under which tag.
type Envelope struct{ From, Tag int }

// Call is the arguments of a Send or Recv, which have been checked. Len is the capacity of a Recv's buffer.
// A Recv that succeeds sets all but Layout to those of its message.
type Call struct {
	Layout    *elem.Layout
	Size      int // of an element
	Ptr       unsafe.Pointer
	Len       int
	Rank, Tag int
	Allocator plan.Allocator // for a message that is longer than the buffer; nil for Go's heap
	Async     Async          // nil for a call that blocks its user
}

// Async is a call that a thread makes for a user who has gone on. As torch.distributed expects,
// it has no timeout, since that user is not waiting yet, and with AnyRank it passes over ranks that left in good order.
type Async interface {
	// Posted says that the call has its place in the order of messages, and is about to wait. It is not called if there is no wait.
	Posted()
}

// Set is quicker than a literal, which is built elsewhere and then copied in wider words than it was written in.
func (c *Call) Set(layout *elem.Layout, size uintptr, ptr unsafe.Pointer, n, rank, tag int) {
	c.Layout, c.Size, c.Ptr, c.Len, c.Rank, c.Tag = layout, int(size), ptr, n, rank, tag
}

// Config is what a Mailbox is made from.
type Config struct {
	Rank, Size int
	Wire       Wire
	Member     *fault.Member
	Calls      func() uint64                             // changes with each collective or exchange of the rank's, in any group
	Aside      func() bool                               // reports whether the calling goroutine is another than the rank's own
	Timeout    func(initial time.Duration) time.Duration // for a call that begins now
	Drop       func()                                    // frees the Wire's frames and buffers, once the Mailbox has stopped and its last call has ended
}

// Mailbox is one rank's messages in one group. Any number of goroutines may use it.
type Mailbox struct {
	_ [128]byte // those of different ranks are neighbours on the heap
	Config
	settings Settings
	stopped  fault.Failure // set under mu

	mu      lock
	out, in Frame
	oneWay  bool    // the rank has received since it last sent
	serial  uint64  // of the last message that has come
	peers   []*peer // each is nil until needed
	budget
	backlog backlog
	losses  losses

	spareMessages spares[incoming]
	requests
	meter meter
	_     [128]byte
}

// peer is what a rank keeps about another, or about itself as one.
type peer struct {
	rank int
	lost error // once set, nothing more comes from it or goes to it

	defined           []*elem.Layout // the types that it has been told of
	charged, credited int64          // bytes of the budget, ever

	types   []*elementType       // those that it has defined
	partial map[uint64]*incoming // its messages whose last frame has yet to come
	queue   queue                // its messages in the backlog
	owed    int64                // bytes to credit it with
}

// New returns an empty Mailbox.
func New(c Config) *Mailbox {
	m := &Mailbox{Config: c, settings: c.Wire.Settings(), peers: make([]*peer, c.Size)}
	m.budget = newBudget(m.settings.Budget, c.Size)
	m.backlog.init()
	m.idle.L = &m.mu
	m.spins = m.settings.Policy.Spins
	return m
}

func (m *Mailbox) peer(rank int) *peer {
	if p := m.peers[rank]; p != nil {
		return p
	}
	return m.newPeer(rank)
}

func (m *Mailbox) newPeer(rank int) *peer {
	p := &peer{rank: rank}
	p.queue.key = Envelope{rank, AnyTag}
	m.peers[rank] = p
	return p
}

// Stop makes running and later calls return an error. The first is kept. No frame is put once Stop has returned.
func (m *Mailbox) Stop(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stop(err)
}

func (m *Mailbox) stop(err error) {
	if first := m.stopped.Set(err); first {
		m.signalAll()
		m.dropIfIdle()
	}
}

// dropIfIdle gives up the messages of a Mailbox that has stopped, so that a broken rank holds no memory of its senders'.
func (m *Mailbox) dropIfIdle() {
	if m.first != nil {
		return
	}
	m.peers, m.backlog, m.losses, m.spareMessages = make([]*peer, m.Size), backlog{}, losses{}, nil
	m.Drop()
	m.idle.Broadcast()
}

// Close follows Stop. It waits for the running calls.
func (m *Mailbox) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.first != nil {
		m.idle.Wait()
	}
	for _, r := range m.spareRequests {
		r.alarm.Stop()
	}
	m.spareRequests = nil
	m.Wire.Close()
}
