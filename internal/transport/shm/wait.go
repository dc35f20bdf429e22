package shm

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/engine"
)

const (
	spinPolls = 200 // a few microseconds: longer than a peer on another CPU is usually late

	// Yielding outlasts the skew of a large step, since waking a sleeper costs tens of microseconds.
	yieldTime     = time.Millisecond
	crowdedYields = 64

	// A yield that took this long ran something else. If that keeps ending waits it is the peer,
	// on this same CPU, where spinning only delays it. Every so often a wait spins anyway, to find out.
	switchedYield  = 1500 * time.Nanosecond
	spinAgainEvery = 64

	// A yield this slow gave a whole time slice to other work, which a sleeper would have preempted.
	slowYield         = 2 * time.Millisecond
	waitsAfterSlow    = 32
	firstNap          = time.Millisecond
	longestProcessNap = 25 * time.Millisecond // a futex hears neither the context nor a death
	longestNap        = 200 * time.Millisecond
)

// joinedHere counts the process ranks in this process.
var joinedHere atomic.Int32

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// awaited is whom a wait depends on: up to two ranks, or everyone.
type awaited struct {
	to, from int
	working  bool // they are known to be in this call, so the group's pulse counts as progress
}

const everyone = -2

// waiter is the state of the current wait. A wait is a loop that tests its condition and calls
// pause, and calls progressed whenever the condition holds.
type waiter struct {
	polls, spins, mostSpins int
	handovers               uint
	switched                bool // the last yield ran something else

	yields, mostYields int
	skipYields         int
	since, lastYield   time.Duration
	nap                time.Duration // zero until yielding is over
	announced          bool          // sleeping is set
	pulse              uint64
	verdict            error // returned by the next pause, if the condition is still false by then
	timer              *time.Timer
}

func (w *waiter) init(in *world) {
	w.mostSpins, w.mostYields = spinPolls, 1<<30
	if in.machine.crowded() {
		w.mostSpins, w.mostYields = 0, crowdedYields
	}
	w.spins = w.mostSpins
	if in.sameHeap {
		w.timer = time.NewTimer(time.Hour)
		w.timer.Stop()
	}
}

func (g *group) progressed() {
	if g.wait.polls > g.wait.spins {
		g.endSlowWait()
	}
	g.wait.polls = 0
}

func (g *group) endSlowWait() {
	w := &g.wait
	if w.announced {
		g.me.sleeping.Store(0)
	}
	w.spins = w.mostSpins
	if !w.switched || w.nap != 0 {
		w.handovers = 0
	} else if w.handovers++; w.handovers%spinAgainEvery > 2 {
		w.spins = 0
	}
	w.yields, w.nap, w.announced, w.switched, w.verdict = 0, 0, false, false, nil
}

// pause lets a little time pass: it spins, then yields, then sleeps until woken.
func (g *group) pause(ctx context.Context, on awaited) error {
	w := &g.wait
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
			w.nap = firstNap
		}
	}
	switch {
	case w.verdict != nil:
		return w.verdict
	case w.nap == 0:
		g.yield()
	case !w.announced:
		g.me.sleeping.Store(1)
		w.announced = true
	default:
		// A peer may do its part and leave just before this look, so the caller tests once more.
		if w.verdict = g.diagnose(ctx, on); w.verdict == nil {
			g.sleep(ctx)
		}
	}
	return nil
}

func (g *group) yield() {
	w := &g.wait
	w.yields++
	// Mostly the scheduler that the peer is waiting in, and now and then the other one.
	rarely := w.yields%16 == 0 || g.sameHeap && w.mostSpins > 0 && w.yields%2 == 0
	if g.sameHeap || rarely || joinedHere.Load() > 1 {
		runtime.Gosched()
	}
	if !g.sameHeap || rarely {
		yieldCPU()
	}
	t := now()
	if t-w.lastYield > slowYield {
		w.skipYields = waitsAfterSlow
	}
	w.switched, w.lastYield = t-w.lastYield > switchedYield, t
	if t-w.since > yieldTime || w.yields >= w.mostYields {
		w.nap = firstNap
	}
}

func (g *group) sleep(ctx context.Context) {
	w := &g.wait
	if g.bells == nil {
		futexWait(&g.me.sleeping, min(w.nap, longestProcessNap))
	} else {
		w.timer.Reset(w.nap)
		select {
		case <-g.bells[g.rank]:
		case <-ctx.Done():
		case <-w.timer.C:
		}
		w.timer.Stop()
	}
	w.nap = min(2*w.nap, longestNap, max(g.patience/8, firstNap))
	w.announced = g.me.sleeping.Load() != 0
}

// wake follows every publication that the rank may be waiting for.
func (g *group) wake(rank int) {
	if g.members[rank].sleeping.Load() != 0 {
		g.ringBell(rank)
	}
}

func (g *group) ringBell(rank int) {
	sleeping := &g.members[rank].sleeping
	switch {
	case sleeping.Swap(0) == 0:
	case g.bells == nil:
		futexWake(sleeping)
	default:
		select {
		case g.bells[rank] <- struct{}{}:
		default:
		}
	}
}

func (g *group) wakeAll() {
	for rank := range g.members {
		g.wake(rank)
	}
}

// diagnose returns the reason, if there is one, why the wait will never end or must end now.
func (g *group) diagnose(ctx context.Context, on awaited) error {
	w := &g.wait
	// Most sleeps end at the first wake, and need not pay a system call to ask who has died.
	var dead uint64
	if w.nap > firstNap || g.patience < 16*firstNap {
		dead = g.host.dead()
	}
	hopeless := g.hopeless(on, dead)
	// A rank records its failure before it leaves, so this later look finds the better explanation.
	if g.header.failed.Load() != 0 || ctx.Err() != nil {
		return g.stopped(ctx, g.late(on))
	}
	if hopeless != nil {
		return hopeless
	}
	if on.working {
		if pulse := g.header.pulse.Load() + g.header.arrived.Load(); pulse != w.pulse {
			w.pulse, w.since = pulse, now()
		}
	}
	if now()-w.since >= g.patience {
		return engine.TimedOut(g.patience, g.late(on))
	}
	return nil
}

func (g *group) hopeless(on awaited, dead uint64) error {
	if on.to == everyone {
		if dead == 0 && g.header.departures.Load() == 0 {
			return nil
		}
		for rank := range g.members {
			if err := g.absent(rank, dead); err != nil {
				return err
			}
		}
		return nil
	}
	for _, rank := range [...]int{on.to, on.from} {
		if rank == engine.NoRank {
			continue
		}
		if err := g.absent(rank, dead); err != nil {
			return err
		}
		if err := g.diverged(rank); err != nil {
			return err
		}
	}
	return nil
}

// late lists the ranks that the wait is held up by.
func (g *group) late(on awaited) []int {
	var ranks []int
	for rank := range g.members {
		if rank == on.to || rank == on.from || on.to == everyone && g.members[rank].entry.meeting.Load() < g.meetings {
			ranks = append(ranks, rank)
		}
	}
	if ranks == nil && on.to == everyone {
		// All have arrived, so it is the last of them that has yet to release the rest.
		if last := int(g.header.lastArrival.Load()); last >= 0 && last < g.size {
			ranks = append(ranks, last)
		}
	}
	return ranks
}
