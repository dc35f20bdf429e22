package engine

import (
	"sync"
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

// pollEvery is how often a Comm with a Done channel checks its peers. No goroutine runs in between.
const pollEvery = 100 * time.Millisecond

// monitor is the state of Done.
type monitor struct {
	mu    sync.Mutex // keeps Close from overtaking a poll
	done  chan struct{}
	timer *time.Timer
	over  bool

	cause  error         // what a poll found; guarded by mu
	result fault.Failure // the same, as Err reports it
}

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// Done returns a channel that is closed once the Comm is broken or closed, or a rank has gone. Err then says which.
func (c *Comm) Done() <-chan struct{} {
	if c == nil || c.transport == nil {
		return alreadyDone
	}
	m := &c.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.done == nil {
		m.done = make(chan struct{})
		m.timer = time.AfterFunc(pollEvery, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			c.pollPeers()
		})
		c.pollPeers()
	}
	return m.done
}

// pollPeers is called with the monitor's lock held.
func (c *Comm) pollPeers() {
	m := &c.monitor
	if m.over {
		return
	}
	if m.cause = c.Ended(); m.cause == nil {
		m.timer.Reset(pollEvery)
		return
	}
	err := c.report("weft: ", m.cause, "", 0)
	c.noteBlame(err)
	m.result.Set(err)
	m.finish()
}

func (m *monitor) finish() {
	if m.over {
		return
	}
	m.over = true
	if m.done == nil {
		m.done = alreadyDone
		return
	}
	m.timer.Stop()
	close(m.done)
}

// end closes Done, and returns what a poll had found before, if anything.
func (m *monitor) end() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finish()
	return m.cause
}

// Ended is [Transport.Ended], for a transport that is built on this Comm.
func (c *Comm) Ended() error { return c.transport.Ended() }

// Leave is [Transport.Leave], for a transport that is built on this Comm. It takes effect at Close.
func (c *Comm) Leave(after error) {
	c.monitor.mu.Lock()
	defer c.monitor.mu.Unlock()
	c.monitor.cause = after
}
