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
}

func inDir(dir string) weft.Options { return weft.Options{Timeout: watchdog.Timeout, Dir: dir} }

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
