package processtest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func idle(ctx context.Context, p process) error {
	return p.run(ctx, func(context.Context, *weft.Comm) error {
		fmt.Println("joined")
		time.Sleep(time.Hour)
		return nil
	})
}

func sumForever(ctx context.Context, p process) error {
	err := p.run(ctx, func(ctx context.Context, c *weft.Comm) error { return sums(ctx, c, p, -1) })
	if errors.Is(err, weft.ErrPeerLost) {
		return nil
	}
	return err
}

func TestPeerKilledBeforeTheFirstExchange(t *testing.T) {
	for victim := range 2 {
		p := process{Role: "idle", Name: ranktest.FreshName(), Size: 2}
		peer := p.withRank(victim).start(t)
		err := p.withRank(1-victim).run(t.Context(), func(ctx context.Context, c *weft.Comm) error {
			peer.kill()
			return c.Barrier(ctx)
		})
		expect.Error(t, err, weft.ErrPeerLost, fmt.Sprintf("rank %d has exited", victim))
	}
}

func TestPeerKilledWhileTheGroupForms(t *testing.T) {
	for victim := range 2 {
		p := process{Role: "idle", Name: ranktest.FreshName(), Size: 3}
		peer := p.withRank(victim).start(t)
		pipes, joined := watchPipes(), p.withRank(1-victim).goJoin(t.Context())
		expect.NoError(t, pipes.awaitRanks(2))
		peer.kill()
		err := <-joined
		expect.Error(t, err, weft.ErrPeerLost, fmt.Sprintf("rank %d exited", victim))
	}
}

// killMidTransfer returns how long the survivor took to hear of the death.
func killMidTransfer(tb testing.TB, random *rand.Rand) time.Duration {
	tb.Helper()
	p := process{
		Role: "sum-forever", Name: ranktest.FreshName(), Size: 2 + random.IntN(4)/3,
		N: []int{4, 1000, 100_000, 1 << 20}[random.IntN(4)], Alloc: random.IntN(2) == 0,
	}
	order := random.Perm(p.Size)
	victim := p.withRank(order[0]).start(tb)
	var others []*child
	for _, rank := range order[2:] {
		others = append(others, p.withRank(rank).start(tb))
	}
	killed, delay := make(chan time.Time, 1), time.Duration(random.Int64N(int64(20*time.Millisecond)))
	err := p.withRank(order[1]).run(tb.Context(), func(ctx context.Context, c *weft.Comm) error {
		time.AfterFunc(delay, func() {
			killed <- time.Now()
			victim.kill()
		})
		return sums(ctx, c, p, -1)
	})
	expect.Error(tb, err, weft.ErrPeerLost, fmt.Sprint("rank ", order[0]))
	took := time.Since(<-killed)
	waitAll(tb, others)
	return took
}

func TestPeerKilledMidTransfer(t *testing.T) {
	random, kills := rand.New(rand.NewPCG(*ranktest.Seed, 0)), 100
	if testing.Short() {
		kills = 10
	}
	for range kills {
		t.Run("", func(t *testing.T) { killMidTransfer(t, random) })
	}
}

// killOnTree kills one process of a group that is summing, while this one is another of its ranks.
func killOnTree(t *testing.T, random *rand.Rand, size int) {
	p := process{Role: "sum-forever", OwnCPUs: true, Name: ranktest.FreshName(), Size: size, N: []int{4, 100, 1000, 100_000}[random.IntN(4)], Alloc: random.IntN(2) == 0}
	victim := random.IntN(size)
	if random.IntN(2) == 0 {
		victim &^= 7 // one that relays
	}
	survivor, target := (victim+1+random.IntN(size-1))%size, p.withRank(victim).start(t)
	var others []*child
	for rank := range size {
		if rank != victim && rank != survivor {
			others = append(others, p.withRank(rank).start(t))
		}
	}
	delay := time.Duration(random.Int64N(int64(20 * time.Millisecond)))
	err := p.withRank(survivor).run(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		if err := sums(ctx, c, p, 1); err != nil { // all have joined
			return err
		}
		time.AfterFunc(delay, target.kill)
		return sumsFrom(ctx, c, p, 1, -1)
	})
	expect.Error(t, err, weft.ErrPeerLost, fmt.Sprintf("rank %d has exited", victim))
	waitAll(t, others)
}

func TestPeerKilledOnTheTree(t *testing.T) {
	random := rand.New(rand.NewPCG(*ranktest.Seed, 0))
	for _, size := range processSizes(t, 10) {
		kills := max(60/size, 1)
		if *ranktest.TreeRanks != "" {
			kills += 5
		}
		for range kills {
			t.Run(fmt.Sprint(size), func(t *testing.T) { killOnTree(t, random, size) })
		}
	}
}

func TestDoneTellsAnIdleRankOfAKill(t *testing.T) {
	t.Parallel()
	p := process{Role: "idle", Name: ranktest.FreshName(), Size: 2}
	peer := p.withRank(1).start(t)
	err := p.run(t.Context(), func(_ context.Context, c *weft.Comm) error {
		done := c.Done()
		expect.NoError(t, c.Err())
		peer.kill()
		<-done
		return c.Err()
	})
	expect.Error(t, err, weft.ErrPeerLost, "rank 1 has exited")
	ranktest.ExpectBlame(t, err, &weft.RankError{Ranks: []int{1}, WorldRanks: []int{1}, Err: weft.ErrPeerLost})
}

func TestNothingRemainsAfterEveryRankIsKilled(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		p := process{Role: "idle", Name: ranktest.FreshName(), Size: 3}
		sum := sha256.Sum256([]byte(p.Name))
		sockets := func() int {
			table, err := os.ReadFile("/proc/net/unix")
			expect.NoError(t, err)
			return strings.Count(string(table), fmt.Sprintf("%x", sum[:16]))
		}
		children := p.startAll(t)
		for _, c := range children {
			c.lines.Scan()
		}
		if sockets() == 0 {
			t.Fatal("the running group's sockets are not visible, so their absence would prove nothing")
		}
		for _, c := range children {
			maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", c.Process.Pid))
			expect.NoError(t, err)
			for line := range strings.Lines(string(maps)) {
				if strings.Contains(line, " rw-s ") && !strings.Contains(line, "/memfd:weft") {
					t.Errorf("a rank shares a named file: %s", line)
				}
			}
			expect.NoError(t, c.Process.Signal(signal))
			_ = c.Wait()
		}
		if n := sockets(); n > 0 {
			t.Errorf("%d sockets remain after %v", n, signal)
		}
		p.Role = "sum-once"
		waitAll(t, p.startAll(t))
	}
}

// BenchmarkPeerKilled reports the longest that a rank took to hear of a peer's kill -9.
func BenchmarkPeerKilled(b *testing.B) {
	random, worst := rand.New(rand.NewPCG(*ranktest.Seed, 0)), time.Duration(0)
	for b.Loop() {
		worst = max(worst, killMidTransfer(b, random))
	}
	b.ReportMetric(float64(worst)/float64(time.Millisecond), "worst-ms")
}
