package weft_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/ctxtest"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestJoinErrorsNameRanks(t *testing.T) {
	join := func(ctx context.Context, name string, rank, size int) <-chan error {
		result := make(chan error, 1)
		go func() {
			_, err := weft.Join(ctx, name, rank, size, ranktest.Watchdog)
			result <- err
		}()
		return result
	}
	blame := func(err error, ranks ...int) *weft.RankError {
		return &weft.RankError{Ranks: ranks, WorldRanks: ranks, Call: "Join", Err: err}
	}
	name := ranktest.FreshName()
	first := join(t.Context(), name, 0, 3)
	ranktest.ExpectBlame(t, <-join(t.Context(), name, 1, 2), blame(weft.ErrMismatch, 0, 1))

	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	ranktest.ExpectBlame(t, <-join(ctx, name, 1, 3), blame(context.DeadlineExceeded, 2))
	relayed := <-first
	expect.Error(t, relayed, weft.ErrPeerLost)
	expect.Error(t, relayed, context.DeadlineExceeded)
	ranktest.ExpectBlame(t, relayed, blame(context.DeadlineExceeded, 2))
}

func TestJoinTimeoutNamesTheMissingRankOnEveryRank(t *testing.T) {
	for absent, present := range [][]int{{1, 2}, {0, 2}, {0, 1}} {
		name, errs := ranktest.FreshName(), make(chan error)
		for i, rank := range present {
			go func() {
				_, err := weft.Join(t.Context(), name, rank, 3, weft.Options{Timeout: time.Duration(3+i) * 100 * time.Millisecond})
				errs <- err
			}()
		}
		expect.Error(t, <-errs, context.DeadlineExceeded, name, fmt.Sprint("waiting for rank ", absent))
		expect.Error(t, <-errs, context.DeadlineExceeded, name, fmt.Sprint("waiting for rank ", absent))
	}
}

func TestJoinAloneSaysWhatRanksMustShare(t *testing.T) {
	for dir, words := range map[string]string{"": "a user and a network namespace", t.TempDir(): "a user and the folder"} {
		for rank := range 2 {
			_, err := weft.Join(t.Context(), ranktest.FreshName(), rank, 2, weft.Options{Timeout: time.Millisecond, Dir: dir})
			expect.Error(t, err, context.DeadlineExceeded, fmt.Sprint("waiting for rank ", 1-rank), words)
		}
	}
}

func TestANameBelongsToItsFolder(t *testing.T) {
	name, dirs := ranktest.FreshName(), []string{"", t.TempDir(), t.TempDir()}
	for _, dir := range dirs {
		c, err := weft.Join(t.Context(), name, 0, 1, ranktest.InDir(dir))
		expect.NoError(t, err)
		defer c.Close()
	}
	_, err := weft.Join(t.Context(), name, 0, 1, ranktest.InDir(dirs[1]+"/."))
	expect.Error(t, err, nil, "rank 0 is claimed twice")
}

func TestAJoinThatFailsLeavesNothingInTheFolder(t *testing.T) {
	dir := t.TempDir()
	_, err := weft.Join(t.Context(), ranktest.FreshName(), 0, 2, weft.Options{Timeout: time.Millisecond, Dir: dir})
	expect.Error(t, err, context.DeadlineExceeded)
	for bad, want := range map[string]error{dir + "/absent": fs.ErrNotExist, os.DevNull: syscall.ENOTDIR} {
		_, err = weft.Join(t.Context(), ranktest.FreshName(), 1, 2, ranktest.InDir(bad))
		expect.Error(t, err, want, "the folder to meet in", bad)
	}
	ranktest.ExpectEmptyDir(t, dir)
}

func TestJoinLeaksNoDescriptorOrMapping(t *testing.T) {
	count := func() (descriptors, mappings int) {
		entries, err := os.ReadDir("/proc/self/fd")
		expect.NoError(t, err)
		maps, err := os.ReadFile("/proc/self/maps")
		expect.NoError(t, err)
		return len(entries), strings.Count(string(maps), "memfd:weft")
	}
	cycle := func() {
		for _, test := range conformance.Cases(conformance.Config{Rounds: 2, MaxLen: 100}) {
			expect.NoError(t, ranktest.Joined.Run(t, 3, ranktest.Watchdog, test.Run))
		}
		_, err := weft.Join(t.Context(), ranktest.FreshName(), 0, 2, weft.Options{Timeout: time.Millisecond})
		expect.Error(t, err, context.DeadlineExceeded)
	}
	cycle()
	before, _ := count()
	cycle()
	if after, mappings := count(); after > before || mappings > 0 {
		t.Errorf("%d descriptors became %d, and %d mappings remain", before, after, mappings)
	}
}

func TestACancelledSplitLeaksNoMemory(t *testing.T) {
	world := joinPair(t)
	before := sharedPages(t)
	for cancelledRank := range 2 {
		ctxtest.CancelAtEachPoll(t, func(cancelled context.Context) {
			parents := splitPair(t, world)
			expect.NoError(t, onBoth(func(rank int) error {
				ctx := t.Context()
				if rank == cancelledRank {
					ctx = cancelled
				}
				child, _ := parents[rank].Split(ctx, 0, 0)
				return errors.Join(child.Close(), parents[rank].Close())
			}))
		})
	}
	if kept := sharedPages(t) - before; kept > 1<<20 {
		t.Errorf("%d KiB were kept", kept>>10)
	}
}
