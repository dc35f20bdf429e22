package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// rankFailed is the cause with which RunRanks cancels the other ranks.
type rankFailed struct{ error }

func (e rankFailed) Unwrap() error { return e.error }

// cancelledByPeer reports whether ctx ended because another rank of the same run failed.
func cancelledByPeer(ctx context.Context) bool {
	return errors.As(context.Cause(ctx), new(rankFailed))
}

// RunRanks runs body once for each rank, each in its own goroutine, and waits for all.
// A body that fails, panics or ends its goroutine cancels the others' context.
// After each body it calls done, which should close that rank's Comms.
// The result is the first error that is not merely the echo of another.
func RunRanks(ctx context.Context, size int, body func(ctx context.Context, rank int) error, done func(rank int)) error {
	if ctx == nil {
		return fmt.Errorf("weft: %w", errNilContext)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		ranks     sync.WaitGroup
		mu        sync.Mutex
		first     error
		firstEcho bool
	)
	record := func(rank int, err error) {
		mu.Lock()
		defer mu.Unlock()
		echo := errors.Is(err, ErrPeerLost) || errors.Is(err, context.Canceled) && cancelledByPeer(ctx)
		if first == nil || firstEcho && !echo {
			first, firstEcho = fmt.Errorf("rank %d: %w", rank, err), echo
		}
		if errors.Is(err, ErrMismatch) || errors.Is(err, ErrPeerLost) {
			cancel(rankFailed{Relay(err, rank)})
		} else {
			cancel(rankFailed{Lost(rank, "failed: "+err.Error())})
		}
	}
	for rank := range size {
		ranks.Go(func() {
			err := errors.New("its goroutine exited without returning")
			defer func() {
				if value := recover(); value != nil {
					cause, _ := value.(error)
					err = fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
					if cause != nil {
						err = Matching(cause, err.Error())
					}
				}
				if err != nil {
					record(rank, err)
				}
				done(rank)
			}()
			err = body(ctx, rank)
		})
	}
	ranks.Wait()
	return first
}
