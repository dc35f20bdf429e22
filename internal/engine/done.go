package engine

import (
	"sync"
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

// lookEvery is how often a Comm with a Done channel looks at its peers. No goroutine runs in between.
const lookEvery = 100 * time.Millisecond

// lookout is the state of Done.
type lookout struct {
	mu    sync.Mutex // keeps Close from overtaking a look
	done  chan struct{}
	timer *time.Timer
	over  bool

	cause  error         // what a look found; guarded by mu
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
	l := &c.lookout
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.done == nil {
		l.done = make(chan struct{})
		l.timer = time.AfterFunc(lookEvery, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			c.look()
		})
		c.look()
	}
	return l.done
}

// look is called with the lookout's lock held.
func (c *Comm) look() {
	l := &c.lookout
	if l.over {
		return
	}
	if l.cause = c.Ended(); l.cause == nil {
		l.timer.Reset(lookEvery)
		return
	}
	err := c.report("weft: ", l.cause, "", 0)
	c.noteBlame(err)
	l.result.Set(err)
	l.finish()
}

func (l *lookout) finish() {
	if l.over {
		return
	}
	l.over = true
	if l.done == nil {
		l.done = alreadyDone
		return
	}
	l.timer.Stop()
	close(l.done)
}

// end closes Done, and returns what a look had found before, if anything.
func (l *lookout) end() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finish()
	return l.cause
}

// Ended is [Transport.Ended], for a transport that is built on this Comm.
func (c *Comm) Ended() error { return c.transport.Ended() }

// Leave is [Transport.Leave], for a transport that is built on this Comm. It takes effect at Close.
func (c *Comm) Leave(after error) {
	c.lookout.mu.Lock()
	defer c.lookout.mu.Unlock()
	c.lookout.cause = after
}
