package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weftfabric/weft/internal/fault"
)

// streamFailure is a stream's first error, and whether the program has received it, from Wait or from a job's channel.
// Close returns it too, but that does not count, since Close is so often deferred.
type streamFailure struct {
	mu        sync.Mutex
	err       error
	results   []chan error // each was given err, or an error that wraps it
	received  bool
	cancelled bool // the stream's context was cancelled before the stream closed
}

func (f *streamFailure) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// sent notes a channel that now holds the error. Once the first has been read, no other matters.
func (f *streamFailure) sent(result chan error) {
	f.update(func() {
		if !f.received && (f.results == nil || len(f.results[0]) > 0) {
			f.results = append(f.results, result)
		}
	})
}

func (f *streamFailure) wasReceived() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.received || slices.ContainsFunc(f.results, func(result chan error) bool { return len(result) == 0 })
}

// cutOff reports whether the error may say only that this rank or another has ended the stream.
func (f *streamFailure) cutOff() bool {
	ended := errors.Is(f.err, context.Canceled) || errors.Is(f.err, errClosed) || errors.Is(f.err, errStreamClosed) || errors.Is(f.err, fault.ErrPeerLost)
	return ended && !errors.As(f.err, new(*fault.Panic))
}

// streamFailures is those of one rank, if RunRanks is to report them.
type streamFailures struct {
	mu   sync.Mutex
	kept bool
	all  []*streamFailure
}

func (s *streamFailures) add(f *streamFailure) (kept bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept {
		s.all = append(slices.DeleteFunc(s.all, (*streamFailure).wasReceived), f)
	}
	return s.kept
}

// unreceived calls report for each failure that the program does not have, once the rank's streams have ended.
// It leaves out work that the program cancelled itself, unless the run's context has ended.
func (s *streamFailures) unreceived(run context.Context, report func(err error, cutOff bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.all {
		if withdrawn := f.cancelled && f.cutOff() && run.Err() == nil; !withdrawn && !f.wasReceived() {
			report(fmt.Errorf("a stream failed, and nobody received its error: %w", f.err), f.cutOff())
		}
	}
}
