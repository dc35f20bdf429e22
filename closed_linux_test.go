package weft_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
)

func sharedPages(t *testing.T) int64 {
	t.Helper()
	_, pages, err := usage()
	expect.NoError(t, err)
	return pages
}

func TestFreeThroughAClosedChild(t *testing.T) {
	parents := joinPair(t)
	before := sharedPages(t)
	children := splitPair(t, parents)
	buf := allocOnes(t, children[0], 1<<20)
	var cores [2]*lnc.Core
	var tiles [2]lnc.Tile[int32]
	expect.NoError(t, onBoth(func(rank int) (err error) {
		if cores[rank], err = lnc.Attach(children[rank], lnc.Options{}); err == nil {
			tiles[rank], err = lnc.NewTile[int32](cores[rank], lnc.SharedHBM, 1, 1<<20)
		}
		return err
	}))
	closePair(t, children)
	expect.Error(t, weft.Free(children[0], buf), os.ErrClosed)
	for rank, core := range cores {
		expect.Error(t, lnc.Free(core, tiles[rank]), os.ErrClosed)
	}
	if kept := sharedPages(t) - before; kept > 1<<20 {
		t.Errorf("%d KiB were kept", kept>>10)
	}
}

// The Free comes as soon as Close has ended the call, and so mostly before that Close is over.
func TestFreeThatRacesWithClose(t *testing.T) {
	for range 20 {
		c := joinPair(t)[0]
		buf, freed := allocOnes(t, c, 1024), make(chan error)
		go func() { freed <- errors.Join(c.Barrier(t.Context()), weft.Free(c, buf)) }()
		for !(*engine.Comm)(c).InCall() {
			runtime.Gosched()
		}
		expect.NoError(t, c.Close())
		expect.Error(t, <-freed, os.ErrClosed)
		if engine.Gone(unsafe.Pointer(&buf[0])) {
			t.Fatal("the freed memory keeps its addresses")
		}
	}
}

func TestJoinsErrorsNameRanks(t *testing.T) {
	join := func(ctx context.Context, name string, rank, size int) <-chan error {
		result := make(chan error, 1)
		go func() {
			_, err := weft.Join(ctx, name, rank, size, watchdog)
			result <- err
		}()
		return result
	}
	blame := func(err error, ranks ...int) *weft.RankError {
		return &weft.RankError{Ranks: ranks, WorldRanks: ranks, Call: "Join", Err: err}
	}
	name := freshName()
	first := join(t.Context(), name, 0, 3)
	expectBlame(t, <-join(t.Context(), name, 1, 2), blame(weft.ErrMismatch, 0, 1))

	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	expectBlame(t, <-join(ctx, name, 1, 3), blame(context.DeadlineExceeded, 2))
	relayed := <-first
	expect.Error(t, relayed, weft.ErrPeerLost)
	expect.Error(t, relayed, context.DeadlineExceeded)
	expectBlame(t, relayed, blame(context.DeadlineExceeded, 2))

	ctx, cancel = context.WithCancel(t.Context())
	defer time.AfterFunc(500*time.Millisecond, cancel).Stop()
	first = join(ctx, name, 0, 3)
	expectBlame(t, <-join(t.Context(), name, 2, 3), blame(weft.ErrPeerLost, 0))
	expectBlame(t, <-first, nil)
}

func TestCoreBarrierOnDifferentTilesBlamesBoth(t *testing.T) {
	pair := joinPair(t)
	expect.NoError(t, onBoth(func(rank int) error {
		core, attachErr := lnc.Attach(pair[rank], lnc.Options{})
		a, aErr := lnc.NewTile[int32](core, lnc.SharedHBM, 1, 4)
		b, bErr := lnc.NewTile[int32](core, lnc.SharedHBM, 1, 4)
		err := lnc.CoreBarrier(t.Context(), core, [...]lnc.Tile[int32]{a, b}[rank])
		if blame, ok := errors.AsType[*weft.RankError](err); !ok || len(blame.Ranks) != 2 || !errors.Is(blame, weft.ErrMismatch) {
			t.Errorf("got %#v in: %v", blame, err)
		}
		return errors.Join(attachErr, aErr, bErr)
	}))
}

// Rank 0's stream fails in a child that numbers the ranks backwards, and where rank 2 never calls.
func TestAStreamPassesOnTheBlameOfAnotherComm(t *testing.T) {
	heard := make(chan struct{})
	expect.NoError(t, weft.Run(t.Context(), 3, watchdog, func(ctx context.Context, c *weft.Comm) error {
		backwards, splitErr := c.Split(ctx, 0, -c.Rank())
		s, err := c.NewStream(ctx)
		if err := errors.Join(splitErr, err); err != nil {
			return err
		}
		switch c.Rank() {
		case 0:
			backwards.SetTimeout(50 * time.Millisecond)
			<-s.Go(func(ctx context.Context, _ *weft.Comm) error {
				return weft.SendRecv(ctx, backwards, nil, []int{0}, weft.NoRank, 0)
			})
			return c.Close()
		case 1:
			defer close(heard)
			<-c.Done()
			expectBlame(t, c.Err(), &weft.RankError{Ranks: []int{2}, WorldRanks: []int{2}, Err: weft.ErrPeerLost})
		default:
			<-heard
		}
		return nil
	}))
}
