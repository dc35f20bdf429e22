// Package lnc is the two-core programming model of AWS's NKI on a CPU: tiles in memory spaces, and
// the instructions that move and reduce them between the two cores of a logical NeuronCore.
//
// Cores are goroutines ([Run]) or the ranks of a [weft.Comm] ([Attach]), which may be processes. NKI's
// constraints are checked, and so are the partition limit and on-chip capacity of the [Target].
// Unless [Options.Unchecked] is set, a race is an error too, and so is an output that nothing wrote.
//
// [SendRecvCompute], [SendRecv] and [CoreBarrier] involve both cores and keep the promises of package weft:
// cores that diverge get [weft.ErrMismatch] or [weft.ErrPeerLost], and any error ends the pair's exchanges.
// The other functions are local, and their errors, but for a race, leave the core usable.
//
// Exchanges take src before dst and local instructions take dst first, as in NKI.
package lnc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/plan"
)

// Target is the chip whose limits a core enforces.
type Target uint8

// The targets.
const (
	Trn3 Target = iota // 256 KiB of SBUF in each partition
	Trn2               // 224 KiB
)

// String returns "Trn2" or "Trn3".
func (t Target) String() string {
	switch t {
	case Trn3:
		return "Trn3"
	case Trn2:
		return "Trn2"
	}
	return fmt.Sprintf("Target(%d)", uint8(t))
}

// Options configure a core. The zero value is one of two checked Trn3 cores.
type Options struct {
	// Target sets the capacity of SBUF. The default is Trn3.
	Target Target
	// Degree is the LNC degree: the number of cores, 1 or 2. Zero is 2.
	Degree int
	// Timeout is [weft.Options.Timeout] for [Run]. An attached core has that of its Comm.
	Timeout time.Duration
	// Unchecked is for timing a kernel that is known to be right. Both cores must set it alike.
	// It turns off these errors, which name the kernel's file and line:
	//   - a read or write of shared HBM that the other core writes with no [CoreBarrier] between, whatever the timing;
	//   - a store to shared HBM of an element that nothing wrote, or that was made from one;
	//   - a compute instruction's operand that starts at a partition where none can;
	//   - a 64-bit type;
	//   - integers in [SendRecvCompute] for which the chip's result is in doubt.
	Unchecked bool
}

func (o Options) degree() (int, error) {
	switch {
	case o.Target != Trn2 && o.Target != Trn3:
		return 0, fmt.Errorf("unknown target %v: want Trn2 or Trn3", o.Target)
	case o.Degree < 0 || o.Degree > 2:
		return 0, fmt.Errorf("the LNC degree is 1 or 2, not %d", o.Degree)
	case o.Degree == 0:
		return 2, nil
	}
	return o.Degree, nil
}

// Core is one physical core. It takes one exchange or barrier at a time, and a second gets an error.
type Core struct {
	_    [64]byte // the two Cores are neighbours on the heap
	comm *engine.Comm
	opts Options

	check *checker // nil with Options.Unchecked

	// What the running exchange points to is kept here, so that it is not allocated.
	exchanging             atomic.Bool
	label                  plan.Label
	srcStrides, dstStrides plan.Strides
	mine, theirs           identity

	memory      sync.Mutex
	used        [PSUM + 1]int // bytes of each partition
	sharedTiles uint64
	classes     map[plan.Label]*class
	_           [64]byte
}

var errNoCore = errors.New("the Core is nil or was not made by Run or Attach")

func (core *Core) missing() bool { return core == nil || core.comm == nil }

// Run calls kernel once for each core, each in its own goroutine, and waits for both.
// A kernel that returns an error or panics cancels the other's context, and Run returns that first error.
// It returns a race even if the kernels do not.
func Run(ctx context.Context, opts Options, kernel func(ctx context.Context, core *Core) error) error {
	degree, err := opts.degree()
	if err == nil && kernel == nil {
		err = errors.New("the kernel is nil")
	}
	if err != nil {
		return fmt.Errorf("lnc: Run: %w", err)
	}
	var races [2]error
	err = weft.Run(ctx, degree, weft.Options{Timeout: opts.Timeout}, func(ctx context.Context, c *weft.Comm) error {
		core := &Core{comm: (*engine.Comm)(c), opts: opts}
		if err := core.startChecking(); err != nil {
			return named("Run", err)
		}
		if core.check != nil {
			defer func() { races[c.Rank()] = core.check.checkLoans() }()
		}
		return kernel(ctx, core)
	})
	return withRace(cmp.Or(races[0], races[1]), err)
}

// Attach makes a core of one rank of a two-rank Comm, or of a one-rank Comm if Options.Degree is 1.
// It does not wait. The caller keeps the Comm, may still call it, and closes it when done with the core's tiles.
//
// A race is the error of the core that comes to it second, or of both.
func Attach(c *weft.Comm, opts Options) (*Core, error) {
	degree, err := opts.degree()
	if err == nil {
		err = c.Err()
	}
	if err == nil && c.Size() != degree {
		err = fmt.Errorf("LNC degree %d needs a Comm of size %[1]d, and this one has size %d", degree, c.Size())
	}
	core := &Core{comm: (*engine.Comm)(c), opts: opts}
	if err == nil {
		err = core.startChecking()
	}
	if err != nil {
		return nil, fmt.Errorf("lnc: Attach: %w", err)
	}
	return core, nil
}

// ProgramID returns this core's rank, 0 or 1.
func (core *Core) ProgramID() int { return core.comm.Rank() }

// NumPrograms returns the LNC degree.
func (core *Core) NumPrograms() int { return core.comm.Size() }

// named says which function an error is from.
func named(function string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("lnc: %s: %w", function, err)
}
