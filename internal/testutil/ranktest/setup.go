// Package ranktest starts and watches ranks on one host, for the tests of package weft and those in internal/processtest.
package ranktest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/transport/shm"
)

// Watchdog has a timeout that ends a test that would hang, and is far too long to be met by a slow machine.
var Watchdog = weft.Options{Timeout: time.Minute}

// InDir is Watchdog for ranks that meet in a folder.
func InDir(dir string) weft.Options { return weft.Options{Timeout: Watchdog.Timeout, Dir: dir} }

// Body is what each rank runs.
type Body = func(ctx context.Context, c *weft.Comm) error

// Setup is one way to make a group.
type Setup struct {
	Joined  bool // ranks take the path of processes, each with its own mappings, even if they are goroutines
	Tiny    bool // buffers and thresholds are so small that short slices reach every protocol
	OwnCPUs bool // ranks behave as if each had a CPU, and so use the tree barrier
}

// The setups that users get from weft.Run and weft.Join.
var (
	Goroutines = Setup{}
	Joined     = Setup{Joined: true}
)

// options is the one place where tests set the transport's options.
func (s Setup) options(opts weft.Options) shm.Options {
	return shm.Options{Timeout: opts.Timeout, Dir: opts.Dir, Tune: s.tune}
}

func (s Setup) tune(t *shm.Tuning, size int) {
	t.OwnCPUs = t.OwnCPUs || s.OwnCPUs
	if !s.Tiny {
		return
	}
	var verdicts uint
	var samples atomic.Uint32 // messages wait beside the other calls
	*t = shm.Tuning{
		OwnCPUs: t.OwnCPUs, RingBytes: 1024, SmallRingBytes: min(t.SmallRingBytes, 512), ChunkBytes: 256, BounceBytes: 256, FineBytes: 128, FineUpTo: 768,
		StagingBytes: size * 128, ResultBytes: 128, OutboxBytes: size * 128, ProbeBytes: 256, ProbeEvery: 4096,
		LendUpTo: 768, FarFrom: 128, Chunked: 257, Halves: 1024, Pull: 1536, GroupDirect: min(t.GroupDirect, 512), Alone: size * 128, Stream: 2048, DirectChunk: 192,
		Messages: shm.MessageTuning{Chunk: 2048, Page: 256, Kept: 4096, Budget: t.Messages.Budget},
		IsFar: func(_, _ time.Duration) bool { // by turns
			verdicts++
			return verdicts&32 != 0
		},
		Scheduler: func() (running, runnable, procs int) { // idle, busy and crowded by turns
			return 1, [...]int{0, 0, 0, 0, 1, 1, 0, shm.MaxGoroutines}[samples.Add(1)%8], 2
		},
	}
}

// String names a subtest.
func (s Setup) String() string {
	name := "run"
	if s.Joined {
		name = "join"
	}
	if s.Tiny {
		name += "-tiny"
	}
	if s.OwnCPUs {
		name += "-own-cpus"
	}
	return name
}

// InEachSetup runs a subtest for each setup.
func InEachSetup(t *testing.T, test func(t *testing.T, setup Setup)) {
	for _, s := range []Setup{
		Goroutines, {Tiny: true}, Joined, {Joined: true, Tiny: true},
		{Tiny: true, OwnCPUs: true}, {Joined: true, Tiny: true, OwnCPUs: true},
	} {
		t.Run(s.String(), func(t *testing.T) { test(t, s) })
	}
}

// Join is weft.Join with the setup's options.
func (s Setup) Join(ctx context.Context, name string, rank, size int, opts weft.Options) (*weft.Comm, error) {
	c, err := shm.Join(ctx, name, rank, size, s.options(opts))
	return (*weft.Comm)(c), err
}

// Run is weft.Run in this setup.
func (s Setup) Run(tb testing.TB, size int, opts weft.Options, body Body) error {
	tb.Helper()
	comms, err := s.comms(tb, size, s.options(opts))
	if err != nil {
		return err
	}
	return engine.RunRanks(tb.Context(), comms, func(ctx context.Context, r int) error { return body(ctx, (*weft.Comm)(comms[r])) })
}

// Errors runs a body and returns each rank's own error; none of them cancels the others.
func (s Setup) Errors(tb testing.TB, size int, opts weft.Options, body Body) []error {
	tb.Helper()
	errs := make([]error, size)
	expect.NoError(tb, s.Run(tb, size, opts, func(ctx context.Context, c *weft.Comm) error {
		errs[c.Rank()] = body(ctx, c)
		return nil
	}))
	return errs
}

func (s Setup) comms(tb testing.TB, size int, options shm.Options) ([]*engine.Comm, error) {
	tb.Helper()
	if !s.Joined {
		return shm.Local(size, options)
	}
	NeedLinux(tb)
	name, comms, errs := FreshName(), make([]*engine.Comm, size), make([]error, size)
	var ranks sync.WaitGroup
	for rank := range size {
		ranks.Go(func() { comms[rank], errs[rank] = shm.Join(tb.Context(), name, rank, size, options) })
	}
	ranks.Wait()
	return comms, errors.Join(errs...)
}

var names atomic.Int64

// FreshName returns a name that no other group has.
func FreshName() string { return fmt.Sprintf("test-%d-%d", os.Getpid(), names.Add(1)) }

// NeedLinux skips the test elsewhere.
func NeedLinux(tb testing.TB) {
	tb.Helper()
	if runtime.GOOS != "linux" {
		tb.Skip("process ranks need Linux")
	}
}
