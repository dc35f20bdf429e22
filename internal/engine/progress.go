package engine

import (
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/wait"
)

// A collective that is built from exchanges serves its ranks in turn, and some finish long before others. A rank that
// waits for its turn, or in its next call, sees none of that work. So those who do it keep a timestamp fresh,
// and a rank whose time is up looks at the timestamps of the ranks that it waits for: see [Inquiry].

// movesPerStamp spares most moves a look at the clock.
const movesPerStamp = 16

// Stamp is when a rank last moved data in a collective. It may be in shared memory, so it goes by the wall clock.
type Stamp struct{ at atomic.Int64 }

// Set makes it now.
func (s *Stamp) Set() { s.at.Store(time.Now().UnixNano()) }

// Idle is how long ago that was, or Never.
func (s *Stamp) Idle() time.Duration {
	at := s.at.Load()
	if now := time.Now().UnixNano(); at > 0 && at <= now { // the clock may have been set back
		return time.Duration(now - at)
	}
	return wait.Never
}

// progress is a Comm's part in that. Only the running call uses it.
type progress struct {
	stamp  *Stamp
	moves  int    // since it was set
	waited uint64 // the meter's, by then
}

// ShowProgressIn gives the Comm its Stamp. A transport does so in Bind.
func (c *Comm) ShowProgressIn(stamp *Stamp) { c.progress.stamp = stamp }

// Moved is for a transport whose running call has moved a chunk of data, or finished a step.
func (c *Comm) Moved() {
	p, waited := &c.progress, c.meter.waited.Load()
	p.moves++
	if p.moves < movesPerStamp && waited == p.waited {
		return
	}
	p.moves, p.waited = 0, waited
	c.ShowProgress()
}

// ShowProgress sets the Stamp if the running call is a collective. Any goroutine that works on the call may use it.
func (c *Comm) ShowProgress() {
	if c.overseer != nil {
		c.overseer.ShowProgress()
	} else if !c.running.Exchange() {
		c.progress.stamp.Set()
	}
}
