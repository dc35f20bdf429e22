package shm

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/wait"
)

const (
	// yieldFor outlasts the skew of a large step, since waking a sleeper costs tens of microseconds.
	yieldFor = time.Millisecond

	// A futex hears neither the context nor a death, so a process sleeps in steps, which double from the one to the other.
	shortestFutexSleep = time.Millisecond
	longestFutexSleep  = 25 * time.Millisecond
)

// Bind is engine.Transport's.
func (e *endpoint) Bind(c *engine.Comm, parent engine.Transport) {
	e.comm, e.sleeper.group = c, &e.group
	e.board.init(&e.group, parent)
	c.SetMember(&e.board.member)
	e.wait.Init(wait.Config{
		Comm: c, Member: &e.board.member, Transport: &e.sleeper, Timeout: e.timeout, Policy: e.policy(), Sleeping: &e.me.sleeping,
	})
}

func (e *endpoint) policy() wait.Policy {
	policy := wait.Policy{
		YieldFor: yieldFor, Oversubscribed: e.machine.oversubscribed(), Quota: e.machine.rationed(), Scheduler: e.tuning.Scheduler,
	}
	if !policy.Oversubscribed {
		policy.Spins = wait.SpinPolls
	}
	if e.sameHeap {
		policy.Goroutines = &e.sleeper
	}
	return policy
}

// sleeper is a group's [wait.Transport] and [wait.Goroutines]. A goroutine sleeps on its bell, and a process on a futex.
type sleeper struct {
	*group
	alarm wait.Alarm
}

func (s *sleeper) Stopped(ctx context.Context, on wait.Peers) error { return s.stopped(ctx, on.Late) }
func (s *sleeper) Wake()                                            { s.wake(s.rank) }
func (s *sleeper) Intact() bool                                     { return s.intact() }

func (s *sleeper) Sleep(ctx context.Context, slept, most time.Duration) {
	if s.bells != nil {
		s.alarm.Sleep(ctx, s.bells[s.rank], most)
		return
	}
	s.sleepOn(&s.me.sleeping, slept, most)
}

// sleepOn is a process's sleep.
func (g *group) sleepOn(sleeping *atomic.Uint32, slept, most time.Duration) {
	// Under a quota the first sleep takes the place of a yield, and like one it keeps its P.
	keepP := slept == 0 && g.machine.rationed() && wait.Joined.Load() == 1
	futexWait(sleeping, min(slept+shortestFutexSleep, longestFutexSleep, most), keepP)
}

func (s *sleeper) Awake(on wait.Peers) int {
	if _, wholeGroup := on.(*collective); !wholeGroup {
		return 2
	}
	n := 0
	for i := range s.members {
		n += 1 - int(s.members[i].sleeping.Load())
	}
	return n
}

// wake follows every store that the rank may be waiting for.
func (g *group) wake(rank int) {
	if g.members[rank].sleeping.Load() != 0 {
		g.wakeSleeper(rank)
	}
}

func (g *group) wakeSleeper(rank int) { g.ring(&g.members[rank].sleeping, rank) }

// wakeListener wakes the goroutine that sleeps for a rank's messages, if there is one.
func (g *group) wakeListener(rank int) {
	if listening := &g.members[rank].listening; listening.Load() != 0 {
		g.ring(listening, g.size+rank)
	}
}

// ring clears a word that says that somebody sleeps, on that word or on a bell, and wakes the sleeper.
func (g *group) ring(sleeping *atomic.Uint32, bell int) {
	switch slept := sleeping.Swap(0); {
	case slept == 0:
	case g.bells == nil:
		futexWake(sleeping)
	default:
		g.bells[bell].Ring()
	}
}

func (g *group) wakeAll() {
	for rank := range g.members {
		g.wake(rank)
	}
}

// alert follows a change that any wait may depend on, those of messages included.
func (g *group) alert() {
	g.header.alerts.Add(1)
	g.wakeAll()
	for rank := range g.members {
		g.wakeListener(rank)
	}
}
