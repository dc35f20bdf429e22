package shm

import (
	"context"
	"sync/atomic"
	"time"
)

// alarm rings a goroutine rank's doorbell when some time has passed, or its context has ended. It is left set
// between sleeps: a timer or a select would each cost more than the rest of a short sleep.
type alarm struct {
	doorbell chan struct{}
	timer    *time.Timer
	running  atomic.Bool

	done   <-chan struct{} // of the last sleep's context
	sleeps int             // in a row with that context
	unhook func() bool     // nil unless that context rings the doorbell
}

// hookAfter spares a context that serves only a few calls the allocations of a hook.
const hookAfter = 64

func newAlarm(doorbell chan struct{}, within time.Duration) *alarm {
	a := &alarm{doorbell: doorbell}
	a.running.Store(true)
	a.timer = time.AfterFunc(within, func() {
		a.running.Store(false)
		a.ring()
	})
	return a
}

func (a *alarm) ring() { knock(a.doorbell) }

func knock(doorbell chan<- struct{}) {
	select {
	case doorbell <- struct{}{}:
	default:
	}
}

// sleep returns when the doorbell rings or the context ends, and within the time that the running timer was given.
// The context must have been seen to be live since the last sleep.
func (a *alarm) sleep(ctx context.Context, within time.Duration) {
	if !a.running.Load() {
		a.running.Store(true)
		a.timer.Reset(within)
	}
	if done := ctx.Done(); done != a.done {
		a.forgetContext()
		a.done = done
	}
	if a.sleeps == hookAfter && a.unhook == nil {
		a.unhook = context.AfterFunc(ctx, a.ring)
	}
	if a.done == nil || a.unhook != nil {
		<-a.doorbell
		return
	}
	a.sleeps++
	select {
	case <-a.doorbell:
	case <-a.done:
	}
}

func (a *alarm) forgetContext() {
	if a.unhook != nil {
		a.unhook()
	}
	a.sleeps, a.unhook = 0, nil
}

func (a *alarm) stop() {
	a.timer.Stop()
	a.forgetContext()
}
