package rendezvous

import "time"

// runningTimeout is a timeout that leaves out the time in which this process was stopped. The clock runs on
// meanwhile, so its user calls expired at least every step, and a longer gap between calls counts as two steps.
type runningTimeout struct {
	limit, spent time.Duration
	checked      time.Time
}

func newRunningTimeout(limit time.Duration) runningTimeout {
	return runningTimeout{limit: limit, checked: time.Now()}
}

func (t *runningTimeout) step() time.Duration {
	return min(max(t.limit/16, time.Millisecond), 100*time.Millisecond)
}

func (t *runningTimeout) renew() { *t = newRunningTimeout(t.limit) }

func (t *runningTimeout) expired() bool {
	now := time.Now()
	t.spent += min(now.Sub(t.checked), 2*t.step())
	t.checked = now
	return t.spent >= t.limit
}
