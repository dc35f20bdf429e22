// Package bench times Weft's calls over a sweep of sizes and verifies their results. It is the harness behind
// the command weft bench, whose manual, docs/bench.md, explains the calls, the workloads and the method.
package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/weftfabric/weft"
)

// Config says what to time. The zero value is a float32 all-reduce between two ranks, from 32 B to 64 MiB.
type Config struct {
	// Calls are names of calls or of groups of them, such as "all-gather" or "fusion". The default is "all-reduce".
	Calls []string
	// Types are element types such as "bfloat16", "complex64" or "struct", or "all". The default is "float32".
	Types []string
	// Ops are "add", "max", "min", "avg", "prod", "and", "or", "xor" or "all". The default is "add".
	// An operation is left out, with a note, where the type or the call lacks it.
	Ops []string
	// Sizes are the bytes in a rank's longer buffer. Each is rounded down to what a call can take.
	// The default is the powers of two from 32 B to 64 MiB.
	Sizes []int64

	// Ranks is the size of the group that [Run] makes. Zero is 2.
	Ranks int
	// Root is the root of the calls that have one.
	Root int
	// Alloc takes the buffers from [weft.Alloc]. Otherwise they are ordinary slices.
	Alloc bool
	// BareCall times the call alone, repeated on unchanged buffers. Otherwise a step is the call
	// and a local pass that reads the whole result and writes the whole next input.
	BareCall bool

	// Iterations is the number of timed steps in each result. Zero is as many as last for Duration.
	Iterations int
	// Duration is about how long each result is timed for, unless Iterations is set. Zero is 200 ms.
	Duration time.Duration
	// Warmup is the number of untimed steps before each round. Zero is a tenth of the round; negative is none.
	Warmup int

	// Progress, if set, is told on rank 0 how many of the results are complete.
	Progress func(done, total int) `json:"-"`
}

// Plan returns the results that [Run] would give, without their measurements, or the reason why it would
// not start: for one, that the buffers would not fit in memory.
func (cfg Config) Plan() ([]Result, error) {
	s, err := newSweep(cfg)
	if err != nil {
		return nil, err
	}
	return s.results, nil
}

// Run measures on ranks that are goroutines. Wrong elements are not an error: see [Result.Wrong].
func Run(ctx context.Context, cfg Config) (*Report, error) {
	s, err := newSweep(cfg)
	if err != nil {
		return nil, err
	}
	return s.runGoroutines(ctx)
}

func (s *sweep) runGoroutines(ctx context.Context) (*Report, error) {
	var report *Report
	err := weft.Run(ctx, s.Ranks, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		r, err := s.run(ctx, c)
		if c.Rank() == 0 {
			report = r
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}

// RunOn measures on an existing group, every rank of which must call it with the same Config.
// Config.Ranks is not used. Rank 0 gets the report and the others nil.
// After an error the caller should close c, so that no rank waits for this one.
func RunOn(ctx context.Context, c *weft.Comm, cfg Config) (*Report, error) {
	if err := c.Err(); err != nil {
		return nil, fmt.Errorf("bench: %w", err)
	}
	cfg.Ranks = c.Size()
	s, err := newSweep(cfg)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, c)
}
