package shm

import (
	"math/bits"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/internal/wait"
)

// A channel carries frames from one rank to another, in a list of pages that the sender takes from its pool as it goes.
// Each frame has a cache line, whose first word publishes it and its buffer. The last line of a page links to the next.
// A sender opens a channel by pushing its first page on the receiver's port.opened.
//
// Every step that another rank can see is one atomic operation, so a rank that is killed leaves nothing half done.

// port is the part of a member that messages use.
type port struct {
	opened    atomic.Uint64 // pushed on by senders, emptied by the owner: the first pages of new channels
	listening atomic.Uint32 // as member.sleeping, for messages
	muted     atomic.Uint32 // by the owner: frames need not wake it
	dropped   atomic.Uint32 // by the owner: it will touch no buffer again
	_         [apartBytes - 20]byte

	poolPort
}

// slot is a frame's place in a page. Its fields are those of a message.Frame.
type slot struct {
	first atomic.Uint64
	rest  slotRest
}

type slotRest [message.FrameBytes/8 - 1]uint64

// pageEnd is the last line of a page. All of it is written before the frame, or the push, that leads a receiver to it.
type pageEnd struct {
	_          uint64
	next       bufferID // the page that follows
	nextOpened bufferID // in a channel's first page: the rest of port.opened
	sender     uint64   // likewise
}

// cursor is one end of a channel.
type cursor struct {
	slot *slot // nil until the channel is open
	left int   // slots in the page, from that one on
	page bufferID
}

// wire is a rank's [message.Wire].
type wire struct {
	_ [apartBytes]byte
	*group
	policy    wait.Policy
	pool      pool
	out, in   []cursor        // by rank
	nextSlots []atomic.Uint64 // the address of each slot in out
	senders   []int
	err       error // why a channel could not be opened
	alarm     wait.Alarm
	relay     relay // unused among goroutines

	dead     atomic.Uint64 // backend.dead, when last asked
	deadOld  atomic.Bool
	deadAges *time.Timer // nil among goroutines
	_        [apartBytes]byte
}

// deadLasts is how long a rank that never sleeps goes without asking who has died, which takes a system call.
const deadLasts = 100 * time.Millisecond

// NewWire is engine.Transport's.
func (e *endpoint) NewWire() message.Wire {
	w := &wire{group: &e.group, policy: e.policy(), out: make([]cursor, e.size), in: make([]cursor, e.size), nextSlots: make([]atomic.Uint64, e.size)}
	w.pool.init(&e.group)
	if !e.sameHeap {
		w.relay.init(&e.me.listening)
		w.deadAges = time.AfterFunc(0, func() { w.deadOld.Store(true) })
	} else if bell := &e.bells[e.size+e.rank]; *bell == nil {
		*bell = wait.NewBell()
	}
	return w
}

func (w *wire) Settings() message.Settings {
	return message.Settings{Chunk: w.tuning.Messages.Chunk, Stream: w.tuning.Stream, Budget: w.tuning.Messages.Budget, Timeout: w.timeout, Policy: w.policy}
}

func (*wire) CheckRoute(int) error { return nil }

// Prepare hides the wait for the slot's cache line, which the receiver is polling. A stale address does no harm.
func (w *wire) Prepare(to int) { prefetchForWriting(uintptr(w.nextSlots[to].Load())) }

func (w *wire) Buffer(_, bytes int) (message.Buffer, error) { return w.pool.take(classOf(bytes)) }
func (w *wire) Release(_ int, b message.Buffer)             { w.pool.release(b) }

// newPage returns an empty page for a channel.
func (w *wire) newPage(to int) (cursor, error) {
	b, err := w.pool.take(pageClass)
	if err != nil {
		return cursor{}, err
	}
	c := w.cursorAt(b.Ptr, bufferID(b.ID))
	for i, slots := 0, unsafe.Slice(c.slot, c.left); i < len(slots); i++ {
		engine.StoreRelease(&slots[i].first, 0)
	}
	w.pool.setHolders(c.page, heldBy(to).writtenBy(w.rank))
	return c, nil
}

func (w *wire) cursorAt(page unsafe.Pointer, id bufferID) cursor {
	return cursor{(*slot)(page), w.tuning.Messages.Page/lineBytes - 1, id}
}

func (c *cursor) pageEnd() *pageEnd {
	return (*pageEnd)(unsafe.Add(unsafe.Pointer(c.slot), c.left*lineBytes))
}

func (c *cursor) advance() {
	c.slot, c.left = (*slot)(unsafe.Add(unsafe.Pointer(c.slot), lineBytes)), c.left-1
}

func (w *wire) open(to int) error {
	c, err := w.newPage(to)
	if err != nil {
		return err
	}
	end, opened := c.pageEnd(), &w.members[to].opened
	for end.sender = uint64(w.rank); ; {
		if end.nextOpened = bufferID(opened.Load()); opened.CompareAndSwap(uint64(end.nextOpened), uint64(c.page)) {
			w.out[to] = c
			return nil
		}
	}
}

func (w *wire) Put(to int, f *message.Frame, b message.Buffer) error {
	if err := w.failure.Err(); err != nil {
		return err
	}
	c := &w.out[to]
	if c.slot == nil {
		if err := w.open(to); err != nil {
			return err
		}
	}
	s, page := c.slot, c.page
	if c.left > 1 {
		c.advance()
	} else {
		next, err := w.newPage(to)
		if err != nil {
			return err
		}
		c.pageEnd().next, *c = next.page, next
	}
	if f.Buffered() {
		*bufferOf(f) = bufferID(b.ID)
		w.pool.setHolders(bufferID(b.ID), heldBy(to))
	}
	s.rest = *restOf(f)
	s.first.Store(*(*uint64)(unsafe.Pointer(f)))
	if page != c.page {
		w.pool.leavePage(page, to)
	}
	engine.StoreRelease(&w.nextSlots[to], heapAddress(unsafe.Pointer(c.slot)))
	if c.left > 2 { // the receiver's prefetcher takes the lines ahead of those that it reads
		prefetchForWriting(uintptr(unsafe.Pointer(c.slot)) + 2*lineBytes)
	}
	if m := &w.members[to]; m.listening.Load() != 0 && m.muted.Load() == 0 {
		w.wakeListener(to)
	}
	return w.failure.Err()
}

func restOf(f *message.Frame) *slotRest { return (*slotRest)(unsafe.Add(unsafe.Pointer(f), 8)) }

// bufferOf is where a frame in a page names its buffer.
func bufferOf(f *message.Frame) *bufferID { return (*bufferID)(unsafe.Pointer(&f.Inline)) }

func (w *wire) Peek(from int, f *message.Frame) bool {
	c := &w.in[from]
	if c.slot == nil {
		if w.Senders(); c.slot == nil {
			return w.err != nil
		}
	}
	first := c.slot.first.Load()
	if first == 0 {
		return false
	}
	*(*uint64)(unsafe.Pointer(f)), *restOf(f) = first, c.slot.rest
	return true
}

func (w *wire) Take(from int, f *message.Frame) (b message.Buffer, err error) {
	c := &w.in[from]
	if c.slot == nil {
		return b, w.err
	}
	if f.Buffered() {
		if b, err = w.pool.find(*bufferOf(f), classOf(int(min(f.Bytes, 1<<30)))); err == nil {
			prefetchForWriting(uintptr(unsafe.Pointer(w.pool.holdersOf(bufferID(b.ID))))) // a reply in the same buffer need not wait for it
		}
	}
	if c.left > 1 || err != nil {
		c.advance()
		return b, err
	}
	next, err := w.pool.find(c.pageEnd().next, pageClass)
	if err != nil {
		return b, err
	}
	w.pool.release(message.Buffer{Ptr: unsafe.Add(unsafe.Pointer(c.slot), 2*lineBytes-w.tuning.Messages.Page), ID: uint64(c.page)})
	*c = w.cursorAt(next.Ptr, bufferID(next.ID))
	return b, nil
}

// Senders takes in the channels that have been opened. If one cannot be, Take fails for all that are not.
func (w *wire) Senders() []int {
	if w.me.opened.Load() == 0 {
		return w.senders
	}
	for id := bufferID(w.me.opened.Swap(0)); id != 0; {
		page, err := w.pool.find(id, pageClass)
		c, sender := w.cursorAt(page.Ptr, id), uint64(0)
		if err == nil {
			if sender = c.pageEnd().sender; sender >= uint64(w.size) || w.in[sender].slot != nil {
				err = fault.ErrCorrupt
			}
		}
		if err != nil {
			w.err, w.senders = err, firstRanks(w.size)
			break
		}
		w.in[sender], w.senders, id = c, append(w.senders, int(sender)), c.pageEnd().nextOpened
	}
	return w.senders
}

// deadRanks is backend.dead, a little while ago.
func (w *wire) deadRanks() uint64 {
	if w.deadOld.Load() {
		w.deadOld.Store(false)
		w.deadAges.Reset(deadLasts)
		w.dead.Or(w.backend.dead())
	}
	return w.dead.Load()
}

func (w *wire) Gone(rank int) error {
	dead := w.deadRanks()
	if dead|w.header.alerts.Load() == 0 {
		return nil
	}
	if m := &w.members[rank]; m.failed.Load() != 0 {
		return m.readFault()
	}
	return w.absent(rank, dead)
}

func (w *wire) Alerts() uint64 {
	return w.header.alerts.Load() + uint64(bits.OnesCount64(w.deadRanks()))
}

func (w *wire) Close() {
	w.alarm.Stop()
	if !w.sameHeap {
		w.relay.stop()
		w.deadAges.Stop()
	}
}
