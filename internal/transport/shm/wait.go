package shm

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	spinPolls = 200 // a few microseconds: longer than a peer on another CPU is usually late

	// Yielding outlasts the skew of a large step, since waking a sleeper costs tens of microseconds.
	yieldTime            = time.Millisecond
	oversubscribedYields = 64

	// A yield that took this long ran something else. If that keeps ending waits it is the peer,
	// on this same CPU, where spinning only delays it. Every so often a wait spins anyway, to find out.
	switchedYield  = 1500 * time.Nanosecond
	spinAgainEvery = 64

	// A yield this slow gave a whole time slice to other work, which a sleeper would have preempted.
	slowYield           = 2 * time.Millisecond
	waitsAfterSlow      = 32
	firstSleep          = time.Millisecond
	longestProcessSleep = 25 * time.Millisecond // a futex hears neither the context nor a death
	longestSleep        = 200 * time.Millisecond
)

// joinedHere counts the process ranks in this process.
var joinedHere atomic.Int32

var started = time.Now()

func now() time.Duration { return time.Since(started) }

// waiter is the state of the current wait. A wait is a loop that tests its condition and calls
// pause, and calls progressed whenever the condition holds.
type waiter struct {
	*group
	polls, spins, mostSpins int
	handovers               uint
	switched                bool // the last yield ran something else

	yields, mostYields int
	skipYields         int
	since, lastYield   time.Duration
	nextSleep          time.Duration // zero until yielding is over
	announced          bool          // sleeping is set
	watched            bool
	watchdog
	verdict error // returned by the next pause, if the condition is still false by then
	timer   *time.Timer
}

func newWaiter(g *group) waiter {
	w := waiter{group: g, mostSpins: spinPolls, mostYields: 1 << 30}
	if g.machine.oversubscribed() {
		w.mostSpins, w.mostYields = 0, oversubscribedYields
	}
	w.spins = w.mostSpins
	if g.sameHeap {
		w.timer = time.NewTimer(time.Hour)
		w.timer.Stop()
	}
	return w
}

func (w *waiter) progressed() {
	if w.polls > w.spins {
		w.endSlowWait()
	}
	w.polls = 0
}

func (w *waiter) endSlowWait() {
	if w.announced {
		w.me.sleeping.Store(0)
	}
	if w.watched {
		w.watched = false
		w.endWatch()
	}
	w.spins = w.mostSpins
	w.handovers++
	if !w.switched || w.nextSleep != 0 {
		w.handovers = 0
	} else if w.handovers%spinAgainEvery > 2 {
		w.spins = 0
	}
	w.yields, w.nextSleep, w.announced, w.switched, w.verdict = 0, 0, false, false, nil
}

// spinFor is the spinning part of a wait for a word. If it fails, pause goes on from there.
func (w *waiter) spinFor(word *atomic.Uint64, want uint64) bool {
	for range w.spins {
		relax()
		if word.Load() == want {
			return true
		}
	}
	w.polls = w.spins
	return false
}

// pause lets a little time pass: it spins, then yields, then sleeps until woken.
func (w *waiter) pause(ctx context.Context, on awaited) error {
	if w.polls < w.spins {
		w.polls++
		relax()
		return nil
	}
	if w.polls == w.spins {
		w.polls++
		w.since = now()
		w.lastYield = w.since
		if w.skipYields > 0 {
			w.skipYields--
			w.nextSleep = firstSleep
		}
	}
	switch {
	case w.verdict != nil:
		return w.verdict
	case w.nextSleep == 0:
		w.yield()
	case !w.announced:
		w.me.sleeping.Store(1)
		w.announced = true
	default:
		// A peer may do its part and leave just before this look, so the caller tests once more.
		if !w.watched {
			w.watched = true
			w.beginWatch()
		}
		w.verdict = w.diagnose(ctx, on)
		if w.verdict == nil {
			w.sleep(ctx)
		}
	}
	return nil
}

func (w *waiter) yield() {
	w.yields++
	// A goroutine peer waits in Go's scheduler and a process in the kernel's. Yield mostly to that one, and now and then to the other.
	rarely := w.yields%16 == 0 || w.sameHeap && w.mostSpins > 0 && w.yields%2 == 0
	if w.sameHeap || rarely || joinedHere.Load() > 1 {
		runtime.Gosched()
	}
	if !w.sameHeap || rarely {
		yieldCPU()
	}
	t := now()
	if t-w.lastYield > slowYield {
		w.skipYields = waitsAfterSlow
	}
	w.switched, w.lastYield = t-w.lastYield > switchedYield, t
	if t-w.since > yieldTime || w.yields >= w.mostYields {
		w.nextSleep = firstSleep
	}
}

func (w *waiter) sleep(ctx context.Context) {
	if w.doorbells == nil {
		futexWait(&w.me.sleeping, min(w.nextSleep, longestProcessSleep))
	} else {
		w.timer.Reset(w.nextSleep)
		select {
		case <-w.doorbells[w.rank]:
		case <-ctx.Done():
		case <-w.timer.C:
		}
		w.timer.Stop()
	}
	w.nextSleep = min(2*w.nextSleep, longestSleep, w.patience())
	w.announced = w.me.sleeping.Load() != 0
}
