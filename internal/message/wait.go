package message

import (
	"context"
	"runtime"
	"runtime/trace"
	"time"
)

// However many requests wait, at most one spins and yields, the poller, and one sleeps on the Wire, the listener.
// These two take in frames for all. The others sleep on their own bells, and one of them is rung when neither is left.
// While there is a poller, frames do not wake the listener.
type roles struct {
	poller, listener *request
	muted            bool
	sleepers         int    // that nobody has rung
	rung             bool   // a sleeper has been, since the listener last slept
	alerts           uint64 // the Wire's, as last passed on
	spins            int    // how often a Recv polls before it becomes a request
	inVain           bool   // the last wait ended with an error, as those of a program that polls do
}

type waitState struct {
	signalled bool // something has changed since the request last looked
	asleep    bool
	waiting   bool
	waited    bool   // now or before
	calls     uint64 // the mailbox's Calls, when it first did
	region    *trace.Region
}

func (m *Mailbox) signal(r *request) {
	if r.signalled = true; !r.asleep {
		return
	}
	r.asleep = false
	m.sleepers--
	if r == m.listener {
		m.Wire.Wake()
	} else {
		m.rung = true
		r.bell.Ring()
	}
}

func (m *Mailbox) signalAll() {
	for r := m.first; r != nil; r = r.next {
		m.signal(r)
	}
}

// updateMute reports whether frames have just begun to wake the listener again.
func (m *Mailbox) updateMute() (unmuted bool) {
	muted := m.poller != nil && m.listener != nil
	if muted == m.muted {
		return false
	}
	m.muted = muted
	m.Wire.Mute(muted)
	return !muted
}

// pause lets a little time pass, or says why the request must end.
func (r *request) pause(ctx context.Context) error {
	m := r.mailbox
	if !r.waiting {
		if r.waiting = true; m.poller != nil || m.inVain {
			r.waiter.SleepAtOnce()
		} else {
			m.poller = r
			m.updateMute()
		}
	}
	if m.poller == r && m.first != m.last {
		m.takeInAll()
	}
	if r.signalled {
		return nil
	}
	ended := ctx.Err() != nil && r.message == nil
	r.unlock()
	defer r.lock()
	if ended {
		return r.waiter.Stop(ctx, r)
	}
	return r.waiter.Pause(ctx, r)
}

// progressed ends a wait, if there is one.
func (r *request) progressed() {
	if r.waiting {
		r.waiter.Progressed()
		r.waiting, r.mailbox.inVain = false, false
		r.resign()
	}
}

// endWaiting is progressed for a request that is over.
func (r *request) endWaiting() {
	if r.err == nil {
		r.progressed()
	} else if r.waiting {
		r.waiter.GiveUp()
		r.waiting, r.mailbox.inVain = false, true
		r.resign()
	}
}

// resign leaves it to another request to take in frames.
func (r *request) resign() {
	m := r.mailbox
	if m.poller == r {
		m.poller, m.spins = nil, r.waiter.Spins()
		if m.updateMute() {
			m.takeInAll()
		}
	}
	for other := m.first; other != nil && m.sleepers > 0 && m.poller == nil && m.listener == nil; other = other.next {
		if other.asleep {
			m.signal(other)
			break
		}
	}
}

// Sleep is [wait.Transport]'s.
func (r *request) Sleep(ctx context.Context, slept, most time.Duration) {
	m := r.mailbox
	r.lock()
	if m.poller == r {
		m.poller = nil
	}
	if m.listener == nil {
		m.listener = r
		m.Wire.Listen(true)
	}
	m.updateMute()
	m.takeInAll()
	if woken := r.woken.Swap(false); !woken && !r.signalled {
		if r.message != nil && ctx.Err() != nil {
			ctx, most = context.Background(), min(most, stalledAfter/4)
		}
		r.sleep(ctx, slept, most)
	}
	if m.listener == r {
		m.listener = nil
		m.Wire.Listen(false)
		m.updateMute()
	}
	r.unlock()
}

func (r *request) sleep(ctx context.Context, slept, most time.Duration) {
	m := r.mailbox
	listens, rung := m.listener == r, m.rung
	r.asleep, m.rung = true, m.rung && !listens
	m.sleepers++
	r.unlock()
	if !listens {
		r.alarm.Sleep(ctx, r.bell, most)
	} else {
		if rung {
			runtime.Gosched() // a goroutine that was rung waits for this P, which a system call would hold on to
		}
		m.Wire.Sleep(ctx, slept, most)
	}
	if r.lock(); r.asleep {
		r.asleep = false
		m.sleepers--
	}
}
