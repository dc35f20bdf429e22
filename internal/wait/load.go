package wait

import (
	"runtime/metrics"
	"sync"
	"time"
)

// A goroutine that yields goes behind every other that wants to run, each of which may keep its P for 10 ms, while
// one that is woken runs next on its waker's P. So a rank yields only if the process's other goroutines would
// leave it a P, and asks Go's scheduler how many they are.

// How long a sample is trusted. To yield in a crowd costs milliseconds, and to sleep without one microseconds.
const (
	roomLasts  = 100 * time.Microsecond
	crowdLasts = 2 * time.Millisecond
	// Each rank of a large group counts all the others, so each samples less often.
	extraPerPair = 250 * time.Nanosecond
)

// load is what a Waiter last learnt of the process's goroutines.
type load struct {
	until   time.Duration // when to sample again, by Clock
	queued  bool          // some wait for a P
	crowded bool          // those that the wait does not depend on could fill every P
}

// Sampler counts the goroutines that are running and that wait for a P, and the Ps. It may decline, with no Ps.
type Sampler func() (running, runnable, procs int)

var scheduler = struct {
	sync.Mutex
	samples [3]metrics.Sample
}{samples: [...]metrics.Sample{
	{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/gomaxprocs:threads"},
}}

func sampleScheduler() (running, runnable, procs int) {
	if !scheduler.TryLock() {
		return 0, 0, 0
	}
	defer scheduler.Unlock()
	s := &scheduler.samples
	metrics.Read(s[:])
	return int(s[0].Value.Uint64()), int(s[1].Value.Uint64()), int(s[2].Value.Uint64())
}

func (w *Waiter) sampleLoad(on Peers) {
	sample := w.config.Scheduler
	if sample == nil {
		sample = sampleScheduler
	}
	running, runnable, procs := sample()
	if procs == 0 {
		return
	}
	l, own := &w.load, 1
	if l.queued = runnable > 0; l.queued && w.config.Goroutines != nil {
		own = w.config.Goroutines.Awake(on)
	}
	l.crowded = l.queued && running+runnable-own >= max(procs, 2)
	lasts, size := roomLasts, len(w.config.Member.World)
	if l.crowded {
		lasts = crowdLasts
	}
	l.until = w.lastYield + lasts + time.Duration(size*size)*extraPerPair
}
