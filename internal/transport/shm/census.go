package shm

import (
	"runtime/metrics"
	"sync"
	"time"
)

// A goroutine that yields goes behind every other that wants to run, each of which may keep its P for 10 ms, while
// one that is woken runs next on its waker's P. So a rank yields only if the process's other goroutines would
// leave it a P, and asks Go's scheduler how many they are.

// How long an answer is trusted. To yield in a crowd costs milliseconds, and to sleep without one microseconds.
const (
	roomLasts   = 100 * time.Microsecond
	crowdLasts  = 2 * time.Millisecond
	restPerPair = 250 * time.Nanosecond
)

// census is what a waiter last learnt of the process's goroutines.
type census struct {
	until   time.Duration
	queued  bool // some wait for a P
	crowded bool // those that the wait does not depend on could fill every P
}

var scheduler = struct {
	sync.Mutex
	samples [3]metrics.Sample
}{samples: [...]metrics.Sample{
	{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/gomaxprocs:threads"},
}}

// refresh takes a census if the last is too old.
func (c *census) refresh(at time.Duration, w *waiter, on awaited) {
	if at < c.until || !scheduler.TryLock() {
		return
	}
	s := &scheduler.samples
	metrics.Read(s[:])
	running, runnable, procs := int(s[0].Value.Uint64()), int(s[1].Value.Uint64()), int(s[2].Value.Uint64())
	scheduler.Unlock()
	// Each rank of a large group looks at all the others, so each does that less often.
	rest := time.Duration(w.size*w.size) * restPerPair
	c.queued, c.until = runnable > 0, at+roomLasts+rest
	c.crowded = c.queued && running+runnable-w.awake(on) >= max(procs, 2)
	if c.crowded {
		c.until = at + crowdLasts + rest
	}
}
