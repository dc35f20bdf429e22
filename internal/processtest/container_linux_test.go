package processtest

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

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func sumFromEnv(ctx context.Context, p process) error {
	for name, value := range map[string]string{"WEFT_JOB": p.Name, "WEFT_RANK": fmt.Sprint(p.Rank), "WEFT_SIZE": fmt.Sprint(p.Size)} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	c, err := weft.JoinEnv(ctx, ranktest.Watchdog)
	if err != nil {
		return err
	}
	defer c.Close()
	return sums(ctx, c, p, 2)
}

func idleInDir(ctx context.Context, p process) error {
	if _, err := weft.Join(ctx, p.Name, p.Rank, p.Size, ranktest.InDir(os.Getenv("WEFT_DIR"))); err != nil {
		return err
	}
	fmt.Println("joined")
	time.Sleep(time.Hour)
	return nil
}

func awaitSocket(t *testing.T, dir string) fs.FileInfo {
	t.Helper()
	for deadline := time.Now().Add(ranktest.Watchdog.Timeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			info, err := entries[0].Info()
			expect.NoError(t, err)
			return info
		}
	}
	t.Fatal("rank 0 made no socket")
	return nil
}

// startInContainer starts the process in network and pid namespaces of its own.
func (p process) startInContainer(t *testing.T) *child {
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
	p := process{Role: "sum-from-env", Name: ranktest.FreshName(), Size: 3, N: 10_000, Alloc: true}

	killed := p.startInContainer(t)
	if mode := awaitSocket(t, dir).Mode(); mode != fs.ModeSocket|0o600 {
		t.Errorf("the socket's mode is %v", mode)
	}
	killed.kill()
	waitAll(t, []*child{p.withRank(2).startInContainer(t), p.withRank(1).startInContainer(t), p.startInContainer(t)})
	ranktest.ExpectEmptyDir(t, dir)
}

func TestContainersDetectASecondRankZeroAndAKill(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("WEFT_DIR", dir)
	p := process{Role: "idle-in-dir", Name: ranktest.FreshName(), Size: 2}
	first := p.startInContainer(t)
	awaitSocket(t, dir)
	if !testing.Short() {
		_, err := weft.Join(t.Context(), p.Name, 0, 2, ranktest.InDir(dir))
		expect.Error(t, err, nil, "rank 0 is claimed twice")
	}
	c, err := weft.Join(t.Context(), p.Name, 1, 2, ranktest.InDir(dir))
	expect.NoError(t, err)
	defer c.Close()
	first.lines.Scan()
	first.kill()
	expect.Error(t, c.Barrier(t.Context()), weft.ErrPeerLost, "rank 0 has exited")
	ranktest.ExpectEmptyDir(t, dir)
}

func TestAnotherUserCannotReachTheSocketInAFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to act as another user")
	}
	dir := t.TempDir()
	expect.NoError(t, os.Chmod(dir, 0o777))
	t.Setenv("WEFT_DIR", dir)
	t.Chdir(dir)
	process{Role: "idle-in-dir", Name: ranktest.FreshName(), Size: 2}.start(t)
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
