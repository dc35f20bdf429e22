package emulator_test

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
)

func square(t *testing.T) *fabric.Fabric { return configured(t, grid(2, 2, false, false)) }

func TestBadRunsAreErrors(t *testing.T) {
	failure := func(_ *emulator.Traffic, err error) error { return err }
	ctx, f := t.Context(), square(t)
	expect.Error(t, failure(emulator.Run(ctx, nil, watchdog, meetOnChip)), nil, "fabric")
	expect.Error(t, failure(emulator.Run(ctx, &fabric.Fabric{}, watchdog, meetOnChip)), nil, "Configure")
	expect.Error(t, failure(emulator.Run(ctx, f, watchdog, nil)), nil, "body")
	expect.Error(t, failure(emulator.Run(ctx, f, emulator.Options{Target: 9}, meetOnChip)), nil, "target")
	expect.Error(t, failure(emulator.Run(nil, f, watchdog, meetOnChip)), nil, "context") //nolint:staticcheck // the mistake under test
}

func TestOptionsReachTheCore(t *testing.T) {
	run(t, square(t), emulator.Options{Target: lnc.Trn2, Unchecked: true}, func(_ context.Context, core *emulator.Core) error {
		if _, err := lnc.NewTile[uint8](core.LNC, lnc.SBUF, 1, 250<<10); err == nil {
			return errors.New("a tile that only Trn3 holds was made")
		}
		_, err := lnc.NewTile[float64](core.LNC, lnc.SBUF, 1, 1)
		return err
	})
}

func TestMeshesWithNoRouteBetweenThem(t *testing.T) {
	f := configured(t, meshes(mesh(1, 2, false, false), 2))
	one := func() []int32 { return []int32{1} }
	for _, call := range []func(context.Context, *weft.Comm) error{
		func(ctx context.Context, c *weft.Comm) error { return c.Barrier(ctx) },
		func(ctx context.Context, c *weft.Comm) error { return weft.AllReduce(ctx, c, one(), one(), weft.Add) },
		func(ctx context.Context, c *weft.Comm) error {
			return weft.AllToAll(ctx, c, make([]int8, 8), make([]int8, 8))
		},
		func(ctx context.Context, c *weft.Comm) error {
			return weft.SendRecv(ctx, c, one(), one(), c.Rank()^4, c.Rank()^4)
		},
		func(ctx context.Context, c *weft.Comm) error {
			_, _, err := weft.Recv(ctx, c, one(), c.Rank()^4, 0)
			return err
		},
		func(ctx context.Context, c *weft.Comm) error { return weft.Send(ctx, c, one(), c.Rank()^4, 0) },
	} {
		for _, err := range errorsOf(t, f, watchdog, call) {
			expect.Error(t, err, fabric.ErrNoRoute, "mesh 0", "mesh 1")
		}
	}
	run(t, f, watchdog, func(ctx context.Context, core *emulator.Core) error {
		mine, err := core.All.Split(ctx, core.Node.Mesh, 0)
		sum := one()
		err = errors.Join(err, weft.AllReduce(ctx, mine, sum, sum, weft.Add), weft.AllReduce(ctx, core.Axis[1], sum, sum, weft.Add))
		if err == nil && sum[0] != 16 {
			err = errors.New("a wrong sum within a mesh")
		}
		return err
	})
}

func TestRunReportsTheFirstCause(t *testing.T) {
	for words, end := range map[string]func() error{
		"rank 5: " + io.ErrNoProgress.Error(): func() error { return io.ErrNoProgress },
		"rank 5: panic: boom":                 func() error { panic("boom") },
		"rank 5: its goroutine exited":        func() error { runtime.Goexit(); return nil },
		"has returned":                        func() error { return nil },
	} {
		errs := make([]error, 8)
		_, err := emulator.Run(t.Context(), square(t), watchdog, func(ctx context.Context, core *emulator.Core) error {
			rank := core.All.Rank()
			child, err := core.All.Split(ctx, 0, 0)
			// The rank's end must reach every group that it is in.
			switch {
			case rank == 5:
				return end()
			case err != nil:
			case rank == 4:
				err = meetOnChip(ctx, core)
			case rank == 0:
				err = core.Axis[0].Barrier(ctx)
			case rank == 6:
				err = core.Axis[1].Barrier(ctx)
			default:
				err = child.Barrier(ctx)
			}
			errs[rank] = err
			return err
		})
		expect.Error(t, err, nil, words)
		for _, err := range slices.Delete(errs, 5, 6) {
			expect.Error(t, err, weft.ErrPeerLost)
		}
	}
}

func TestCallsThatCanNeverMatchAreMismatches(t *testing.T) {
	for _, call := range []func(context.Context, *weft.Comm) error{
		func(ctx context.Context, c *weft.Comm) error {
			return weft.SendRecv(ctx, c, make([]int, 100), nil, c.Rank()^2, weft.NoRank)
		},
		func(ctx context.Context, c *weft.Comm) error {
			return weft.SendRecv(ctx, c, nil, make([]int, 100), weft.NoRank, c.Rank()^2)
		},
		func(ctx context.Context, c *weft.Comm) error {
			time.Sleep(time.Duration(c.Rank()%3) * time.Millisecond)
			if c.Rank() == 1 {
				return weft.SendRecv(ctx, c, []int{1}, []int{0}, 2, 2)
			}
			return c.Barrier(ctx)
		},
		func(ctx context.Context, c *weft.Comm) error {
			time.Sleep(time.Duration(c.Rank()%3) * time.Millisecond)
			if c.Rank() == 2 {
				return weft.SendRecv(ctx, c, []int{1}, []int{0}, 3, 3)
			}
			return c.Barrier(ctx)
		},
	} {
		for _, err := range errorsOf(t, square(t), watchdog, call) {
			expect.Error(t, err, weft.ErrMismatch)
		}
	}
}

func TestTimeoutNamesTheLateRank(t *testing.T) {
	for name, call := range map[string]func(context.Context, *weft.Comm) error{
		"collective": func(ctx context.Context, c *weft.Comm) error { return c.Barrier(ctx) },
		"exchange": func(ctx context.Context, c *weft.Comm) error {
			return weft.SendRecv(ctx, c, []int{1}, nil, 2, weft.NoRank)
		},
	} {
		t.Run(name, func(t *testing.T) {
			gaveUp := make(chan struct{}, 8)
			errs := errorsOf(t, square(t), emulator.Options{Timeout: 200 * time.Millisecond}, func(ctx context.Context, c *weft.Comm) error {
				if c.Rank() == 2 {
					<-gaveUp
					return c.Barrier(ctx)
				}
				defer func() { gaveUp <- struct{}{} }()
				return call(ctx, c)
			})
			for _, err := range errs {
				expect.Error(t, err, context.DeadlineExceeded, "waiting for rank 2")
			}
		})
	}
}

func TestARankThatFailsLaterDoesNotSpoilAFinishedCall(t *testing.T) {
	for _, err := range errorsOf(t, square(t), emulator.Tiny(watchdog), func(ctx context.Context, c *weft.Comm) error {
		err := weft.Broadcast(ctx, c, make([]int64, 1000), 0)
		if weft.Broadcast(ctx, c, []int64{}, -1) == nil {
			return errors.New("a root of -1 was taken")
		}
		return err
	}) {
		expect.NoError(t, err)
	}
}

// A rank is stopped at some point of a stream of calls, and scribbles on its slices the moment its call has failed.
// Everyone must return, with its name and cause, and nobody with a wrong sum.
func TestARankStoppedInMidCall(t *testing.T) {
	f := square(t)
	for attempt := range 64 {
		victim, closes := attempt%8, attempt/8%2 == 0
		errs := errorsOf(t, f, emulator.Tiny(watchdog), func(ctx context.Context, c *weft.Comm) (err error) {
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			if closes {
				stop = func() { _ = c.Close() }
			}
			if c.Rank() == victim {
				time.AfterFunc(time.Duration(attempt)*50*time.Microsecond, stop)
			}
			src, dst := slices.Repeat([]float32{1}, 800), make([]float32, 800)
			defer clear(src)
			defer clear(dst)
			for call := attempt / 16; err == nil; call++ {
				clear(dst)
				want := float32(1)
				switch call % 4 {
				case 0:
					err = weft.AllToAll(ctx, c, src, dst)
				case 1:
					want, err = 2, weft.SendRecvReduce(ctx, c, src, dst, (c.Rank()+3)%8, (c.Rank()+5)%8, weft.Add)
				default:
					want, err = 8, weft.AllReduce(ctx, c, src, dst, weft.Add)
				}
				if err == nil && (slices.Min(dst) != want || slices.Max(dst) != want) {
					t.Error("a wrong result with a nil error")
				}
			}
			return err
		})
		for rank, err := range errs {
			switch {
			case rank != victim:
				expect.Error(t, err, weft.ErrPeerLost, "rank "+strconv.Itoa(victim))
			case closes:
				expect.Error(t, err, os.ErrClosed)
			default:
				expect.Error(t, err, context.Canceled)
			}
		}
	}
}

func TestOneThreadAndABusyCollector(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	run(t, square(t), watchdog, func(ctx context.Context, core *emulator.Core) error {
		for range 3 {
			runtime.GC()
			tile := slices.Repeat([]int32{1}, 100_000)
			if err := weft.AllReduce(ctx, core.All, tile, tile, weft.Add); err != nil {
				return err
			}
			if slices.Min(tile) != 8 || slices.Max(tile) != 8 {
				return errors.New("a wrong sum")
			}
		}
		return nil
	})
}
