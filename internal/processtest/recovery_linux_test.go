package processtest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

var recoveries = flag.Int("recoveries", 0, "cycles for TestRecoveryLeaksNothing, of up to 32 MiB, in place of a few small ones")

// Alloc backs every page, which is most of a large cycle's time. So a long run has few of those:
// its small ones would still outgrow any limit if they leaked.
const smallCycleBytes, largeCycleEvery = 1 << 20, 100

// recoverOften is a server that meets one failure after another, with a buffer of N bytes.
func recoverOften(ctx context.Context, p process) error {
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
	return p.run(ctx, func(ctx context.Context, parent *weft.Comm) error {
		start, _, err := ranktest.MemoryUsage()
		for i := 0; i < p.Cycles && err == nil; i++ {
			var c *weft.Comm
			if p.Split {
				c, err = parent.Split(ctx, 0, 0)
			} else {
				c, err = weft.Join(ctx, fmt.Sprint(p.Name, "-", i), p.Rank, p.Size, ranktest.Watchdog)
			}
			if err == nil {
				err = cycle(c, i)
			}
		}
		if err := errors.Join(err, parent.Barrier(ctx)); err != nil {
			return err
		}
		if p.Cycles > largeCycleEvery {
			status, _ := os.ReadFile("/proc/self/status")
			fmt.Fprintf(os.Stderr, "rank %d: %s\n", p.Rank, regexp.MustCompile(`VmPeak:.*`).Find(status))
		}
		// The slack is for the stacks of new threads, and for extents that double.
		end, pages, err := ranktest.MemoryUsage()
		if err == nil && (end-start > 256<<20+8*int64(p.N) || pages > 16<<20) {
			err = fmt.Errorf("%d cycles kept %d MiB of addresses and %d MiB of shared memory", p.Cycles, (end-start)>>20, pages>>20)
		}
		return errors.Join(err, parent.Barrier(ctx))
	})
}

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
			waitAll(t, process{Role: "recover-often", Name: ranktest.FreshName(), Size: 2, N: bytes, Cycles: cycles, Split: split}.startAll(t))
		})
	}
}
