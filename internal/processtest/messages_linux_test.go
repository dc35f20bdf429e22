package processtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// nthMessage has up to most elements, which differ from those of its neighbours.
func nthMessage(buffer []int32, n, most int) []int32 {
	buffer = buffer[:0]
	for i := range n * 7919 % (most + 1) {
		buffer = append(buffer, int32(n+i))
	}
	return buffer
}

func sendForever(ctx context.Context, c *weft.Comm, to, most int, sent func(n int)) error {
	var buffer []int32
	for n := 0; ; n++ {
		buffer = nthMessage(buffer, n, most)
		if err := weft.Send(ctx, c, buffer, to, n); err != nil {
			return err
		}
		sent(n)
	}
}

// recvForever returns how many messages came, whole and in order, before an error.
func recvForever(ctx context.Context, c *weft.Comm, from, most int) (n int, err error) {
	var got, want []int32
	for ; ; n++ {
		var envelope weft.Envelope
		if got, envelope, err = weft.Recv(ctx, c, got, from, weft.AnyTag); err != nil {
			return n, err
		}
		if want = nthMessage(want, n, most); envelope.Tag != n || !slices.Equal(got, want) {
			return n, fmt.Errorf("message %d has tag %d and %d elements, want %d others", n, envelope.Tag, len(got), len(want))
		}
	}
}

// messagesForever sends to rank 0 and receives from it, and prints the number of each message whose Send has returned.
func messagesForever(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error {
		failed := make(chan error)
		go func() { failed <- sendForever(ctx, c, 0, p.N, func(n int) { fmt.Println(n) }) }()
		go func() {
			_, err := recvForever(ctx, c, 0, p.N)
			failed <- err
		}()
		return <-failed
	})
}

// echo answers rank 0 until that leaves.
func echo(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error {
		for c.SetTimeout(-1); ; {
			got, _, err := weft.Recv[int32](ctx, c, nil, 0, 0)
			if errors.Is(err, weft.ErrPeerLost) {
				return nil
			}
			if err = errors.Join(err, weft.Send(ctx, c, got, 0, 0)); err != nil {
				return err
			}
		}
	})
}

// killAmidMessages kills rank 1 while it sends and receives. Rank 0 receives meanwhile, or only afterwards.
func killAmidMessages(t *testing.T, random *rand.Rand) {
	p := process{Role: "messages-forever", Name: ranktest.FreshName(), Size: 3, N: []int{8, 3000, 100_000, 1 << 20}[random.IntN(4)]}
	victim, bystander := p.withRank(1).start(t), process{Role: "echo", Name: p.Name, Rank: 2, Size: 3}.start(t)
	from, afterwards := [...]int{1, weft.AnyRank}[random.IntN(2)], random.IntN(3) == 0
	delay, acknowledged := time.Duration(random.Int64N(int64(30*time.Millisecond))), make(chan int, 1)
	go func() {
		last := -1
		for victim.lines.Scan() {
			last, _ = strconv.Atoi(victim.lines.Text())
		}
		acknowledged <- last + 1
	}()
	expect.NoError(t, p.run(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		time.AfterFunc(delay, func() { _ = victim.Process.Kill() })
		sending := make(chan error, 1)
		go func() { sending <- sendForever(ctx, c, 1, p.N, func(int) {}) }()
		if afterwards {
			sending <- <-sending
		}
		received, err := recvForever(ctx, c, from, p.N)
		ranktest.ExpectBlame(t, err, &weft.RankError{Ranks: []int{1}, WorldRanks: []int{1}, Call: "Recv", Err: weft.ErrPeerLost})
		ranktest.ExpectBlame(t, <-sending, &weft.RankError{Ranks: []int{1}, WorldRanks: []int{1}, Call: "Send", Err: weft.ErrPeerLost})
		if sent := <-acknowledged; received < sent {
			t.Errorf("%d messages came, but %d Sends had returned nil", received, sent)
		}
		// Rank 2 is not listening for this, so it fits only if the budget has come back.
		if err := errors.Join(weft.Send(ctx, c, make([]byte, 4<<20), 2, 1), weft.Send(ctx, c, []int32{7}, 2, 0)); err != nil {
			return err
		}
		if from != weft.AnyRank {
			from = 2
		}
		got, _, err := weft.Recv[int32](ctx, c, nil, from, 0)
		if err == nil && !slices.Equal(got, []int32{7}) {
			err = fmt.Errorf("the echo is %v", got)
		}
		return err
	}))
	waitAll(t, []*child{bystander})
}

func TestRankKilledAmidMessages(t *testing.T) {
	random, kills := rand.New(rand.NewPCG(*ranktest.Seed, 0)), 30
	if testing.Short() {
		kills = 4
	}
	for range kills {
		t.Run("", func(t *testing.T) { killAmidMessages(t, random) })
	}
}

func TestKilledReceiversHoldNoMemory(t *testing.T) {
	const bytes = 4 << 20
	p := process{Role: "echo", Name: ranktest.FreshName(), Size: 6}
	peers := make([]*child, p.Size)
	for rank := 1; rank < p.Size; rank++ {
		peers[rank] = p.withRank(rank).start(t)
	}
	expect.NoError(t, p.run(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		src, used := make([]byte, bytes), make([]int64, p.Size)
		for to := 1; to < p.Size; to++ { // each passes over the long message
			err := errors.Join(weft.Send(ctx, c, src, to, 1), weft.Send[int32](ctx, c, nil, to, 0))
			_, _, echoErr := weft.Recv[int32](ctx, c, nil, to, 0)
			expect.NoError(t, errors.Join(err, echoErr))
			peers[to].kill()
			_, _, err = weft.Recv[int32](ctx, c, nil, to, 0)
			expect.Error(t, err, weft.ErrPeerLost)
			_, used[to], err = ranktest.MemoryUsage()
			expect.NoError(t, err)
		}
		if used[p.Size-1]-used[1] > bytes*3/4 {
			t.Errorf("the shared memory after each kill is %v", used[1:])
		}
		return nil
	}))
}

func splitAndIdle(ctx context.Context, p process) error {
	return p.run(ctx, func(ctx context.Context, c *weft.Comm) error {
		_, err := c.Split(ctx, 0, 0)
		if err == nil {
			err = weft.Send[byte](ctx, c, nil, 0, 0)
			time.Sleep(time.Hour)
		}
		return err
	})
}

func TestTheLastLiveRankToCloseFreesAChildsMessages(t *testing.T) {
	const bytes = 8 << 20
	p := process{Role: "split-and-idle", Name: ranktest.FreshName(), Size: 2}
	peer := p.withRank(1).start(t)
	expect.NoError(t, p.run(t.Context(), func(ctx context.Context, c *weft.Comm) error {
		child, err := c.Split(ctx, 0, 0)
		expect.NoError(t, err)
		_, _, err = weft.Recv[byte](ctx, c, nil, 1, 0)
		_, before, usageErr := ranktest.MemoryUsage()
		expect.NoError(t, errors.Join(err, usageErr, weft.Send(ctx, child, make([]byte, bytes), 1, 0)))
		peer.kill()
		expect.NoError(t, child.Close())
		_, after, err := ranktest.MemoryUsage()
		if after-before > bytes/8 {
			t.Errorf("shared memory has grown by %d bytes", after-before)
		}
		return err
	}))
}

func TestAPollHearsOfAKill(t *testing.T) {
	t.Parallel()
	p := process{Role: "idle", Name: ranktest.FreshName(), Size: 2}
	peer := p.withRank(1).start(t)
	err := p.run(t.Context(), func(ctx context.Context, c *weft.Comm) (err error) {
		ended, cancel := context.WithCancel(ctx)
		cancel()
		for start := time.Now(); time.Since(start) < ranktest.Watchdog.Timeout; peer.kill() {
			if _, _, err = weft.Recv[byte](ended, c, nil, weft.AnyRank, 0); !errors.Is(err, context.Canceled) {
				break
			}
		}
		return err
	})
	expect.Error(t, err, weft.ErrPeerLost, "rank 1 has exited")
}

// BenchmarkIdleManager reports the share of a CPU that a rank uses while it waits three seconds for any of 32 processes.
func BenchmarkIdleManager(b *testing.B) {
	for name, every := range map[string]time.Duration{"blocking": 3 * time.Second, "polling-every-50ms": 50 * time.Millisecond} {
		b.Run(name, func(b *testing.B) {
			p := process{Role: "echo", Name: ranktest.FreshName(), Size: 33}
			for rank := 1; rank < p.Size; rank++ {
				p.withRank(rank).start(b)
			}
			expect.NoError(b, p.run(b.Context(), func(ctx context.Context, c *weft.Comm) error {
				for to := 1; to < p.Size; to++ {
					expect.NoError(b, weft.Send(ctx, c, []int32{1}, to, 0))
					_, _, err := weft.Recv[int32](ctx, c, nil, weft.AnyRank, 0)
					expect.NoError(b, err)
				}
				before := cpuTime()
				for b.Loop() {
					for range 3 * time.Second / every {
						ctx, cancel := context.WithTimeout(ctx, every)
						_, _, err := weft.Recv[int32](ctx, c, nil, weft.AnyRank, 0)
						cancel()
						expect.Error(b, err, context.DeadlineExceeded)
					}
				}
				b.ReportMetric(100*float64(cpuTime()-before)/float64(b.Elapsed()), "%cpu")
				return nil
			}))
		})
	}
}
