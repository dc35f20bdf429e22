package wait

import (
	"context"
	"sync/atomic"
	"time"
)

// Bell wakes a sleeping goroutine. A ring while nobody sleeps ends the next sleep.
type Bell chan struct{}

// NewBell returns a Bell that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Alarm rings a Bell when some time has passed, or a context has ended. It is left set between sleeps,
// since a timer or a select would each cost more than the rest of a short sleep. The zero value is ready.
type Alarm struct {
	timer   *time.Timer
	running atomic.Bool
	within  time.Duration // what the timer was last given

	done   <-chan struct{} // of the last sleep's context
	sleeps int             // in a row with that context
	unhook func() bool     // nil unless that context rings the bell
}

// hookAfter spares a context that serves only a few calls the allocations of a hook.
const hookAfter = 64

// Sleep returns when the bell rings or the context ends, and within the given time.
// The bell is always the same.
func (a *Alarm) Sleep(ctx context.Context, bell Bell, within time.Duration) {
	if !a.running.Load() || within < a.within {
		a.start(bell, within)
	}
	if done := ctx.Done(); done != a.done {
		a.forgetContext()
		a.done = done
	}
	if a.sleeps == hookAfter && a.unhook == nil {
		a.unhook = context.AfterFunc(ctx, bell.Ring)
	}
	if a.done == nil || a.unhook != nil {
		if ctx.Err() == nil { // or an earlier sleep may have taken the hook's one ring
			<-bell
		}
		return
	}
	a.sleeps++
	select {
	case <-bell:
	case <-a.done:
	}
}

func (a *Alarm) start(bell Bell, within time.Duration) {
	a.running.Store(true)
	a.within = within
	if a.timer != nil {
		a.timer.Reset(within)
		return
	}
	a.timer = time.AfterFunc(within, func() {
		a.running.Store(false)
		bell.Ring()
	})
}

func (a *Alarm) forgetContext() {
	if a.unhook != nil {
		a.unhook()
	}
	a.sleeps, a.unhook = 0, nil
}

// Stop follows the last sleep.
func (a *Alarm) Stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
	a.forgetContext()
}
