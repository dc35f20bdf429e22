package wait

import (
	"context"
	"errors"
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

const (
	// AnswerWithin is how long a rank may take to say whom it waits for, before it counts as frozen.
	AnswerWithin = 500 * time.Millisecond

	// With a timeout this short, even a wait's first check may be its last.
	shortTimeout = 16 * time.Millisecond
)

// check says why the wait must end, or else answers any question about it.
func (w *Waiter) check(ctx context.Context, on Peers) error {
	err := w.reasonToStop(ctx, on)
	if fault.Lingers(err) && !w.endsPoll(err) {
		w.entry.Stall(w.edges(on))
		if err = w.blame(err); err == nil {
			w.entry.Answer(w.edges(on))
		}
	} else if err == nil && w.entry.Asked() {
		w.entry.Answer(w.edges(on))
	}
	return err
}

func (w *Waiter) edges(on Peers) fault.Edges {
	return fault.Edges{Awaited: on.Late(), Doubt: w.doubt()}
}

func (w *Waiter) doubt() fault.Doubt {
	if w.config.Message == nil {
		return fault.Sure
	}
	return w.config.Message.Doubt()
}

func (w *Waiter) endsPoll(err error) bool {
	f, ok := errors.AsType[*fault.Fault](err)
	return ok && f.Cause == fault.CauseContext && w.config.Message != nil && w.config.Message.IsPoll(Clock()-w.since)
}

func (w *Waiter) reasonToStop(ctx context.Context, on Peers) error {
	// A rank records its failure before it leaves, so the checks that follow this one may find a better explanation.
	hopeless := on.Hopeless(w.sleeps > 0 || w.timeout < shortTimeout)
	if outer := w.config.Member.Outer; outer != nil {
		if err := outer.Link.Failed(); err != nil {
			outer.Link.Abort(err) // which breaks this group too
		}
	}
	if err := w.config.Transport.Stopped(ctx, on); err != nil {
		return err
	}
	if hopeless != nil {
		return hopeless
	}
	if beats := on.Beats(); beats != w.beats {
		w.beats, w.quiet = beats, Stopwatch{}
	}
	if w.quiet.Look(w.timeout) >= w.timeout {
		return fault.TimedOut(w.timeout, on.Late())
	}
	return nil
}

// blame puts the ranks at fault in a [fault.Stalled] error, and passes any other through.
// It is nil for a timeout if the wait leads to a rank that has made progress meanwhile.
func (w *Waiter) blame(err error) error {
	stall, m := fault.Stalled(err), w.config.Member
	switch {
	case stall == nil:
		return err
	case m.Outer == nil:
		return w.inquire(m, stall)
	}
	verdict := w.inquire(m.Outer, stall.Renumber(m.InOuter))
	if verdict == nil {
		return nil
	}
	m.Outer.Link.Abort(verdict) // before this group fails, so that its ranks hear the larger group's numbers
	return err
}

func (w *Waiter) inquire(m *fault.Member, stall *fault.Fault) error {
	inquiry, failed, mayBeQueued := m.Inquire(stall, w.doubt()), m.Link.Failed, stall.Cause == fault.CauseTimeout
	if message := w.config.Message; message != nil {
		message.Inquiring()
		// Collectives in which the rank is taking part do not hold its messages up.
		failed, mayBeQueued = message.Failed, mayBeQueued && m.Moved.Idle() >= stall.After
	}
	for clock := new(Stopwatch); ; {
		if failure := failed(); failure != nil {
			return inquiry.Overtaken(failure)
		}
		idle, complete := inquiry.Follow()
		if mayBeQueued && w.quiet.setBack(idle, stall.After) {
			return nil
		}
		if complete || !clock.AwaitAnswer() {
			return inquiry.Verdict()
		}
	}
}

// AwaitAnswer sleeps a little, unless the Stopwatch has reached AnswerWithin. It reports whether it did.
func (s *Stopwatch) AwaitAnswer() bool {
	waited := s.Look(AnswerWithin)
	if waited >= AnswerWithin {
		return false
	}
	time.Sleep(waited/8 + 100*time.Microsecond)
	return true
}
