package weft_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/weftfabric/weft"
)

var recoveries = flag.Int("recoveries", 0, "cycles for TestRecoveryLeaksNothing, of up to 32 MiB, in place of a few small ones")

// Alloc backs every page, which is most of a large cycle's time. So a long run has few of those:
// its small ones would still outgrow any limit if they leaked.
const smallCycleBytes, largeCycleEvery = 1 << 20, 100

// usage returns the process's addresses, and the pages of its groups' files, in bytes.
func usage() (addresses, pages int64, err error) {
	statm, err := os.ReadFile("/proc/self/statm")
	if err == nil {
		_, err = fmt.Sscan(string(statm), &addresses)
	}
	fds, listErr := os.ReadDir("/proc/self/fd")
	for _, fd := range fds {
		var stat syscall.Stat_t
		path := "/proc/self/fd/" + fd.Name()
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "/memfd:weft") && syscall.Stat(path, &stat) == nil {
			pages += stat.Blocks * 512
		}
	}
	return addresses * int64(os.Getpagesize()), pages, errors.Join(err, listErr)
}

// recoverOften is a server that meets one failure after another. Its Name ends with how many, and N is its buffer's bytes.
// Alloc is whether it fails in children of one Comm, and not in Comms that it joins anew.
func recoverOften(ctx context.Context, p part) error {
	cycles, err := strconv.Atoi(p.Name[strings.LastIndex(p.Name, "x")+1:])
	if err != nil {
		return err
	}
	cycle := func(c *weft.Comm, i int) error {
		bytes := p.N
		if i >= largeCycleEvery && i%largeCycleEvery != 0 {
			bytes = smallCycleBytes
		}
		buf, err := weft.Alloc[byte](c, bytes)
		if err != nil {
			return err
		}
		if err := weft.Broadcast(ctx, c, buf[:smallCycleBytes], c.Rank()); !errors.Is(err, weft.ErrMismatch) {
			return fmt.Errorf("two roots: %w", err)
		}
		return errors.Join(weft.Free(c, buf), c.Close())
	}
	return p.joined(ctx, func(ctx context.Context, parent *weft.Comm) error {
		start, _, err := usage()
		for i := 0; i < cycles && err == nil; i++ {
			var c *weft.Comm
			if p.Alloc {
				c, err = parent.Split(ctx, 0, 0)
			} else {
				c, err = weft.Join(ctx, fmt.Sprint(p.Name, "-", i), p.Rank, p.Size, watchdog)
			}
			if err == nil {
				err = cycle(c, i)
			}
		}
		if err := errors.Join(err, parent.Barrier(ctx)); err != nil {
			return err
		}
		if cycles > largeCycleEvery {
			status, _ := os.ReadFile("/proc/self/status")
			fmt.Fprintf(os.Stderr, "rank %d: %s\n", p.Rank, regexp.MustCompile(`VmPeak:.*`).Find(status))
		}
		// The slack is for the stacks of new threads, and for extents that double.
		end, pages, err := usage()
		if err == nil && (end-start > 256<<20+8*int64(p.N) || pages > 16<<20) {
			err = fmt.Errorf("%d cycles kept %d MiB of addresses and %d MiB of shared memory", cycles, (end-start)>>20, pages>>20)
		}
		return errors.Join(err, parent.Barrier(ctx))
	})
}

func init() { roles["recover-often"] = recoverOften }

func TestRecoveryLeaksNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("joins and splits many times")
	}
	t.Setenv("MALLOC_ARENA_MAX", "1") // or libc takes 64 MiB of addresses for each thread
	cycles, bytes := 50, 4<<20
	if *recoveries > 0 {
		cycles, bytes = *recoveries, 32<<20
	}
	for name, split := range map[string]bool{"Join": false, "Split": true} {
		t.Run(name, func(t *testing.T) {
			waitAll(t, part{Role: "recover-often", Name: fmt.Sprint(freshName(), "x", cycles), Size: 2, N: bytes, Alloc: split}.startAll(t))
		})
	}
}
