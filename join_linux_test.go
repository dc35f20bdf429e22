package weft_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func init() {
	roles["fork-and-idle"] = func(ctx context.Context, p part) error {
		return p.joined(ctx, func(context.Context, *weft.Comm) error { return forkAndIdle() })
	}
	roles["fork-while-joining"] = func(ctx context.Context, p part) error {
		go func() { _, _ = weft.Join(ctx, p.Name, p.Rank, p.Size, watchdog) }()
		for !holdsAPeersLifeline() {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(200 * time.Millisecond) // and has answered with its own
		return forkAndIdle()
	}
	roles["join-short-of-files"] = func(ctx context.Context, p part) error {
		open, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			return err
		}
		limit := uint64(len(open) + p.N)
		if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
			return err
		}
		_, err = weft.Join(ctx, p.Name, p.Rank, p.Size, watchdog)
		fmt.Println(err)
		return nil
	}
	roles["join-impatiently"] = func(ctx context.Context, p part) error {
		fmt.Println("joining")
		c, err := weft.Join(ctx, p.Name, p.Rank, p.Size, weft.Options{Timeout: time.Duration(p.N) * time.Millisecond})
		if err != nil {
			return err
		}
		return c.Close()
	}
}

// holdsAPeersLifeline reports whether this process has a pidfd beside its own.
func holdsAPeersLifeline() bool {
	files, _ := filepath.Glob("/proc/self/fd/*")
	pidfds := 0
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.Contains(target, "pidfd") {
			pidfds++
		}
	}
	return pidfds > 1
}

func forkAndIdle() error {
	if errno := fork(); errno != 0 {
		return errno
	}
	fmt.Println("forked")
	time.Sleep(time.Hour)
	return nil
}

// fork leaves a child that holds all descriptors until the standard input ends. The child has no Go runtime.
//
//go:nosplit
//go:norace
func fork() syscall.Errno {
	var b byte
	pid, _, errno := syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if errno == 0 && pid == 0 {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_READ, 0, uintptr(unsafe.Pointer(&b)), 1, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(syscall.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
	return errno
}

func TestAForkedChildDoesNotHideADeath(t *testing.T) {
	fd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		t.Skipf("there are no pidfds: %v", err)
	}
	expect.NoError(t, unix.Close(fd))
	for role, size := range map[string]int{"fork-and-idle": 2, "fork-while-joining": 3} {
		for victim := range 2 {
			p := part{Role: role, Name: freshName(), Size: size}
			peer := p.as(victim).start(t)
			go func() {
				peer.lines.Scan()
				_ = peer.Process.Kill() // its input stays open, and its child alive, until the test ends
			}()
			err := p.as(1-victim).joined(t.Context(), func(ctx context.Context, c *weft.Comm) error { return c.Barrier(ctx) })
			expect.Error(t, err, weft.ErrPeerLost, fmt.Sprint("rank ", victim), "exited")
		}
	}
}

func TestTimeSpentStoppedDoesNotCountAgainstJoin(t *testing.T) {
	if testing.Short() {
		t.Skip("outwaits a timeout")
	}
	t.Parallel()
	const timeout = 2 * time.Second
	// Ranks 0 and 1 of one group have met; rank 1 of the other has yet to find its rank 0.
	met := part{Role: "join-impatiently", Name: freshName(), Size: 3, N: int(timeout.Milliseconds())}
	alone := part{Role: met.Role, Name: freshName(), Size: 2, N: met.N}
	children := []*child{met.start(t), met.as(1).start(t), alone.as(1).start(t)}
	for _, c := range children {
		c.lines.Scan()
	}
	for _, step := range []struct {
		after  time.Duration
		signal syscall.Signal
	}{{50 * time.Millisecond, syscall.SIGSTOP}, {timeout, syscall.SIGCONT}} {
		time.Sleep(step.after)
		for _, c := range children {
			expect.NoError(t, c.Process.Signal(step.signal))
		}
	}
	time.Sleep(50 * time.Millisecond)
	for _, p := range []part{met.as(2), alone} {
		expect.NoError(t, p.joined(t.Context(), func(context.Context, *weft.Comm) error { return nil }))
	}
	waitAll(t, children)
}

func TestRanksHearThatRankZeroHasRunOutOfFiles(t *testing.T) {
	const ranks = 8
	for spare := 12; spare < 15; spare++ { // it runs out at each of the descriptors that a rank takes
		p := part{Role: "join-short-of-files", Name: freshName(), Size: ranks, N: spare}
		first := p.start(t)
		ctx, cancel := context.WithCancel(t.Context())
		errs := make(chan error)
		for rank := 1; rank < ranks; rank++ {
			go func() {
				_, err := weft.Join(ctx, p.Name, rank, ranks, watchdog)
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

func TestAJoinThatHearsNobodySaysWhatRanksMustShare(t *testing.T) {
	for dir, words := range map[string]string{"": "a user and a network namespace", t.TempDir(): "a user and the folder"} {
		for rank := range 2 {
			_, err := weft.Join(t.Context(), freshName(), rank, 2, weft.Options{Timeout: time.Millisecond, Dir: dir})
			expect.Error(t, err, context.DeadlineExceeded, fmt.Sprint("waiting for rank ", 1-rank), words)
		}
	}
}
