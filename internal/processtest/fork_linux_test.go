package processtest

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func forkAfterJoining(ctx context.Context, p process) error {
	return p.run(ctx, func(context.Context, *weft.Comm) error { return forkAndIdle() })
}

func forkWhileJoining(ctx context.Context, p process) error {
	pipes := watchPipes()
	p.goJoin(ctx)
	if err := pipes.awaitRanks(2); err != nil {
		return err
	}
	return forkAndIdle()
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
			p := process{Role: role, Name: ranktest.FreshName(), Size: size}
			peer := p.withRank(victim).start(t)
			pipes, result := watchPipes(), make(chan error, 1)
			go func() {
				result <- p.withRank(1-victim).run(t.Context(), func(ctx context.Context, c *weft.Comm) error { return c.Barrier(ctx) })
			}()
			expect.NoError(t, pipes.awaitRanks(2))
			peer.lines.Scan()
			expect.NoError(t, peer.Process.Kill()) // its input stays open, and its child alive, until the test ends
			err := <-result
			expect.Error(t, err, weft.ErrPeerLost, fmt.Sprint("rank ", victim), "exited")
		}
	}
}
