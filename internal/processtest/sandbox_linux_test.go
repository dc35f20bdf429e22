package processtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func conformWithoutPunching(ctx context.Context, p process) error {
	if err := refusePunching(); err != nil {
		return err
	}
	return conform(ctx, p)
}

// refusePunching makes fallocate fail in every mode but 0, as gVisor does.
func refusePunching() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const load, ifEqual, call, mode = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, 0, 24 // offsets in seccomp_data
	filter := []unix.SockFilter{
		{Code: load, K: call},
		{Code: ifEqual, K: unix.SYS_FALLOCATE, Jf: 2},
		{Code: load, K: mode},
		{Code: ifEqual, K: 0, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}

func TestProcessesConformWhereHolesCannotBePunched(t *testing.T) {
	if action := uint32(unix.SECCOMP_RET_ERRNO); !seccompHas(&action) {
		t.Skip("there are no seccomp filters here")
	}
	waitAll(t, process{Role: "conform-without-punching", Name: ranktest.FreshName(), Size: 3, N: 1 << 12}.startAll(t))
}

func seccompHas(action *uint32) bool {
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_ACTION_AVAIL, 0, uintptr(unsafe.Pointer(action)))
	return errno == 0
}

func sumWithoutDevShm(ctx context.Context, p process) error {
	if err := syscall.Mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=4k"); err != nil {
		return err
	}
	return sumOnce(ctx, p)
}

func TestLargeExchangeNeedsNoDevShm(t *testing.T) {
	if testing.Short() {
		t.Skip("exchanges 256 MiB")
	}
	for _, alloc := range []bool{false, true} {
		p := process{Role: "sum-without-dev-shm", Name: ranktest.FreshName(), Size: 2, N: 256 << 20 / 4, Alloc: alloc}
		var children []*child
		for rank := range p.Size {
			c, err := p.withRank(rank).tryStart(t, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS})
			if err != nil {
				t.Skipf("may not make a mount namespace: %v", err)
			}
			children = append(children, c)
		}
		waitAll(t, children)
	}
}

// allocUnderALimit has ranks allocate at once what only some of them can have.
func allocUnderALimit(ctx context.Context, p process) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	limit := pages*uint64(os.Getpagesize()) + 4*uint64(p.N)
	if err := unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
		return err
	}
	var refused atomic.Int32
	err = weft.Run(ctx, p.Size, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		if _, err := weft.Alloc[byte](c, p.N); err != nil && strings.Contains(err.Error(), "limits allow") {
			refused.Add(1)
		} else if err != nil {
			return err
		}
		return c.Barrier(ctx)
	})
	if n := int(refused.Load()); n == 0 || n == p.Size {
		return errors.Join(err, fmt.Errorf("%d of %d ranks were refused", n, p.Size))
	}
	return err
}

func TestAllocBeyondTheAddressLimitIsAnError(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector and emulators have mappings of their own")
	}
	waitAll(t, []*child{process{Role: "alloc-under-a-limit", Size: 8, N: 256 << 20}.start(t)})
}
