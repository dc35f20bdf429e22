package fault

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// The errors that callers branch on.
var (
	ErrMismatch = errors.New("ranks disagree")
	ErrPeerLost = errors.New("peer lost")
)

// ErrCorrupt is for a value in shared memory that no sound peer could have written.
var ErrCorrupt = fmt.Errorf("%w: the group's shared memory is corrupt", ErrPeerLost)

// Matching returns an error with this text that [errors.Is] finds another in, without repeating its words.
func Matching(err error, text string) *Fault { return &Fault{Text: text, matches: []error{err}} }

// Failure is a transport's record of why its rank has given up. The zero value has no cause.
type Failure struct{ cause atomic.Pointer[error] }

// Set keeps the first cause, and reports whether this is it.
func (f *Failure) Set(cause error) bool { return f.cause.CompareAndSwap(nil, &cause) }

// Err returns the cause, or nil.
func (f *Failure) Err() error {
	if cause := f.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Stopped says why a rank must stop, or is nil: its own cause, else its context, else the error that peers returns.
// A context that a peer's failure ended comes last, since the fault says more. awaited may be nil.
func (f *Failure) Stopped(ctx context.Context, peers func() error, awaited func() []int) error {
	if err := f.Err(); err != nil {
		return err
	}
	// The context is read first: a peer records its fault before it cancels the run.
	ended := ctx.Err() != nil
	if err := peers(); !ended || err != nil && CancelledByPeer(ctx) {
		return err
	}
	if awaited == nil {
		return Interrupted(ctx, nil)
	}
	return Interrupted(ctx, awaited())
}

// RankFailed is the cause with which the other ranks of a run are cancelled.
type RankFailed struct{ Fault *Fault }

func (e RankFailed) Error() string { return e.Fault.Error() }
func (e RankFailed) Unwrap() error { return e.Fault }

// CancelledByPeer reports whether ctx ended because another rank of the same run failed.
func CancelledByPeer(ctx context.Context) bool {
	return errors.As(context.Cause(ctx), new(RankFailed))
}
