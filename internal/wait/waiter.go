// Package wait is how a rank waits for others, on every transport. A wait spins, then yields, then sleeps.
// Before each sleep it checks whether it must end, and if its time is up it finds the ranks at fault.
//
//	for !condition() {
//		if err := w.Pause(ctx, peers); err != nil {
//			return err
//		}
//	}
//	w.Progressed()
package wait

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

// Peers is the ranks that one wait depends on.
type Peers interface {
	// Hopeless says why they will never do their part, or is nil. A long wait is worth a system call to find out.
	Hopeless(long bool) error
	// Late lists those that hold the wait up.
	Late() []int
	// Beats changes while they work on this call, which restarts the timeout.
	Beats() uint64
}

// Transport is a transport's part in its rank's waits.
type Transport interface {
	// Stopped is [fault.Failure.Stopped] for a wait.
	Stopped(ctx context.Context, on Peers) error
	// Sleep returns within the given time, or sooner if something may have changed. slept is zero in a wait's first sleep.
	Sleep(ctx context.Context, slept, most time.Duration)
	// Wake ends a Sleep early, if the transport can. It comes from any goroutine.
	Wake()
}

// Comm is the Comm whose calls wait.
type Comm interface {
	BeginWait(ctx context.Context, at time.Duration)
	EndWait(at time.Duration)
	CallTimeout(initial time.Duration) time.Duration
}

// Config is what a Waiter is made from.
type Config struct {
	Comm      Comm
	Member    *fault.Member
	Transport Transport
	Timeout   time.Duration // until the Comm is given another
	Policy

	// Sleeping, if not nil, tells peers that the rank needs waking. The waiter sets it, and has its condition
	// tested again before it sleeps. A peer changes the condition, and then clears the word and wakes the rank.
	Sleeping *atomic.Uint32

	// Message is nil unless the waits are those of a Send or Recv.
	Message Message
}

// Message is a Send or Recv. It runs beside the rank's other calls, and goes on after other ranks have failed.
type Message interface {
	// Failed takes the place of [fault.Link]'s.
	Failed() error
	// IsPoll reports whether a wait that its context has ended after this long is routine, so that no rank need be found at fault.
	IsPoll(waited time.Duration) bool
	// Inquiring says that the wait is about to spend some time on that.
	Inquiring()
	// Doubt is called on the goroutine that waits.
	Doubt() fault.Doubt
}

// Interruptible is a context that has to be asked whether to end a wait, as for a signal in C or Python.
// Only [ForeignThreads] have one.
type Interruptible interface {
	// Interrupted is called on the goroutine that sleeps, once in AskEvery. It returns the error to end the wait with, or nil.
	Interrupted() error
}

// AskEvery is how often an Interruptible is asked.
const AskEvery = 40 * time.Millisecond

// Waiter runs waits in one group, one at a time. After an error it is not used again before GiveUp.
type Waiter struct {
	polls, spins int // a wait spins while polls is the smaller
	config       Config
	yielder
	askAt time.Duration // an Interruptible, by Clock

	// The current wait, from the end of its spinning.
	state
	entry fault.Wait
}

type state struct {
	since, lastYield time.Duration // by Clock
	yields, sleeps   int
	yieldingOver     bool
	announced        bool // Sleeping is set
	recorded         bool // the wait is in the wait-for graph

	timeout time.Duration
	quiet   Stopwatch // the time without progress
	beats   uint64
	verdict error // for the next Pause, if the condition is still false by then
}

// Init precedes every other method.
func (w *Waiter) Init(c Config) {
	*w = Waiter{config: c, entry: fault.Wait{Member: c.Member, Waker: c.Transport, Concurrent: c.Message != nil}}
	w.yieldFor = c.YieldFor
	if c.Quota {
		w.yieldFor = yieldUnderQuota
	}
	if c.Goroutines == nil { // a goroutine peer may have yet to start
		w.spins = c.Spins
	}
}

// Spins is how many times the next wait will poll before it yields. It is zero while spinning is pointless.
func (w *Waiter) Spins() int { return w.spins }

// Quiet is how long the current wait has slept without seeing progress.
func (w *Waiter) Quiet() time.Duration { return w.quiet.elapsed }

// Progressed ends a wait, or does nothing if there was none.
func (w *Waiter) Progressed() {
	if w.polls != 0 {
		w.end()
	}
}

// GiveUp takes the place of Progressed after an error that leaves the Comm usable.
func (w *Waiter) GiveUp() {
	w.entry.GiveUp()
	w.Progressed()
}

// SleepAtOnce makes the next wait neither spin nor yield. It comes between waits.
func (w *Waiter) SleepAtOnce() { w.spins, w.skipYields = 0, max(w.skipYields, 1) }

func (w *Waiter) end() {
	onlySpun := w.polls <= w.spins
	w.polls = 0
	if onlySpun {
		return
	}
	end := w.lastYield
	if w.yieldingOver {
		end = Clock()
	}
	w.config.Comm.EndWait(end)
	if w.announced {
		w.config.Sleeping.Store(0)
	}
	if w.recorded {
		w.entry.End()
	}
	w.adapt(end - w.since)
	w.state = state{}
}

// Pause lets a little time pass, or says why the wait must end. Peers that are certain to do their part
// unless they fail may be given as nil. Such a wait has no timeout, and is not in the wait-for graph.
func (w *Waiter) Pause(ctx context.Context, on Peers) error {
	if w.polls < w.spins {
		w.polls++
		Relax()
		return nil
	}
	w.endSpinning(ctx)
	switch {
	case w.verdict != nil:
		return w.verdict
	case !w.yieldingOver && w.yield(on):
	case !w.announced && w.config.Sleeping != nil:
		w.config.Sleeping.Store(1)
		w.announced = true
	case on == nil:
		if w.verdict = w.config.Transport.Stopped(ctx, nil); w.verdict == nil {
			w.sleep(ctx, 0, w.config.Timeout)
		}
	default:
		w.checkAndSleep(ctx, on)
	}
	return nil
}

func (w *Waiter) endSpinning(ctx context.Context) {
	if w.polls <= w.spins {
		w.polls, w.since = w.spins+1, Clock()
		w.lastYield, w.yieldingOver = w.since, w.skipsYielding()
		w.config.Comm.BeginWait(ctx, w.since)
	}
}

// Stop takes the place of Pause for a caller that has seen that the transport has stopped.
// It returns the error that a wait for these peers would end with, which names the ranks at fault.
func (w *Waiter) Stop(ctx context.Context, on Peers) error {
	w.endSpinning(ctx)
	w.record()
	return w.check(ctx, on)
}

// record enters the wait in the wait-for graph, and reports whether it was not there yet.
func (w *Waiter) record() (first bool) {
	if w.recorded {
		return false
	}
	w.recorded, w.timeout = true, w.config.Comm.CallTimeout(w.config.Timeout)
	w.entry.Begin()
	return true
}

func (w *Waiter) checkAndSleep(ctx context.Context, on Peers) {
	first := w.record()
	// Goroutines in a crowd take turns by sleeping, so their first sleep is no sign of trouble.
	if routine := first && w.inCrowd() && w.config.Goroutines.Intact() && ctx.Err() == nil; !routine {
		// A peer may do its part and leave just before this check, so the caller tests once more.
		if w.verdict = w.check(ctx, on); w.verdict != nil {
			return
		}
	}
	var slept time.Duration
	if !first {
		slept = max(w.quiet.last-w.lastYield, 1)
	}
	w.sleep(ctx, slept, w.timeout)
}

func (w *Waiter) sleep(ctx context.Context, slept, timeout time.Duration) {
	most := LongestSleep(timeout)
	if asked, ok := ctx.(Interruptible); ok && ForeignThreads {
		now := Clock()
		if now >= w.askAt {
			w.askAt, w.verdict = now+AskEvery, asked.Interrupted()
			return // which may have taken any time
		}
		most = min(most, w.askAt-now)
	}
	w.config.Transport.Sleep(ctx, slept, most)
	w.sleeps++
	w.announced = w.announced && w.config.Sleeping.Load() != 0
}
