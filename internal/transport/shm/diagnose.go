package shm

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// status is the part of a member that says why its rank does not answer.
type status struct {
	faultLength uint64 // by the owner, before it sets header.failed or left
	fault       [fault.MaxBytes]byte

	here      report       // by the owner: its wait in this group
	elsewhere report       // by the owner, in the world's first group: its waits in the others
	asked     atomic.Int64 // by any rank, in the first member: when it last wanted those reports
	_         [104]byte
}

// watchdog is what a waiter keeps to tell a stalled wait from a slow one, and to say whose fault it is.
type watchdog struct {
	kin       *kin // nil before the first Split
	descends  bool // the group is not the world's first
	worldSize int

	limit     time.Duration // the running call's timeout
	quiet     wait.Stopwatch
	lastBeats uint64
	answered  int64 // the last question seen
}

// Bind is engine.Transport's.
func (e *endpoint) Bind(c *engine.Comm, parent engine.Transport) {
	w := &e.wait
	w.comm, w.worldSize, w.limit = c, e.size, e.timeout
	c.ShowProgressIn(&e.me.moved)
	if p, ok := parent.(*endpoint); ok {
		if p.wait.kin == nil {
			p.wait.kin = &kin{root: &p.group, waits: map[*waiter]testimony{}}
		}
		w.kin, w.descends, w.worldSize = p.wait.kin, true, p.wait.worldSize
		w.kin.moveOn()
	}
}

// beginWatch precedes the first diagnose of a wait, and endWatch follows the last.
func (w *waiter) beginWatch() {
	w.limit, w.quiet, w.answered = w.comm.CallTimeout(w.timeout), wait.Stopwatch{}, 0
	w.testify(testimony{at: notAnswered})
}

func (w *waiter) endWatch() {
	w.testify(testimony{at: notWaiting})
	if o := w.comm.Overseer(); o != nil {
		o.Waiting(nil)
	}
}

// patience is the longest that a sleep may last without making the timeout late.
func (w *waiter) patience() time.Duration { return wait.Patience(w.limit) }

// awaited is whom a wait depends on.
type awaited interface {
	// hopeless says why they will never answer, if so, given the ranks of the world that are dead.
	hopeless(dead uint64) error
	// late lists those that hold the wait up.
	late() []int
	// beats grows while they work on this call.
	beats() uint64
}

// diagnose returns the reason, if there is one, why the wait will never end or must end now.
func (w *waiter) diagnose(ctx context.Context, on awaited) error {
	err := w.reasonToStop(ctx, on)
	switch {
	case err == nil:
		w.answer(on)
		return nil
	case !fault.Lingers(err):
		w.testify(testimony{at: notWaiting})
		return err
	}
	w.testify(testimony{-wallClock() - int64(fault.Linger), fault.Renumbered(on.late(), w.worldRanks)})
	if o := w.comm.Overseer(); o != nil {
		err = o.Blame(err, &w.quiet)
	} else {
		err = w.inquiry().Blame(err)
	}
	if err == nil {
		w.answered = 0
		w.testify(testimony{at: notAnswered})
	}
	return err
}

func (w *waiter) reasonToStop(ctx context.Context, on awaited) error {
	// Most sleeps end at the first wake, and need not pay a system call to ask who has died.
	var dead uint64
	if w.nextSleep > firstSleep || w.limit < 16*firstSleep {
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
	if beats := on.beats(); beats != w.lastBeats {
		w.lastBeats, w.quiet = beats, wait.Stopwatch{}
	}
	quiet := w.quiet.Look(w.limit)
	if o := w.comm.Overseer(); o != nil && quiet >= fault.LongWait {
		o.Waiting(on.late())
	}
	if quiet >= w.limit {
		return fault.TimedOut(w.limit, on.late())
	}
	return nil
}
