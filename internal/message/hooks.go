package message

import (
	"context"
	"runtime/trace"
	"time"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// A request is all that its waiter calls on. The waiter does so without the mailbox's lock, except for EndWait.

const (
	// stalledAfter is how long a matched message may stand still before a context that has ended puts it back.
	stalledAfter = 100 * time.Millisecond
	// A Recv that its context ends sooner than this is a poll, and not worth waking other ranks to ask who is at fault.
	pollUpTo = 150 * time.Millisecond
)

// Wake is [wait.Transport]'s.
func (r *request) Wake() {
	r.woken.Store(true)
	r.bell.Ring()
	r.mailbox.Wire.Wake()
}

// Stopped is [wait.Transport]'s. No rank is late for a Recv from AnyRank whose context ends.
func (r *request) Stopped(ctx context.Context, _ wait.Peers) error {
	if err := r.Failed(); err != nil || ctx.Err() == nil {
		return err
	}
	r.lock()
	defer r.unlock()
	switch {
	case r.message != nil && r.waiter.Quiet() < stalledAfter:
		return nil
	case r.Rank == AnyRank:
		return fault.Interrupted(ctx, nil)
	}
	return fault.Interrupted(ctx, []int{r.Rank})
}

// Failed is [wait.Message]'s.
func (r *request) Failed() error { return r.mailbox.stopped.Err() }

// IsPoll is [wait.Message]'s.
func (r *request) IsPoll(waited time.Duration) bool { return !r.sending && waited < pollUpTo }

// Inquiring is [wait.Message]'s.
func (r *request) Inquiring() {
	r.lock()
	defer r.unlock()
	r.resign()
}

// Doubt is [wait.Message]'s.
func (r *request) Doubt() fault.Doubt {
	m := r.mailbox
	if !m.Aside() {
		return fault.Sure
	}
	outlasted := r.calls != m.Calls()
	r.lock()
	defer r.unlock()
	if !r.sending && r.message == nil && (outlasted || r.Rank == AnyRank) {
		return fault.Standing
	}
	return fault.Aside
}

// Hopeless is [wait.Peers]'s. The request looks for lost ranks itself.
func (*request) Hopeless(bool) error { return nil }

// Late is [wait.Peers]'s.
func (r *request) Late() (ranks []int) {
	m := r.mailbox
	r.lock()
	defer r.unlock()
	switch {
	case r.message != nil:
		return []int{r.message.From}
	case r.Rank != AnyRank:
		return []int{r.Rank}
	}
	for rank, p := range m.peers {
		if (rank != m.Rank || m.Size == 1) && (p == nil || p.lost == nil) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// Beats is [wait.Peers]'s. A Send makes progress while its receiver takes the messages that are ahead of it.
func (r *request) Beats() uint64 {
	if !r.sending {
		return 0
	}
	r.lock()
	defer r.unlock()
	return uint64(min(r.mailbox.peers[r.Rank].credited, r.ahead))
}

// CallTimeout is [wait.Comm]'s.
func (r *request) CallTimeout(time.Duration) time.Duration {
	if r.Async != nil {
		return wait.Timeout(-1)
	}
	return r.timeout
}

// BeginWait is [wait.Comm]'s.
func (r *request) BeginWait(ctx context.Context, at time.Duration) {
	if !r.waited {
		r.waited, r.calls = true, r.mailbox.Calls()
		if r.Async != nil {
			r.Async.Posted()
		}
	}
	r.mailbox.meter.addWaiters(1, at)
	if !trace.IsEnabled() {
		return
	}
	name := "weft: waiting in Recv"
	if r.sending {
		name = "weft: waiting in Send"
	}
	r.region = trace.StartRegion(ctx, name)
}

// EndWait is [wait.Comm]'s.
func (r *request) EndWait(at time.Duration) {
	r.mailbox.meter.addWaiters(-1, at)
	if r.region != nil {
		r.region.End()
		r.region = nil
	}
}
