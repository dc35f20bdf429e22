package wait

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// rank is rank 0 of two, and everything that its Waiter needs. Rank 1 is in no call.
type rank struct {
	Waiter
	sleeping atomic.Uint32
	failure  fault.Failure

	hopeless       error
	beatsUntil     time.Time // rank 1 works on the call until then
	movesUntil     time.Time // or on another collective
	sleeps, checks int
	waited         time.Duration
}

func newRank(p Policy) *rank {
	r := &rank{}
	member := &fault.Member{World: []int{0, 1}, WorldSize: 2, Waits: &fault.Waits{}, Link: r}
	if p.Scheduler != nil {
		p.Goroutines = r
	}
	r.Init(Config{Comm: r, Member: member, Transport: r, Timeout: time.Second, Policy: p, Sleeping: &r.sleeping})
	return r
}

func (r *rank) BeginWait(_ context.Context, at time.Duration)   { r.waited -= at }
func (r *rank) EndWait(at time.Duration)                        { r.waited += at }
func (r *rank) CallTimeout(initial time.Duration) time.Duration { return initial }
func (r *rank) Late() []int                                     { return []int{1} }
func (r *rank) Awake(Peers) int                                 { return 2 }
func (r *rank) Intact() bool                                    { return true }
func (r *rank) Failed() error                                   { return nil }
func (r *rank) Abort(error)                                     {}
func (r *rank) Ask(fault.Time)                                  {}
func (r *rank) Wake()                                           {}
func (r *rank) Beats() uint64                                   { return uint64(max(time.Until(r.beatsUntil), 0)) }

func (r *rank) Hopeless(bool) error {
	r.checks++
	return r.hopeless
}

func (r *rank) Stopped(ctx context.Context, on Peers) error {
	return r.failure.Stopped(ctx, r.Failed, on.Late)
}

func (r *rank) Answer(fault.Time, int) fault.Answer {
	return fault.Answer{Complete: true, Idle: max(time.Since(r.movesUntil), 0)}
}

func (r *rank) Sleep(_ context.Context, _, most time.Duration) {
	r.sleeps++
	time.Sleep(most)
}

// until returns how many times it paused.
func (r *rank) until(ctx context.Context, condition func() bool) (pauses int, err error) {
	for ; !condition(); pauses++ {
		if err := r.Pause(ctx, r); err != nil {
			return pauses, err
		}
	}
	r.Progressed()
	return pauses, nil
}

func TestTheTimeoutCountsFromTheLastProgress(t *testing.T) {
	for name, test := range map[string]struct{ beats, moves, want time.Duration }{
		"none":         {0, -time.Hour, time.Second},
		"on this call": {3 * time.Second, -time.Hour, 4 * time.Second},
		"in a queue":   {0, 5 * time.Second, 6 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, start := newRank(Policy{Spins: SpinPolls, YieldFor: time.Millisecond}), time.Now()
			r.beatsUntil, r.movesUntil = start.Add(test.beats), start.Add(test.moves)
			_, err := r.until(t.Context(), func() bool { return false })
			expect.Error(t, err, context.DeadlineExceeded, "waiting for rank 1")
			if took := time.Since(start); took != test.want {
				t.Errorf("progress %s: timed out after %v, want %v", name, took, test.want)
			}
		})
	}
}

// Otherwise a wake-up could be lost, or a peer that did its part and left be reported as lost.
func TestTheConditionIsTestedAgainBeforeASleepOrAnError(t *testing.T) {
	r := newRank(Policy{})
	_, err := r.until(t.Context(), func() bool { return r.sleeping.Load() != 0 })
	if err != nil || r.sleeps != 0 || r.sleeping.Load() != 0 {
		t.Errorf("after %d sleeps the word is %d, and the error %v", r.sleeps, r.sleeping.Load(), err)
	}
	r.hopeless = errors.New("rank 1 has left")
	_, err = r.until(t.Context(), func() bool { return r.checks > 0 })
	expect.NoError(t, err)
	_, err = r.until(t.Context(), func() bool { return false })
	expect.Error(t, err, r.hopeless)
}

func TestAGoroutineYieldsUnlessItsProcessIsCrowded(t *testing.T) {
	for runnable, wantYields := range map[int]int{0: countedYields, 8: 0} {
		synctest.Test(t, func(t *testing.T) {
			r := newRank(Policy{YieldFor: time.Millisecond, Scheduler: func() (int, int, int) { return 2, runnable, 2 }})
			r.load.until = Clock() // the fake clock is behind the start of the process
			pauses, err := r.until(t.Context(), func() bool { return r.sleeps > 0 })
			expect.NoError(t, err)
			if yields := pauses - 2; yields != wantYields || r.waited != LongestSleep(time.Second) {
				t.Errorf("beside %d runnable goroutines: %d yields, want %d; %v counted", runnable, yields, wantYields, r.waited)
			}
		})
	}
}

// signalled is an Interruptible whose signal comes at a time.
type signalled struct {
	context.Context
	at    time.Time
	asked int
}

var errSignal = errors.New("a signal")

func (s *signalled) Interrupted() error {
	if s.asked++; time.Now().Before(s.at) {
		return nil
	}
	return errSignal
}

func TestAnInterruptibleIsAskedAtIntervals(t *testing.T) {
	ForeignThreads = true
	defer func() { ForeignThreads = false }()
	synctest.Test(t, func(t *testing.T) {
		r, ctx := newRank(Policy{}), &signalled{Context: t.Context(), at: time.Now().Add(AskEvery * 7 / 2)}
		r.askAt = Clock() // the fake clock is behind the start of the process
		_, err := r.until(ctx, func() bool { return false })
		expect.Error(t, err, errSignal)
		if late := time.Since(ctx.at); ctx.asked != 5 || late != AskEvery/2 {
			t.Errorf("asked %d times, and ended %v after the signal", ctx.asked, late)
		}
	})
}

// A rank looks at Go's scheduler just if it is about to yield there.
func TestForeignThreadsDoNotYieldToGoroutines(t *testing.T) {
	Joined.Add(2)
	defer func() { Joined.Add(-2); ForeignThreads = false }()
	for _, ForeignThreads = range []bool{false, true} {
		r, looked := newRank(Policy{YieldFor: time.Hour}), false
		r.config.Scheduler = func() (int, int, int) { looked = true; return 1, 0, 2 }
		expect.NoError(t, r.Pause(t.Context(), r))
		if looked == ForeignThreads {
			t.Errorf("with ForeignThreads %v, it looked: %v", ForeignThreads, looked)
		}
	}
}
