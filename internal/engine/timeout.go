package engine

import (
	"time"

	"github.com/weftfabric/weft/internal/wait"
)

// SetTimeout takes a user's timeout for later calls.
func (c *Comm) SetTimeout(timeout time.Duration) {
	if c != nil {
		c.timeout.Store(int64(wait.Timeout(timeout)))
	}
}

// CallTimeout is the timeout of the running call, on whose goroutine a transport asks for it.
// The first answer holds for the rest of the call. It is initial until SetTimeout has been called.
func (c *Comm) CallTimeout(initial time.Duration) time.Duration {
	if c.timedCall != c.meter.sequence() {
		c.timedCall, c.callTimeout = c.meter.sequence(), time.Duration(c.timeout.Load())
	}
	if c.callTimeout == 0 {
		return initial
	}
	return c.callTimeout
}
