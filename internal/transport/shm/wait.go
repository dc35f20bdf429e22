package shm

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/wait"
)

const (
	spinPolls = 200 // a few microseconds: longer than a peer on another CPU is usually late

	// Yielding outlasts the skew of a large step, since waking a sleeper costs tens of microseconds.
	yieldTime = time.Millisecond
	// Where ranks share CPUs, or the clock stands still as under testing/synctest, yields are counted instead.
	countedYields = 64

	// Under a CPU quota a rank yields only while its waits are about as short as a wake-up.
	rationedYieldTime = 100 * time.Microsecond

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

func now() time.Duration { return wait.Clock() }

// waiter is the state of the current wait. A wait is a loop that tests its condition and calls
// pause, and calls progressed whenever the condition holds.
type waiter struct {
	*group
	polls, spins, mostSpins int
	handovers               uint
	switched                bool // the last yield ran something else

	yields           int
	skipYields       int
	yieldTime        time.Duration
	since, lastYield time.Duration
	census           census
	nextSleep        time.Duration // zero until yielding is over
	announced        bool          // sleeping is set
	watched          bool
	watchdog
	verdict error // returned by the next pause, if the condition is still false by then
	alarm   *alarm
}

func newWaiter(g *group) waiter {
	w := waiter{group: g, mostSpins: spinPolls, yieldTime: yieldTime}
	if g.machine.oversubscribed() {
		w.mostSpins = 0
	}
	if g.machine.rationed() {
		w.yieldTime = rationedYieldTime
	}
	if !g.sameHeap { // a goroutine peer may have yet to start
		w.spins = w.mostSpins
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
	end := w.lastYield
	if w.nextSleep != 0 {
		end = now()
	}
	w.comm.EndWait(end)
	if w.machine.rationed() {
		w.yieldTime = rationedYieldTime
		if end-w.since > 2*rationedYieldTime {
			w.yieldTime = 0
		}
	}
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
	}
	// While goroutines queue for a P, the peer is likely to be one of them.
	if w.handovers%spinAgainEvery > 2 || w.sameHeap && w.census.queued {
		w.spins = 0
	}
	w.yields, w.nextSleep, w.announced, w.switched, w.verdict = 0, 0, false, false, nil
}

func (w *waiter) close() {
	if w.alarm != nil {
		w.alarm.stop()
	}
}

// pause lets a little time pass: it spins, then yields, then sleeps until woken.
func (w *waiter) pause(ctx context.Context, on awaited) error {
	if w.verdict != nil {
		return w.verdict
	}
	if paused := w.pauseBriefly(ctx, on); paused {
		return nil
	}
	w.watch()
	// A peer may do its part and leave just before this look, so the caller tests once more.
	w.verdict = w.diagnose(ctx, on)
	if w.verdict == nil {
		w.sleep(ctx)
	}
	return nil
}

// pauseBriefly is pause until it is time to ask whether something is wrong. It cannot fail.
func (w *waiter) pauseBriefly(ctx context.Context, on awaited) (paused bool) {
	if w.polls < w.spins {
		w.polls++
		relax()
		return true
	}
	if w.polls == w.spins {
		w.polls++
		w.since = now()
		w.lastYield = w.since
		w.comm.BeginWait(ctx, w.since)
		if w.skipYields > 0 {
			w.skipYields--
			w.nextSleep = firstSleep
		}
	}
	if w.nextSleep == 0 {
		if yielded := w.yield(on); yielded {
			return true
		}
		w.nextSleep = firstSleep
	}
	switch {
	case !w.announced:
		w.me.sleeping.Store(1)
		w.announced = true
	case w.watched || !w.inCrowd() || w.header.failed.Load()|w.header.departures.Load() != 0 || ctx.Err() != nil:
		return false
	default: // goroutines in a crowd take turns by sleeping, so the first sleep says nothing
		w.watch()
		w.sleep(ctx)
	}
	return true
}

func (w *waiter) watch() {
	if !w.watched {
		w.watched = true
		w.beginWatch()
	}
}

func (w *waiter) inCrowd() bool {
	return w.sameHeap && w.census.crowded
}

// yield lets a peer have this CPU. A goroutine peer waits for it in Go's scheduler and a process in the kernel's.
func (w *waiter) yield(on awaited) (yielded bool) {
	w.yields++
	inProcess, rarely := w.sameHeap || joinedHere.Load() > 1, w.yields%16 == 0
	if inProcess || rarely {
		w.census.refresh(w.lastYield, w, on)
	}
	switch {
	case w.inCrowd():
		return false
	case inProcess || rarely && w.census.queued && !w.census.crowded:
		runtime.Gosched()
	}
	if !w.sameHeap || rarely || w.mostSpins > 0 && w.yields%2 == 0 {
		yieldCPU()
	}
	t := now()
	if t-w.lastYield > slowYield {
		w.skipYields = waitsAfterSlow
	}
	w.switched, w.lastYield = t-w.lastYield > switchedYield, t
	if t-w.since > w.yieldTime || w.yields >= countedYields && (w.machine.oversubscribed() || t == w.since) {
		w.nextSleep = firstSleep
	}
	return true
}

// awake counts the goroutines that want a P and are this wait's own business.
func (w *waiter) awake(on awaited) int {
	if !w.sameHeap {
		return 1
	}
	if _, whole := on.(*collective); !whole {
		return 2
	}
	n := 0
	for i := range w.members {
		n += 1 - int(w.members[i].sleeping.Load())
	}
	return n
}

func (w *waiter) sleep(ctx context.Context) {
	longest := min(longestSleep, w.patience())
	if w.doorbells == nil {
		futexWait(&w.me.sleeping, min(w.nextSleep, longestProcessSleep), w.nextSleep == firstSleep && w.machine.rationed() && joinedHere.Load() == 1)
	} else {
		if w.alarm == nil {
			w.alarm = newAlarm(w.doorbells[w.rank], longest)
		}
		w.alarm.sleep(ctx, longest)
	}
	w.nextSleep = min(2*w.nextSleep, longest)
	w.announced = w.me.sleeping.Load() != 0
}
