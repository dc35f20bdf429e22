//go:build mpi && cgo && linux

package mpi_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/mpi/internal/libmpi"
)

// These tests matter where MPI sends from pages that it pinned earlier, as over RDMA.

var pinning = flag.Bool("pinning", false, "a registration cache is preloaded: check that it can go stale")

const pinnedBytes = 64 << 10

func checkSum(t *testing.T, c *weft.Comm, size, term int) {
	t.Helper()
	buf := slices.Repeat([]int32{int32(term)}, size/4)
	check(t, weft.AllReduce(t.Context(), c, buf, buf, weft.Add))
	if want := int32(term * c.Size()); slices.Min(buf) != want || slices.Max(buf) != want {
		t.Errorf("sums of %d bytes are from %d to %d, want %d", size, slices.Min(buf), slices.Max(buf), want)
	}
}

func TestPinnedStagingGrows(t *testing.T) {
	c := split(t, 0, 0)
	for i, kib := range []int{64, 128, 16, 256, 16, 64} {
		checkSum(t, c, kib<<10, 1+i)
	}
}

func TestPinnedStagingOfClosedGroups(t *testing.T) {
	for i := range 3 {
		t.Run("", func(t *testing.T) { checkSum(t, split(t, 0, 0), pinnedBytes, 1+i) })
	}
}

var lastFill byte

// sendsTruly fills memory with a new value, and reports whether the program's own MPI call then sends that.
func sendsTruly(t *testing.T, memory []byte) bool {
	t.Helper()
	const tag = 1<<15 - 1
	lastFill++
	copy(memory, bytes.Repeat([]byte{lastFill}, len(memory)))
	got := libmpi.Buffer(len(memory))
	defer libmpi.Free(got)
	receive, err := libmpi.Receive(world.Rank(), tag, unsafe.Pointer(&got[0]), len(got))
	check(t, err)
	send, err := libmpi.Send(world.Rank(), tag, unsafe.Pointer(&memory[0]), len(memory), false)
	check(t, err)
	for _, r := range []libmpi.Request{receive, send} {
		for done := false; !done; {
			done, err = r.Done()
			check(t, err)
		}
	}
	return bytes.Equal(got, memory)
}

func mustSendTruly(t *testing.T, what string, memory []byte) {
	t.Helper()
	if !sendsTruly(t, memory) {
		t.Errorf("MPI sent the old pages of %s", what)
	}
}

func TestPinnedPagesCanGoStale(t *testing.T) {
	if !*pinning {
		t.Skip("needs -pinning")
	}
	memory, err := unix.Mmap(-1, 0, pinnedBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	check(t, err)
	mustSendTruly(t, "new memory", memory)
	check(t, unix.Madvise(memory, unix.MADV_DONTNEED))
	if sendsTruly(t, memory) {
		t.Error("the cache saw a raw system call, or is not loaded, so the other tests prove nothing")
	}
}

func alloc(t *testing.T, c *weft.Comm) []byte {
	t.Helper()
	memory, err := weft.Alloc[byte](c, pinnedBytes)
	check(t, err)
	return memory
}

func joinAlone(t *testing.T) *weft.Comm {
	t.Helper()
	c, err := weft.Join(t.Context(), fmt.Sprint(t.Name(), os.Getpid()), 0, 1, weft.Options{})
	check(t, err)
	return c
}

func TestPinnedAllocOfAPlainJoin(t *testing.T) {
	for range 3 {
		c := joinAlone(t)
		for range 2 {
			memory := alloc(t, c)
			mustSendTruly(t, "an allocation", memory)
			check(t, weft.Free(c, memory))
		}
		unfreed := alloc(t, c)
		mustSendTruly(t, "an allocation", unfreed)
		check(t, c.Close())
		mustSendTruly(t, "memory whose Comm has closed", unfreed)

		_ = weft.Free(c, unfreed) // an error, since the Comm is closed
		p, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&unfreed[0]), pinnedBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		check(t, err)
		mustSendTruly(t, "addresses that the kernel handed out again", unsafe.Slice((*byte)(p), pinnedBytes))
	}
}

func TestPinnedAllocOfRun(t *testing.T) {
	check(t, weft.Run(t.Context(), 1, weft.Options{}, func(_ context.Context, c *weft.Comm) error {
		for range 5 {
			memory := alloc(t, c)
			mustSendTruly(t, "an allocation", memory)
			check(t, weft.Free(c, memory))
			debug.FreeOSMemory()
		}
		return nil
	}))
}

// One core's process frees the pages that the other's has pinned.
func TestPinnedSharedTiles(t *testing.T) {
	if world.Size() != 4 {
		t.Skip("needs four ranks")
	}
	c := split(t, world.Rank()/2, 0)
	core, err := lnc.Attach(c, lnc.Options{})
	check(t, err)
	for range 4 {
		var tile lnc.Tile[byte]
		for _, step := range []func() error{
			func() (err error) { tile, err = lnc.NewTile[byte](core, lnc.SharedHBM, 1, pinnedBytes); return err },
			func() error { mustSendTruly(t, "a shared tile", tile.Row(0)); return nil },
			func() error { return lnc.Free(core, tile) },
		} {
			for turn := range 2 {
				if turn == c.Rank() {
					err = step()
				}
				check(t, errors.Join(err, c.Barrier(t.Context())))
			}
		}
	}
}
