package rendezvous

import "time"

// patience is a timeout that leaves out the time in which this process was stopped. The clock runs on
// meanwhile, so its user looks at least every step, and a longer gap between looks counts as two steps.
type patience struct {
	limit, spent time.Duration
	looked       time.Time
}

func newPatience(limit time.Duration) patience { return patience{limit: limit, looked: time.Now()} }

func (p *patience) step() time.Duration {
	return min(max(p.limit/16, time.Millisecond), 100*time.Millisecond)
}

func (p *patience) renew() { *p = newPatience(p.limit) }

func (p *patience) exhausted() bool {
	now := time.Now()
	p.spent += min(now.Sub(p.looked), 2*p.step())
	p.looked = now
	return p.spent >= p.limit
}
