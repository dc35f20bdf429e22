package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/weftfabric/weft/internal/fault"
)

// failureOf blames the rank whose body has failed, unless its error blames others.
func failureOf(rank, size int, err error) fault.RankFailed {
	cause := fault.Lost(rank, "failed: "+err.Error())
	if errors.Is(err, fault.ErrMismatch) || errors.Is(err, fault.ErrPeerLost) {
		cause = fault.Relay(err, rank)
	}
	f := fault.Matching(fault.ErrPeerLost, cause.Error())
	if errors.Is(cause, fault.ErrMismatch) {
		f = fault.Matching(fault.ErrMismatch, cause.Error())
	}
	f.Ranks, f.World = []int{rank}, size
	if r, ok := errors.AsType[*reported](err); ok && r.blame != nil && r.worldSize == size && len(r.blame.WorldRanks) > 0 {
		f.Ranks = r.blame.WorldRanks
	}
	return fault.RankFailed{Fault: f}
}

// RunRanks runs body once for each rank, each in its own goroutine, and waits for all. After each body it closes
// that rank's family of Comms. A body that fails, panics or ends its goroutine cancels the others' context,
// and so does one that leaves a stream's failure behind. The result is the first error that is not merely caused by another.
func RunRanks(ctx context.Context, comms []*Comm, body func(ctx context.Context, rank int) error) error {
	if ctx == nil {
		for _, c := range comms {
			c.CloseFamily()
		}
		return fmt.Errorf("weft: %w", errNilContext)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		ranks            sync.WaitGroup
		mu               sync.Mutex
		first            error
		firstIsSecondary bool
	)
	record := func(rank int, err error, secondary bool) {
		mu.Lock()
		defer mu.Unlock()
		secondary = secondary || errors.Is(err, fault.ErrPeerLost) || errors.Is(err, context.Canceled) && fault.CancelledByPeer(ctx)
		if first == nil || firstIsSecondary && !secondary {
			first, firstIsSecondary = fmt.Errorf("rank %d: %w", rank, err), secondary
		}
		if ctx.Err() == nil {
			cancel(failureOf(rank, len(comms), err))
		}
	}
	for rank, c := range comms {
		c.family.failures.kept = true
		ranks.Go(func() {
			c.ClaimGoroutine()
			fault.Guard(func() error { return body(ctx, rank) }, func(err error, _ bool) {
				if err != nil {
					record(rank, err, false)
				}
				c.CloseFamily()
				c.family.failures.unreceived(ctx, func(err error, cutOff bool) { record(rank, err, cutOff) })
			})
		})
	}
	ranks.Wait()
	return first
}
