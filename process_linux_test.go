package weft_test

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
	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func init() {
	roles["conform"] = func(ctx context.Context, p part) error {
		// Every case joins the same name, which the last has only just given up.
		for _, test := range conformance.Cases(conformance.Config{Seed: 7, Rounds: 18, MaxLen: p.N, RankOrder: true}) {
			if err := p.joined(ctx, test.Run); err != nil {
				return fmt.Errorf("%s: %w", test.Name, err)
			}
		}
		return nil
	}
	roles["idle"] = func(ctx context.Context, p part) error {
		return p.joined(ctx, func(context.Context, *weft.Comm) error {
			fmt.Println("joined")
			time.Sleep(time.Hour)
			return nil
		})
	}
	roles["sum-forever"] = func(ctx context.Context, p part) error {
		err := p.joined(ctx, func(ctx context.Context, c *weft.Comm) error { return sums(ctx, c, p, -1) })
		if errors.Is(err, weft.ErrPeerLost) {
			return nil
		}
		return err
	}
	roles["sum-once"] = func(ctx context.Context, p part) error {
		return p.joined(ctx, func(ctx context.Context, c *weft.Comm) error { return sums(ctx, c, p, 1) })
	}
	roles["sum-without-dev-shm"] = func(ctx context.Context, p part) error {
		if err := syscall.Mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=4k"); err != nil {
			return err
		}
		return roles["sum-once"](ctx, p)
	}
}

// sums all-reduces data that changes with each step, and checks every result. Negative steps is until an error.
func sums(ctx context.Context, c *weft.Comm, p part, steps int) error {
	src, err := floats(c, p.N, p.Alloc)
	if err != nil {
		return err
	}
	dst, err := floats(c, p.N, p.Alloc)
	if err != nil {
		return err
	}
	for step := 0; step != steps; step++ {
		for i := range src {
			src[i] = float32((step+i)&1023 + c.Rank())
		}
		if err := weft.AllReduce(ctx, c, src, dst, weft.Add); err != nil {
			return err
		}
		for i, got := range dst {
			if want := float32((step+i)&1023*p.Size + p.Size*(p.Size-1)/2); got != want {
				return fmt.Errorf("step %d: a nil error, but element %d is %v, want %v", step, i, got, want)
			}
		}
	}
	return nil
}

func TestProcessesConform(t *testing.T) {
	for _, size := range []int{2, 3} {
		waitAll(t, part{Role: "conform", Name: freshName(), Size: size, N: 1 << 19 / size}.startAll(t))
	}
}

func TestSixtyFourProcesses(t *testing.T) {
	if testing.Short() {
		t.Skip("starts 64 processes")
	}
	waitAll(t, part{Role: "sum-once", Name: freshName(), Size: 64, N: 100_000}.startAll(t))
}

func TestProcessesWithDifferentKernelsGetTheSameBits(t *testing.T) {
	p := part{Role: "conform", Name: freshName(), Size: 2, N: 1 << 16}
	first := p.start(t)
	t.Setenv("WEFT_KERNEL", "go")
	waitAll(t, []*child{first, p.as(1).start(t)})
}

func TestPeerKilledBeforeTheFirstExchange(t *testing.T) {
	for victim := range 2 {
		p := part{Role: "idle", Name: freshName(), Size: 2}
		peer := p.as(victim).start(t)
		err := p.as(1-victim).joined(t.Context(), func(ctx context.Context, c *weft.Comm) error {
			peer.kill()
			return c.Barrier(ctx)
		})
		expect.Error(t, err, weft.ErrPeerLost, fmt.Sprintf("rank %d has exited", victim))
	}
}

func TestPeerKilledWhileTheGroupForms(t *testing.T) {
	for victim := range 2 {
		p := part{Role: "idle", Name: freshName(), Size: 3}
		peer := p.as(victim).start(t)
		defer time.AfterFunc(time.Second, peer.kill).Stop()
		_, err := weft.Join(t.Context(), p.Name, 1-victim, p.Size, watchdog)
		expect.Error(t, err, weft.ErrPeerLost, fmt.Sprintf("rank %d exited", victim))
	}
}

// killMidTransfer returns how long the survivor took to hear of the death.
func killMidTransfer(tb testing.TB, random *rand.Rand) time.Duration {
	tb.Helper()
	p := part{
		Role: "sum-forever", Name: freshName(), Size: 2 + random.IntN(4)/3,
		N: []int{4, 1000, 100_000, 1 << 20}[random.IntN(4)], Alloc: random.IntN(2) == 0,
	}
	order := random.Perm(p.Size)
	victim := p.as(order[0]).start(tb)
	var others []*child
	for _, rank := range order[2:] {
		others = append(others, p.as(rank).start(tb))
	}
	killed, delay := make(chan time.Time, 1), time.Duration(random.Int64N(int64(20*time.Millisecond)))
	err := p.as(order[1]).joined(tb.Context(), func(ctx context.Context, c *weft.Comm) error {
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
	random, kills := rand.New(rand.NewPCG(*seed, 0)), 100
	if testing.Short() {
		kills = 10
	}
	for range kills {
		t.Run("", func(t *testing.T) { killMidTransfer(t, random) })
	}
}

func TestFrozenPeerIsNamed(t *testing.T) {
	for _, byContext := range []bool{false, true} {
		p := part{Role: "sum-forever", Name: freshName(), Size: 2, N: 1 << 20, Alloc: byContext}
		peer := p.as(1).start(t)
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

func TestRankThatNeverJoinsIsNamed(t *testing.T) {
	for absent, present := range [][]int{{1, 2}, {0, 2}, {0, 1}} {
		name, errs := freshName(), make(chan error)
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

func TestLargeExchangeNeedsNoDevShm(t *testing.T) {
	if testing.Short() {
		t.Skip("exchanges 256 MiB")
	}
	for _, alloc := range []bool{false, true} {
		p := part{Role: "sum-without-dev-shm", Name: freshName(), Size: 2, N: 256 << 20 / 4, Alloc: alloc}
		var children []*child
		for rank := range p.Size {
			c, err := p.as(rank).tryStart(t, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS})
			if err != nil {
				t.Skipf("may not make a mount namespace: %v", err)
			}
			children = append(children, c)
		}
		waitAll(t, children)
	}
}

func TestNothingRemainsAfterEveryRankIsKilled(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		p := part{Role: "idle", Name: freshName(), Size: 3}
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

func TestIntrudersAreRefusedAndTheGroupStillForms(t *testing.T) {
	p := part{Role: "idle", Name: freshName(), Size: 3}
	first := p.start(t)
	_, err := weft.Join(t.Context(), p.Name, 1, 2, watchdog)
	expect.Error(t, err, weft.ErrMismatch, p.Name, "size 2", "size 3")
	_, err = weft.Join(t.Context(), p.Name, 0, 3, watchdog)
	expect.Error(t, err, nil, p.Name, "rank 0 is claimed twice")

	p.as(1).start(t)
	p.as(2).start(t)
	if !first.lines.Scan() {
		t.Fatal("the group did not form")
	}
	_, err = weft.Join(t.Context(), p.Name, 2, 3, watchdog)
	expect.Error(t, err, nil, p.Name, "rank 2 is claimed twice")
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
			expect.NoError(t, place{joined: true}.run(t, 3, watchdog, test.Run))
		}
		_, err := weft.Join(t.Context(), freshName(), 0, 2, weft.Options{Timeout: time.Millisecond})
		expect.Error(t, err, context.DeadlineExceeded)
	}
	cycle()
	before, _ := count()
	cycle()
	if after, mappings := count(); after > before || mappings > 0 {
		t.Errorf("%d descriptors became %d, and %d mappings remain", before, after, mappings)
	}
}
