package shm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/weftfabric/weft/internal/engine"
)

func testName(t *testing.T) string { return fmt.Sprint(t.Name(), os.Getpid()) }

// convening starts rank 0 of two, and returns a function that stops it and gives its error.
func convening(t *testing.T) func() error {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := Join(ctx, testName(t), 0, 2, Options{})
		result <- err
	}()
	return func() error {
		cancel()
		return <-result
	}
}

func TestAnotherProtocolVersionIsRefused(t *testing.T) {
	stop := convening(t)
	future := newHello(1, 2)
	future.Version++
	_, err := join(t.Context(), testName(t), future, Options{})
	words := fmt.Sprintf("rank 1 speaks protocol version %d, rank 0 version %d", protocolVersion+1, protocolVersion)
	if !errors.Is(err, engine.ErrMismatch) || !strings.Contains(err.Error(), words) {
		t.Errorf("the newcomer got %v", err)
	}
	if err := stop(); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("rank 0 got %v", err)
	}
}

func TestAnotherUserGetsNoAnswer(t *testing.T) {
	if os.Geteuid() != 0 || wordBytes != 8 {
		t.Skip("needs root on a 64-bit system, to act as another user")
	}
	stop := convening(t)
	address, answer := socketAddress(testName(t), "meet").Name, make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread and its user end here
		const nobody, unchanged = 65534, ^uintptr(0)
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, nobody, unchanged); errno != 0 {
			answer <- errno
			return
		}
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)
		defer unix.Close(fd)
		for unix.Connect(fd, &unix.SockaddrUnix{Name: address}) != nil {
			time.Sleep(retryEvery)
		}
		_, _ = unix.Write(fd, []byte(`{"Version": -1}`)) // the same user would be told why not
		if n, _ := unix.Read(fd, make([]byte, messageBytes)); n > 0 {
			answer <- errors.New("rank 0 answered")
			return
		}
		answer <- nil
	}()
	if err := <-answer; err != nil {
		t.Error(err)
	}
	if err := stop(); !errors.Is(err, context.Canceled) {
		t.Errorf("rank 0 got %v, want it still waiting", err)
	}
}

func testArena(t *testing.T) *arena {
	fd, err := newArenaFile(2)
	if err != nil {
		t.Fatal(err)
	}
	a := newArena(fd, 1, 2)
	t.Cleanup(func() { _ = a.close() })
	return a
}

func TestAddressesFromPeersAreBoundsChecked(t *testing.T) {
	a := testArena(t)
	const first = 1 << firstExtentShift
	for _, bad := range []struct {
		address uint64
		bytes   int
	}{{0, 1}, {first - 1, 1}, {first, first + 1}, {2*first - 1, 2}, {2<<spanShift + first, 1}, {math.MaxUint64, 1}, {first, -1}} {
		if _, err := a.resolve(bad.address, bad.bytes); !errors.Is(err, errCorrupt) {
			t.Errorf("%d bytes at %#x: %v", bad.bytes, bad.address, err)
		}
	}
	if _, err := a.resolve(2*first-1, 1); err != nil {
		t.Errorf("the last byte of an extent: %v", err)
	}
}

func TestArenaHandsOutDistinctZeroedMemory(t *testing.T) {
	a := testArena(t)
	rapid.Check(t, func(t *rapid.T) {
		var held [][]byte
		for _, size := range rapid.SliceOfN(rapid.IntRange(-50_000, 100_000), 1, 20).Draw(t, "sizes") {
			if size > 0 {
				p, err := a.Alloc(size)
				if err != nil {
					t.Fatal(err)
				}
				s := unsafe.Slice((*byte)(p), size)
				if strings.Trim(string(s), "\x00") != "" || a.address(p, size) == 0 {
					t.Fatal("the memory is in use, or out of peers' reach")
				}
				copy(s, strings.Repeat("x", size))
				held = append(held, s)
			} else if len(held) > 0 {
				i := -size % len(held)
				_ = a.Free(unsafe.Pointer(&held[i][0]), 0)
				held = append(held[:i], held[i+1:]...)
			}
		}
		for _, s := range held {
			if strings.Trim(string(s), "x") != "" || a.Free(unsafe.Pointer(&s[0]), 0) != nil {
				t.Fatal("memory changed while it was held")
			}
		}
		if len(a.vacant) > 1 {
			t.Fatalf("free memory is in %d pieces", len(a.vacant))
		}
	})
}

func TestMemoryIsNotReusedAfterAFailure(t *testing.T) {
	h := processHost{arena: testArena(t)}
	before, _ := h.Alloc(1)
	h.broke()
	if err := h.Free(before, 1); err != nil {
		t.Fatal(err)
	}
	if after, err := h.Alloc(1); err != nil || after == before {
		t.Errorf("Alloc gave %p after %p, and %v", after, before, err)
	}
}

func TestBlockIsReclaimedWhenItsLastHolderDropsIt(t *testing.T) {
	a := testArena(t)
	first, _ := a.newBlock(mib, 2)
	a.dropBlock(first, mib)
	if second, _ := a.newBlock(mib, 1); second == first {
		t.Fatal("a block was reused while it had a holder")
	}
	a.dropBlock(first, mib)
	if third, _ := a.newBlock(mib, 1); third != first {
		t.Errorf("the block at %#x was not reused: got %#x", first, third)
	}
}

func TestChannelMemoryIsBounded(t *testing.T) {
	for _, l2 := range []int{-1, 256 * kib, mib, 2 * mib, 32 * mib} {
		for _, cpus := range []int{1, 2, 8, 64, 256} {
			for _, w := range []world{{machine: machine{Ranks: MaxProcesses}}, {machine: machine{Ranks: MaxGoroutines}, sameHeap: true}} {
				w.machine.L2, w.machine.CPUs = l2, cpus
				if bytes := w.groupBytes(w.machine.Ranks); bytes >= 256*mib {
					t.Errorf("%+v needs %d MiB", w.machine, bytes/mib)
				}
			}
		}
	}
}
