package processtest

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestFrozenPeerIsNamed(t *testing.T) {
	for _, byContext := range []bool{false, true} {
		p := process{Role: "sum-forever", Name: ranktest.FreshName(), Size: 2, N: 1 << 20, Alloc: byContext}
		peer := p.withRank(1).start(t)
		opts := weft.Options{Timeout: 2 * time.Second}
		if byContext {
			opts.Timeout = -1
		}
		c, err := weft.Join(t.Context(), p.Name, 0, 2, opts)
		expect.NoError(t, err)
		defer c.Close()
		ctx := t.Context()
		if byContext {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Second)
			defer cancel()
		}
		time.AfterFunc(20*time.Millisecond, func() { _ = peer.Process.Signal(syscall.SIGSTOP) })
		expect.Error(t, sums(ctx, c, p, -1), context.DeadlineExceeded, "waiting for rank 1")

		// The frozen process still exists, and the broken Comm is still open: neither holds the name.
		p.Role = "sum-once"
		waitAll(t, p.startAll(t))
	}
}

// printWhenWaiting prints a line once a call on c has waited for longer than d.
func printWhenWaiting(c *weft.Comm, d time.Duration) {
	if ranktest.UntilWaited(c, d) == nil {
		fmt.Println("waiting")
	}
}

// waitInLine has each rank wait for the one before it. The first is idle.
func waitInLine(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error {
		go printWhenWaiting(c, 100*time.Millisecond) // long enough to have recorded whom it waits for
		if c.Rank() > 0 {
			_ = weft.SendRecv(ctx, c, nil, []int{0}, weft.NoRank, c.Rank()-1)
		}
		time.Sleep(time.Hour)
		return nil
	})
}

// Rank 1 was waiting for the idle rank 0, but is itself what holds ranks 2 and 3 up.
func TestARankFrozenInItsWaitIsBlamed(t *testing.T) {
	t.Parallel()
	p := process{Role: "wait-in-line", Name: ranktest.FreshName(), Size: 4}
	peers := []*child{p.withRank(0).start(t), p.withRank(1).start(t), p.withRank(2).start(t)}
	err := p.withRank(3).run(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		peers[1].lines.Scan()
		peers[2].lines.Scan()
		expect.NoError(t, peers[1].Process.Signal(syscall.SIGSTOP))
		c.SetTimeout(300 * time.Millisecond)
		return weft.SendRecv(ctx, c, nil, []int{0}, weft.NoRank, 2)
	})
	ranktest.ExpectBlame(t, err, &weft.RankError{Ranks: []int{1}, WorldRanks: []int{1}, Call: "SendRecv", Sequence: 1, Err: context.DeadlineExceeded})
}

const stoppedTimeout = time.Second

func barrierWithTimeout(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error {
		c.SetTimeout(stoppedTimeout)
		go printWhenWaiting(c, stoppedTimeout/10)
		return c.Barrier(ctx)
	})
}

func TestTimeSpentStoppedDoesNotCount(t *testing.T) {
	t.Parallel()
	p := process{Role: "barrier-with-timeout", Name: ranktest.FreshName(), Size: 2}
	peer := p.withRank(1).start(t)
	expect.NoError(t, p.run(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		peer.lines.Scan()
		expect.NoError(t, peer.Process.Signal(syscall.SIGSTOP))
		time.Sleep(stoppedTimeout)
		expect.NoError(t, peer.Process.Signal(syscall.SIGCONT))
		time.Sleep(stoppedTimeout / 10) // time in which to give up, wrongly
		return c.Barrier(ctx)
	}))
	expect.NoError(t, peer.Wait())
}

// joinWithTimeout joins within N milliseconds. It prints a line once it has met all ranks but one.
func joinWithTimeout(ctx context.Context, p process) error {
	pipes := watchPipes()
	go func() {
		if pipes.awaitRanks(p.Size-1) == nil {
			fmt.Println("joining")
		}
	}()
	c, err := weft.Join(ctx, p.Name, p.Rank, p.Size, weft.Options{Timeout: time.Duration(p.N) * time.Millisecond})
	if err != nil {
		return err
	}
	return c.Close()
}

func TestTimeSpentStoppedDoesNotCountAgainstJoin(t *testing.T) {
	if testing.Short() {
		t.Skip("outwaits a timeout")
	}
	t.Parallel()
	const timeout = 2 * time.Second
	// Ranks 0 and 1 of one group have met; rank 1 of the other has yet to find its rank 0.
	met := process{Role: "join-with-timeout", Name: ranktest.FreshName(), Size: 3, N: int(timeout.Milliseconds())}
	alone := process{Role: met.Role, Name: ranktest.FreshName(), Size: 2, N: met.N}
	children := []*child{met.start(t), met.withRank(1).start(t), alone.withRank(1).start(t)}
	for _, c := range children {
		c.lines.Scan()
	}
	signalAll := func(signal syscall.Signal) {
		for _, c := range children {
			expect.NoError(t, c.Process.Signal(signal))
		}
	}
	signalAll(syscall.SIGSTOP)
	time.Sleep(timeout)
	signalAll(syscall.SIGCONT)
	time.Sleep(50 * time.Millisecond) // time in which to give up, wrongly
	for _, p := range []process{met.withRank(2), alone} {
		expect.NoError(t, p.run(t.Context(), func(context.Context, *weft.Comm) error { return nil }))
	}
	waitAll(t, children)
}
