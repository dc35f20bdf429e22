package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// The errors that callers branch on.
var (
	ErrMismatch = errors.New("ranks disagree")
	ErrPeerLost = errors.New("peer lost")
)

var (
	errClosed = Errorf([]error{os.ErrClosed}, "the Comm is closed")
	errBusy   = errors.New("the Comm is in another call: it takes one at a time, so give each goroutine its own with Split")
	errNoComm = errors.New("the Comm is nil or was not made by Run, Join or Split")
)

// classified is a message that matches several sentinels without repeating their words.
type classified struct {
	text    string
	matches []error
}

func (e *classified) Error() string   { return e.text }
func (e *classified) Unwrap() []error { return e.matches }

// Errorf formats an error that [errors.Is] finds each of matches in.
func Errorf(matches []error, format string, args ...any) error {
	return &classified{fmt.Sprintf(format, args...), matches}
}

// Mismatch shows both sides of a disagreement, the lower rank first so that both tell it alike.
func Mismatch(rankA int, a Signature, rankB int, b Signature) error {
	if rankB < rankA {
		rankA, a, rankB, b = rankB, b, rankA, a
	}
	return fmt.Errorf("%w: rank %d called %v, rank %d called %v", ErrMismatch, rankA, a, rankB, b)
}

// Lost says that a rank will never answer; how completes "rank 3 ...".
func Lost(rank int, how string) error {
	return fmt.Errorf("%w: rank %d %s", ErrPeerLost, rank, how)
}

// TimedOut says that a wait for some ranks outlasted Options.Timeout.
func TimedOut(after time.Duration, awaited []int) error {
	return Errorf([]error{context.DeadlineExceeded, os.ErrDeadlineExceeded},
		"timed out after %v without progress, waiting for %s", after, RankList(awaited))
}

// Interrupted is the error for a call whose context has ended while it awaited some ranks, or none.
func Interrupted(ctx context.Context, awaited []int) error {
	cause := context.Cause(ctx)
	if len(awaited) == 0 {
		return Errorf([]error{ctx.Err(), cause}, "%v", cause)
	}
	return Errorf([]error{ctx.Err(), cause}, "waiting for %s: %v", RankList(awaited), cause)
}

// RankList names the first few ranks of a list.
func RankList(ranks []int) string {
	const most = 8
	if len(ranks) == 0 {
		return "the other ranks"
	}
	var names []string
	for _, rank := range ranks[:min(len(ranks), most)] {
		names = append(names, fmt.Sprintf("rank %d", rank))
	}
	if len(ranks) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(ranks)-most)
	}
	return strings.Join(names, ", ")
}

// Fault is a rank's failure in a form that can cross to its peers.
type Fault struct {
	Class FaultClass
	Text  string
}

// FaultClass decides which sentinels a relayed fault matches.
type FaultClass uint8

// The classes of fault.
const (
	FaultGaveUp FaultClass = iota
	FaultMismatch
	FaultLost
	FaultDeadline
)

// FaultOf classifies the error that ended a rank's call.
func FaultOf(err error) Fault {
	class := FaultGaveUp
	switch {
	case errors.Is(err, ErrMismatch):
		class = FaultMismatch
	case errors.Is(err, ErrPeerLost):
		class = FaultLost
	case errors.Is(err, context.DeadlineExceeded):
		class = FaultDeadline
	}
	return Fault{class, err.Error()}
}

// Relayed is the error that the peers of the rank with this fault get.
func (f Fault) Relayed(rank int) error {
	switch f.Class {
	case FaultMismatch:
		return Errorf([]error{ErrMismatch}, "%s", f.Text)
	case FaultLost:
		return Errorf([]error{ErrPeerLost}, "%s", f.Text)
	case FaultDeadline:
		return Errorf([]error{ErrPeerLost, context.DeadlineExceeded}, "%v", Lost(rank, "gave up: "+f.Text))
	}
	return Lost(rank, "gave up: "+f.Text)
}
