package shm

import (
	"context"
	"time"

	"github.com/weftfabric/weft/internal/engine"
)

// status is the part of a member that says why its rank does not answer.
type status struct {
	faultLength uint64 // by the owner, before it sets header.failed
	fault       [engine.FaultBytes]byte
}

// watchdog is what a waiter keeps to tell a stalled wait from a slow one.
type watchdog struct {
	quietSince time.Duration
	heartbeat  uint64
}

// beginWatch precedes the first diagnose of a wait, and endWatch follows the last.
func (w *waiter) beginWatch() { w.quietSince = w.since }
func (w *waiter) endWatch()   {}

// patience is the longest that a sleep may last without making the timeout late.
func (w *waiter) patience() time.Duration { return max(w.timeout/8, firstSleep) }

// awaited is whom a wait depends on.
type awaited interface {
	// hopeless says why they will never answer, if so, given the ranks of the world that are dead.
	hopeless(dead uint64) error
	// late lists those that hold the wait up.
	late() []int
	// working reports whether they are known to be in this call, so that the group's heartbeat counts as progress.
	working() bool
}

// diagnose returns the reason, if there is one, why the wait will never end or must end now.
func (w *waiter) diagnose(ctx context.Context, on awaited) error {
	// Most sleeps end at the first wake, and need not pay a system call to ask who has died.
	var dead uint64
	if w.nextSleep > firstSleep || w.timeout < 16*firstSleep {
		dead = w.backend.dead()
	}
	hopeless := on.hopeless(dead)
	// A rank records its failure before it leaves, so this later look finds the better explanation.
	if w.header.failed.Load() != 0 || ctx.Err() != nil {
		return w.stopped(ctx, on.late)
	}
	if hopeless != nil {
		return hopeless
	}
	if on.working() {
		if heartbeat := w.header.heartbeat.Load() + w.arrivals(); heartbeat != w.heartbeat {
			w.heartbeat, w.quietSince = heartbeat, now()
		}
	}
	if now()-w.quietSince >= w.timeout {
		return engine.TimedOut(w.timeout, on.late())
	}
	return nil
}
