package message

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// request is a Send or Recv that takes more than one step. Its goroutine holds the mailbox's lock, except to copy or to wait.
type request struct {
	mailbox    *Mailbox
	prev, next *request
	locked     bool

	requestState
	waiter wait.Waiter
	alarm  wait.Alarm
	bell   wait.Bell
	woken  atomic.Bool // by Wake, which takes no lock
}

// requestState is the part of a request that starts afresh each time.
type requestState struct {
	Call
	sending bool
	moved   int // bytes
	timeout time.Duration
	err     error
	outgoing
	receipt
	waitState
}

// requests is a mailbox's running ones, oldest first.
type requests struct {
	first, last   *request
	spareRequests spares[request]
	lastID        uint64
	idle          sync.Cond // none is left
	roles
}

// run runs a call as a request. None starts once the mailbox has stopped, since the Wire may then be closed.
func (m *Mailbox) run(ctx context.Context, c *Call, sending bool) error {
	m.mu.Lock()
	if err := m.stopped.Err(); err != nil {
		m.mu.Unlock()
		return err
	}
	r := m.start(c, sending)
	defer r.finish()
	if sending {
		r.err = r.send(ctx)
	} else {
		r.err = r.recv(ctx, c)
	}
	return r.err
}

func (m *Mailbox) start(c *Call, sending bool) *request {
	r := m.spareRequests.take()
	if r.mailbox == nil {
		r.mailbox, r.bell = m, wait.NewBell()
		r.waiter.Init(wait.Config{Comm: r, Member: m.Member, Transport: r, Timeout: m.settings.Timeout, Policy: m.settings.Policy, Message: r})
	}
	r.Call, r.sending, r.timeout, r.err, r.locked = *c, sending, m.Timeout(m.settings.Timeout), fault.ErrPanicked, true
	if r.prev = m.last; r.prev == nil {
		m.first = r
	} else {
		r.prev.next = r
	}
	m.last = r
	return r
}

// finish is deferred, so that a panic leaves nobody waiting.
func (r *request) finish() {
	m := r.mailbox
	if !r.locked {
		r.lock()
	}
	if r.posted = false; r.err == fault.ErrPanicked { //nolint:errorlint // as start left it
		m.stop(r.err)
	}
	r.endWaiting()
	if r.message != nil {
		r.putBack()
	}
	m.meter.count(r.moved, r.err)
	if r.prev == nil {
		m.first = r.next
	} else {
		r.prev.next = r.next
	}
	if r.next == nil {
		m.last = r.prev
	} else {
		r.next.prev = r.prev
	}
	r.prev, r.next, r.requestState = nil, nil, requestState{}
	m.spareRequests.add(r)
	if m.stopped.Err() != nil {
		m.dropIfIdle()
	}
	r.unlock()
}

func (r *request) lock() {
	r.mailbox.mu.Lock()
	r.locked = true
}

func (r *request) unlock() {
	r.locked = false
	r.mailbox.mu.Unlock()
}
