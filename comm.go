package weft

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/transport/shm"
)

var (
	// ErrMismatch is matched by the error of a call on which ranks disagree. The error shows both sides.
	ErrMismatch = fault.ErrMismatch
	// ErrPeerLost is matched by the error of a call that needs a rank which has gone or given up.
	ErrPeerLost = fault.ErrPeerLost
)

// Options tune a group. The zero value is the best default.
type Options struct {
	// Timeout ends a call, or a Join, that has gone this long without progress, with an error that names
	// the ranks it waited for and matches [context.DeadlineExceeded]. Zero is 10 minutes; negative is none.
	Timeout time.Duration

	// Dir makes [Join] and [JoinEnv] meet at a socket in this folder, which must exist, and not in the network
	// namespace. That joins containers which share only a volume. The socket is gone when Join returns.
	// If it is empty, JoinEnv reads WEFT_DIR. Nothing else uses it.
	Dir string
}

// Comm is one rank's handle on a group of ranks. It takes one call at a time, [Send] and [Recv] aside, and a second gets an error.
type Comm engine.Comm

func (c *Comm) engine() *engine.Comm { return (*engine.Comm)(c) }

// Run calls body once for each of size ranks, 1 to 2,048, each in its own goroutine, and waits for all.
// A body that returns an error or panics cancels the context of the others, and Run returns that first error.
// When a body ends, its Comm and all that were split from it are closed. If one of its streams has failed, and
// nobody has received that error, the body has failed too: see [Stream].
func Run(ctx context.Context, size int, opts Options, body func(ctx context.Context, c *Comm) error) error {
	if body == nil {
		return errors.New("weft: Run: the body is nil")
	}
	comms, err := shm.Local(size, shm.Options{Timeout: opts.Timeout})
	if err != nil {
		return fmt.Errorf("weft: Run: %w", err)
	}
	return engine.RunRanks(ctx, comms, func(ctx context.Context, rank int) error { return body(ctx, (*Comm)(comms[rank])) })
}

// Join makes the caller one of size ranks, 1 to 64, and returns when all have joined under the same name.
// They may be in any processes of the same user that share a network namespace, or [Options.Dir]. It needs Linux.
//
// A rank that is already taken, a different size or another protocol version is refused. The name
// can be joined afresh as soon as the Comm is closed or broken. Nothing is left behind, however a rank ends,
// except that killing rank 0 during Join leaves a harmless socket in Options.Dir.
func Join(ctx context.Context, name string, rank, size int, opts Options) (*Comm, error) {
	c, err := shm.Join(ctx, name, rank, size, shm.Options{Timeout: opts.Timeout, Dir: opts.Dir})
	if err != nil {
		return nil, fmt.Errorf("weft: Join %q: %w", name, err)
	}
	return (*Comm)(c), nil
}

// Rank returns this rank's number, from 0 to Size-1.
func (c *Comm) Rank() int { return c.engine().Rank() }

// Size returns the number of ranks in the group.
func (c *Comm) Size() int { return c.engine().Size() }

// Err returns the error that broke the Comm, one matching [os.ErrClosed] once it is closed, and otherwise nil.
// Once [Comm.Done] is closed it is never nil, so it may then tell of a rank that has left.
func (c *Comm) Err() error { return c.engine().Err() }

// Close leaves the group: ranks that wait for this one get [ErrPeerLost]. It may come from any goroutine,
// more than once, and unblocks the running calls. It closes [Comm.Done], and ends this Comm's streams
// without waiting for their functions. Comms split from this one stay open.
func (c *Comm) Close() error { return c.engine().Close() }

// Barrier returns when every rank has called it.
func (c *Comm) Barrier(ctx context.Context) error {
	return engine.Do[float64](ctx, c.engine(), nil, 0, nil, 0, plan.KindForm*plan.Form(plan.Barrier), 0, 0)
}

// Split is collective. It makes one group of the ranks that pass the same color, numbered in order
// of key and then of rank here. A negative color gets nil. The new Comm runs concurrently
// with this one, accepts its [Alloc] memory, and is closed on its own.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	child, err := c.engine().Split(ctx, color, key)
	return (*Comm)(child), err
}
