package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
)

// The errors that callers branch on.
var (
	ErrMismatch = errors.New("ranks disagree")
	ErrPeerLost = errors.New("peer lost")
)

// ErrCorrupt is for a value in shared memory that no sound peer could have written.
var ErrCorrupt = fmt.Errorf("%w: the group's shared memory is corrupt", ErrPeerLost)

var (
	errClosed = Matching(os.ErrClosed, "the Comm is closed")
	errBusy   = errors.New("the Comm is in another call: it takes one at a time, so give each goroutine its own with Split, and in a Stream use the one that it passes")
	errNoComm = errors.New("the Comm is nil or was not made by Run, Join or Split")
)

// Matching returns an error with this text that [errors.Is] finds another in, without repeating its words.
func Matching(err error, text string) error { return &Fault{Text: text, matches: []error{err}} }

// Failure is a transport's record of why its rank has given up. The zero value has not.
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
	if err := peers(); !ended || err != nil && cancelledByPeer(ctx) {
		return err
	}
	if awaited == nil {
		return Interrupted(ctx, nil)
	}
	return Interrupted(ctx, awaited())
}
