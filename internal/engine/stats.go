package engine

import (
	"context"
	"runtime/trace"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/wait"
)

// Stats is what a rank has done on one Comm.
type Stats struct {
	Calls   uint64
	Bytes   uint64
	Waiting time.Duration
}

// meter keeps a Comm's Stats. Only the running call writes it, which takes no locked instruction.
type meter struct {
	calls, bytes atomic.Uint64
	waited       atomic.Uint64 // see BeginWait
	region       *trace.Region
	outer        *Comm // whose waits these are, if not this Comm's own
}

// sequence numbers the running call, from 1.
func (m *meter) sequence() uint64 { return m.calls.Load() + 1 }

// Stats may be called from any goroutine, and counts a wait that is going on.
func (c *Comm) Stats() Stats {
	if c == nil {
		return Stats{}
	}
	m := &c.meter
	waited := int64(m.waited.Load())
	s := Stats{m.calls.Load(), m.bytes.Load(), time.Duration(waited >> 1)}
	if waited&1 != 0 {
		s.Waiting += wait.Clock()
	}
	if mailbox := c.messages.mailbox.Load(); mailbox != nil {
		calls, bytes, waiting := mailbox.Stats()
		s.Calls, s.Bytes, s.Waiting = s.Calls+calls, s.Bytes+bytes, s.Waiting+waiting
	}
	return s
}

// CountWaitsIn adds this Comm's waits to the Stats of another, inside whose calls its own are made, or with nil to its own.
func (c *Comm) CountWaitsIn(outer *Comm) { c.meter.outer = outer }

// BeginWait starts to count a wait that has outlasted its spinning, at a time by [wait.Clock].
// EndWait follows, or else the call fails. Either may be repeated.
//
// So that Stats needs only one load, meter.waited holds the nanoseconds above a bit that is set during a wait.
// The time of the wait's start is subtracted here, and that of its end, or the present, added later.
func (c *Comm) BeginWait(ctx context.Context, at time.Duration) {
	m := &c.meter
	if m.outer != nil {
		m.outer.BeginWait(ctx, at)
	} else if waited := m.waited.Load(); waited&1 == 0 {
		StoreRelease(&m.waited, waited-2*uint64(at)+1)
		if trace.IsEnabled() {
			m.region = trace.StartRegion(ctx, "weft: waiting in "+c.running.String())
		}
	}
}

// EndWait ends what BeginWait began.
func (c *Comm) EndWait(at time.Duration) {
	m := &c.meter
	if m.outer != nil {
		m.outer.EndWait(at)
	} else if waited := m.waited.Load(); waited&1 != 0 {
		StoreRelease(&m.waited, waited+2*uint64(at)-1)
		if m.region != nil {
			m.region.End()
			m.region = nil
		}
	}
}
