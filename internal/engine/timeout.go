package engine

import (
	"cmp"
	"time"

	"github.com/weftfabric/weft/internal/wait"
)

// SetTimeout takes a user's timeout for later calls.
func (c *Comm) SetTimeout(timeout time.Duration) {
	if c != nil {
		c.timeout.Store(int64(wait.Timeout(timeout)))
	}
}

// timeoutNow is the timeout of a call that begins now. It is initial until SetTimeout has been called.
func (c *Comm) timeoutNow(initial time.Duration) time.Duration {
	return cmp.Or(time.Duration(c.timeout.Load()), initial)
}

// CallTimeout is the timeout of the running call, on whose goroutine a transport asks for it.
// The first answer holds for the rest of the call.
func (c *Comm) CallTimeout(initial time.Duration) time.Duration {
	if c.timedCall != c.meter.sequence() {
		c.timedCall, c.callTimeout = c.meter.sequence(), c.timeoutNow(initial)
	}
	return c.callTimeout
}
