//go:build mpi && cgo && linux

package mpi_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weftfabric/weft"
)

// sharedBytes is the memory that the ranks of this host have in common.
func sharedBytes() (bytes int64) {
	fds, _ := os.ReadDir("/proc/self/fd")
	for _, fd := range fds {
		var stat syscall.Stat_t
		path := "/proc/self/fd/" + fd.Name()
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "/memfd:weft") && syscall.Stat(path, &stat) == nil {
			bytes += stat.Blocks * 512
		}
	}
	return bytes
}

func TestFailedChildrenGiveTheirBuffersBack(t *testing.T) {
	if world.Size() == 1 {
		t.Skip("needs a rank to disagree with")
	}
	const cycles, slack = 12, 2 << 20
	buf := make([]byte, 1<<20)
	check(t, world.Barrier(t.Context()))
	before := sharedBytes()
	for range cycles {
		c, err := world.Split(t.Context(), 0, 0)
		check(t, err)
		// Each sends more than MPI buffers, to a rank that wants another length and so never receives it.
		half := c.Size() / 2
		to, from := (c.Rank()+half)%c.Size(), (c.Rank()+c.Size()-half)%c.Size()
		if err := weft.SendRecv(t.Context(), c, buf, make([]byte, 1), to, from); !errors.Is(err, weft.ErrMismatch) {
			t.Fatalf("unequal lengths: %v", err)
		}
		check(t, c.Close())
	}
	for deadline := time.Now().Add(10 * time.Second); sharedBytes() > before+slack && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if kept := sharedBytes() - before; kept > slack {
		t.Errorf("rank %d: %d failures kept %d KiB", world.Rank(), cycles, kept>>10)
	}
	check(t, world.Barrier(t.Context()))
}
