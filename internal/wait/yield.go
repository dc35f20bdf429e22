package wait

import (
	"runtime"
	"sync/atomic"
	"time"
)

// SpinPolls takes a few microseconds: longer than a peer on another CPU is usually late.
const SpinPolls = 200

const (
	// Where ranks share CPUs, or the clock stands still as under testing/synctest, yields are counted and not timed.
	countedYields = 64

	// Under a CPU quota a rank yields only while its waits are about as short as a wake-up.
	yieldUnderQuota = 100 * time.Microsecond

	// A yield that took this long ran something else. If such yields keep ending waits, that is the peer,
	// on this same CPU, where spinning only delays it. Every so often a wait spins anyway, to find out.
	switchedYield  = 1500 * time.Nanosecond
	spinAgainEvery = 64

	// A yield this slow gave a whole time slice to other work, which a woken sleeper would have preempted.
	// So many waits then go without yielding.
	slowYield      = 2 * time.Millisecond
	waitsAfterSlow = 32
)

// Policy says how long a wait spins and yields. With the zero value it sleeps at once.
type Policy struct {
	Spins    int
	YieldFor time.Duration

	Oversubscribed bool // the ranks outnumber their CPUs
	Quota          bool // the time that a rank spends yielding is taken from ranks that have work
	Polled         bool // nothing wakes a sleeper, so yielding is always the quicker

	Goroutines Goroutines // nil unless the peers are goroutines of this process
	Scheduler  Sampler    // nil for Go's own
}

// Goroutines is a group whose ranks are goroutines.
type Goroutines interface {
	// Awake counts the goroutines of a wait, its own included, that are not asleep.
	Awake(on Peers) int
	// Intact reports whether no rank has failed or left.
	Intact() bool
}

// Joined counts the process ranks in this process. If there are several, one may be waiting for another's goroutine.
var Joined atomic.Int32

// ForeignThreads says that the ranks are threads of another language, which the kernel schedules. To yield
// to a goroutine would put such a thread to sleep. It is set before the first rank joins.
var ForeignThreads bool

// yielder is what a Waiter has learnt from its earlier waits.
type yielder struct {
	yieldFor   time.Duration
	skipYields int  // waits that are to sleep without yielding
	switched   bool // the last yield ran something else
	handovers  uint // waits in a row that such a yield has ended
	load       load
}

func (w *Waiter) skipsYielding() bool {
	if w.skipYields > 0 {
		w.skipYields--
		return true
	}
	return w.config.YieldFor == 0
}

func (w *Waiter) inCrowd() bool { return w.load.crowded && w.config.Goroutines != nil }

// yield lets a peer have this CPU, unless it is better to sleep. A goroutine peer waits
// for the CPU in Go's scheduler, and a process in the kernel's.
func (w *Waiter) yield(on Peers) (yielded bool) {
	p := &w.config.Policy
	w.yields++
	goroutines, rarely := p.Goroutines != nil, w.yields%16 == 0
	inProcess := goroutines || Joined.Load() > 1 && !ForeignThreads
	if (inProcess || rarely) && !p.Polled && w.lastYield >= w.load.until {
		w.sampleLoad(on)
	}
	switch {
	case w.inCrowd():
		w.yieldingOver = true
		return false
	case inProcess || p.Polled || rarely && w.load.queued && !w.load.crowded:
		runtime.Gosched()
	}
	if !goroutines || rarely || p.Spins > 0 && w.yields%2 == 0 {
		yieldCPU()
	}
	now := Clock()
	if now-w.lastYield > slowYield && !p.Polled {
		w.skipYields = waitsAfterSlow
	}
	w.switched, w.lastYield = now-w.lastYield > switchedYield, now
	w.yieldingOver = now-w.since > w.yieldFor || w.yields >= countedYields && (p.Oversubscribed || now == w.since)
	return true
}

// adapt sets the next wait's spinning and yielding from a wait that outlasted its spinning.
func (w *Waiter) adapt(waited time.Duration) {
	p := &w.config.Policy
	if p.Quota {
		w.yieldFor = yieldUnderQuota
		if waited > 2*yieldUnderQuota {
			w.yieldFor = 0
		}
	}
	w.handovers++
	if !w.switched || w.yieldingOver || p.Polled {
		w.handovers = 0
	}
	w.spins, w.switched = p.Spins, false
	// While goroutines queue for a P, a goroutine peer is likely to be one of them.
	if w.handovers%spinAgainEvery > 2 || p.Goroutines != nil && w.load.queued {
		w.spins = 0
	}
}
