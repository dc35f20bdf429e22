package processtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestBadJoinsAreRefusedAndTheGroupStillForms(t *testing.T) {
	p := process{Role: "idle", Name: ranktest.FreshName(), Size: 3}
	first := p.start(t)
	_, err := weft.Join(t.Context(), p.Name, 1, 2, ranktest.Watchdog)
	expect.Error(t, err, weft.ErrMismatch, p.Name, "size 2", "size 3")
	_, err = weft.Join(t.Context(), p.Name, 0, 3, ranktest.Watchdog)
	expect.Error(t, err, nil, p.Name, "rank 0 is claimed twice")

	p.withRank(1).start(t)
	p.withRank(2).start(t)
	if !first.lines.Scan() {
		t.Fatal("the group did not form")
	}
	_, err = weft.Join(t.Context(), p.Name, 2, 3, ranktest.Watchdog)
	expect.Error(t, err, nil, p.Name, "rank 2 is claimed twice")
}

// cancelJoin gives up as soon as it has met another rank, and wants an error that blames nobody.
func cancelJoin(ctx context.Context, p process) error {
	ctx, cancel := context.WithCancel(ctx)
	pipes, joined := watchPipes(), p.goJoin(ctx)
	met := pipes.awaitRanks(2)
	cancel()
	err := <-joined
	if _, blames := errors.AsType[*weft.RankError](err); blames || !errors.Is(err, context.Canceled) {
		return fmt.Errorf("want a cancellation that blames nobody, got: %w", err)
	}
	return met
}

func TestACancelledJoinIsBlamedOnlyByTheOthers(t *testing.T) {
	p := process{Role: "cancel-join", Name: ranktest.FreshName(), Size: 3}
	first := p.start(t)
	err := <-p.withRank(2).goJoin(t.Context())
	ranktest.ExpectBlame(t, err, &weft.RankError{Ranks: []int{0}, WorldRanks: []int{0}, Call: "Join", Err: weft.ErrPeerLost})
	expect.NoError(t, first.Wait())
}

// joinShortOfFiles joins with only N descriptors to spare, and prints the error.
func joinShortOfFiles(ctx context.Context, p process) error {
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	limit := uint64(len(open) + p.N)
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
		return err
	}
	_, err = weft.Join(ctx, p.Name, p.Rank, p.Size, ranktest.Watchdog)
	fmt.Println(err)
	return nil
}

func TestJoinReportsThatRankZeroIsOutOfDescriptors(t *testing.T) {
	const ranks = 8
	for spare := 12; spare < 15; spare++ { // it runs out at each of the descriptors that a rank takes
		p := process{Role: "join-short-of-files", Name: ranktest.FreshName(), Size: ranks, N: spare}
		first := p.start(t)
		ctx, cancel := context.WithCancel(t.Context())
		errs := make(chan error)
		for rank := 1; rank < ranks; rank++ {
			go func() {
				_, err := weft.Join(ctx, p.Name, rank, ranks, ranktest.Watchdog)
				errs <- err
			}()
		}
		err := <-errs
		cancel() // for those that had yet to connect
		for range ranks - 2 {
			<-errs
		}
		expect.Error(t, err, weft.ErrPeerLost, "rank 0")
		first.lines.Scan()
		if said := first.lines.Text(); !strings.Contains(said, "too many") {
			t.Errorf("rank 0 said %q", said)
		}
	}
}
