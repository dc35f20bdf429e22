package weft_test

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

const stoppedTimeout = time.Second

func init() {
	// Each rank waits for the one before it, and the first is idle.
	roles["wait-in-line"] = func(ctx context.Context, p part) error {
		return p.joined(ctx, func(ctx context.Context, c *weft.Comm) error {
			fmt.Println("joined")
			if c.Rank() > 0 {
				_ = weft.SendRecv(ctx, c, nil, []int{0}, weft.NoRank, c.Rank()-1)
			}
			time.Sleep(time.Hour)
			return nil
		})
	}
	roles["outlast-a-stop"] = func(ctx context.Context, p part) error {
		return p.joined(ctx, func(ctx context.Context, c *weft.Comm) error {
			c.SetTimeout(stoppedTimeout)
			fmt.Println("joined")
			return c.Barrier(ctx)
		})
	}
}

func TestTimeSpentStoppedDoesNotCount(t *testing.T) {
	t.Parallel()
	p := part{Role: "outlast-a-stop", Name: freshName(), Size: 2}
	peer := p.as(1).start(t)
	expect.NoError(t, p.joined(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		peer.lines.Scan()
		time.Sleep(stoppedTimeout / 10)
		expect.NoError(t, peer.Process.Signal(syscall.SIGSTOP))
		time.Sleep(stoppedTimeout)
		expect.NoError(t, peer.Process.Signal(syscall.SIGCONT))
		time.Sleep(stoppedTimeout / 10)
		return c.Barrier(ctx)
	}))
	expect.NoError(t, peer.Wait())
}

// Rank 1 was waiting for the idle rank 0, but is itself what holds ranks 2 and 3 up.
func TestARankFrozenInItsWaitIsBlamed(t *testing.T) {
	t.Parallel()
	p := part{Role: "wait-in-line", Name: freshName(), Size: 4}
	peers := []*child{p.as(0).start(t), p.as(1).start(t), p.as(2).start(t)}
	err := p.as(3).joined(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		peers[1].lines.Scan()
		peers[2].lines.Scan()
		time.Sleep(100 * time.Millisecond)
		expect.NoError(t, peers[1].Process.Signal(syscall.SIGSTOP))
		c.SetTimeout(300 * time.Millisecond)
		return weft.SendRecv(ctx, c, nil, []int{0}, weft.NoRank, 2)
	})
	expectBlame(t, err, &weft.RankError{Ranks: []int{1}, WorldRanks: []int{1}, Call: "SendRecv", Sequence: 1, Err: context.DeadlineExceeded})
}

func TestDoneTellsAnIdleRankOfAKill(t *testing.T) {
	t.Parallel()
	p := part{Role: "idle", Name: freshName(), Size: 2}
	peer := p.as(1).start(t)
	err := p.joined(t.Context(), func(_ context.Context, c *weft.Comm) error {
		done := c.Done()
		expect.NoError(t, c.Err())
		peer.kill()
		<-done
		return c.Err()
	})
	expect.Error(t, err, weft.ErrPeerLost, "rank 1 has exited")
	expectBlame(t, err, &weft.RankError{Ranks: []int{1}, WorldRanks: []int{1}, Err: weft.ErrPeerLost})
}
