package weft_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

var _ map[weft.Options]bool // programs may compare Options

func init() {
	roles["sum-from-env"] = func(ctx context.Context, p part) error {
		for name, value := range map[string]string{"WEFT_JOB": p.Name, "WEFT_RANK": fmt.Sprint(p.Rank), "WEFT_SIZE": fmt.Sprint(p.Size)} {
			if err := os.Setenv(name, value); err != nil {
				return err
			}
		}
		c, err := weft.JoinEnv(ctx, watchdog)
		if err != nil {
			return err
		}
		defer c.Close()
		return sums(ctx, c, p, 2)
	}
	roles["idle-in-dir"] = func(ctx context.Context, p part) error {
		if _, err := weft.Join(ctx, p.Name, p.Rank, p.Size, inDir(os.Getenv("WEFT_DIR"))); err != nil {
			return err
		}
		fmt.Println("joined")
		time.Sleep(time.Hour)
		return nil
	}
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

func inDir(dir string) weft.Options { return weft.Options{Timeout: watchdog.Timeout, Dir: dir} }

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

func expectEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("the folder holds %v: %v", entries, err)
	}
}

func awaitSocket(t *testing.T, dir string) fs.FileInfo {
	t.Helper()
	for deadline := time.Now().Add(watchdog.Timeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			info, err := entries[0].Info()
			expect.NoError(t, err)
			return info
		}
	}
	t.Fatal("rank 0 made no socket")
	return nil
}

// contain starts a part in network and pid namespaces of its own.
func (p part) contain(t *testing.T) *child {
	t.Helper()
	attributes := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID}
	if os.Geteuid() != 0 {
		attributes.Cloneflags |= syscall.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	}
	c, err := p.tryStart(t, attributes)
	if err != nil {
		t.Skipf("may not make namespaces: %v", err)
	}
	return c
}

func TestContainersMeetInAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("longer than an address ", 8))
	expect.NoError(t, os.Mkdir(dir, 0o700))
	t.Setenv("WEFT_DIR", dir)
	p := part{Role: "sum-from-env", Name: freshName(), Size: 3, N: 10_000, Alloc: true}

	killed := p.contain(t)
	if mode := awaitSocket(t, dir).Mode(); mode != fs.ModeSocket|0o600 {
		t.Errorf("the socket's mode is %v", mode)
	}
	killed.kill()
	waitAll(t, []*child{p.as(2).contain(t), p.as(1).contain(t), p.contain(t)})
	expectEmpty(t, dir)
}

func TestAContainerIsRefusedASecondRankZeroAndMissedWhenKilled(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("WEFT_DIR", dir)
	p := part{Role: "idle-in-dir", Name: freshName(), Size: 2}
	first := p.contain(t)
	awaitSocket(t, dir)
	if !testing.Short() {
		_, err := weft.Join(t.Context(), p.Name, 0, 2, inDir(dir))
		expect.Error(t, err, nil, "rank 0 is claimed twice")
	}
	c, err := weft.Join(t.Context(), p.Name, 1, 2, inDir(dir))
	expect.NoError(t, err)
	defer c.Close()
	first.lines.Scan()
	first.kill()
	expect.Error(t, c.Barrier(t.Context()), weft.ErrPeerLost, "rank 0 has exited")
	expectEmpty(t, dir)
}

func TestANameBelongsToItsFolder(t *testing.T) {
	name, dirs := freshName(), []string{"", t.TempDir(), t.TempDir()}
	for _, dir := range dirs {
		c, err := weft.Join(t.Context(), name, 0, 1, inDir(dir))
		expect.NoError(t, err)
		defer c.Close()
	}
	_, err := weft.Join(t.Context(), name, 0, 1, inDir(dirs[1]+"/."))
	expect.Error(t, err, nil, "rank 0 is claimed twice")
}

func TestAJoinThatFailsLeavesNothingInTheFolder(t *testing.T) {
	dir := t.TempDir()
	_, err := weft.Join(t.Context(), freshName(), 0, 2, weft.Options{Timeout: time.Millisecond, Dir: dir})
	expect.Error(t, err, context.DeadlineExceeded)
	for bad, want := range map[string]error{dir + "/absent": fs.ErrNotExist, os.DevNull: syscall.ENOTDIR} {
		_, err = weft.Join(t.Context(), freshName(), 1, 2, inDir(bad))
		expect.Error(t, err, want, "the folder to meet in", bad)
	}
	expectEmpty(t, dir)
}

func TestAnotherUserCannotReachTheSocketInAFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to act as another user")
	}
	dir := t.TempDir()
	expect.NoError(t, os.Chmod(dir, 0o777))
	t.Setenv("WEFT_DIR", dir)
	t.Chdir(dir)
	part{Role: "idle-in-dir", Name: freshName(), Size: 2}.start(t)
	socket, answer := awaitSocket(t, dir).Name(), make(chan error)
	go func() {
		runtime.LockOSThread() // the user changes for this thread alone
		const nobody = 65534
		_ = unix.Setfsuid(nobody)
		defer unix.Setfsuid(0) //nolint:errcheck // it reports no failure
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)
		defer unix.Close(fd)
		answer <- unix.Connect(fd, &unix.SockaddrUnix{Name: socket})
	}()
	expect.Error(t, <-answer, unix.EACCES)
}
