package weft_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestAllocAndFree(t *testing.T) {
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		var kept []int64
		expect.NoError(t, setup.Run(t, 1, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
			for _, n := range []int{-1, math.MaxInt, math.MaxInt / 17, min(1<<38, math.MaxInt)} {
				if _, err := weft.Alloc[int64](c, n); err == nil && (n < 0 || n > 1<<30) {
					return fmt.Errorf("Alloc of %d elements succeeded", n)
				}
			}
			s, err := weft.Alloc[int64](c, 1000)
			if err != nil {
				return err
			}
			if weft.Free(c, s[1:]) == nil || weft.Free(c, make([]int64, 1)) == nil || weft.Free(c, s[:0]) != nil || weft.Free(c, s) == nil {
				return errors.New("Free must take the slice from Alloc, once, and nothing else")
			}
			if kept, err = weft.Alloc[int64](c, 5<<20); err != nil {
				return err
			}
			return c.Barrier(ctx)
		}))
		// After Close the memory is still there to touch, and is nobody else's.
		expect.NoError(t, setup.Run(t, 1, ranktest.Watchdog, func(_ context.Context, c *weft.Comm) error {
			fresh, err := weft.Alloc[int64](c, len(kept))
			for i := range kept {
				kept[i] = 7
			}
			if err == nil && slices.Max(fresh) != 0 {
				err = errors.New("a stale slice reached another group")
			}
			return err
		}))
	})
}

func TestAllocTakesAnyTypeWithoutPointers(t *testing.T) {
	expect.NoError(t, weft.Run(t.Context(), 1, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		expect.Error(t, failure(weft.Alloc[[2]*int](c, 1)), nil, "[2]*int has pointers")
		expect.Error(t, failure(weft.Alloc[struct{}](c, -1)), nil, "-1")
		s, err := weft.Alloc[[3]bool](c, 5)
		if err == nil && len(s) != 5 {
			err = fmt.Errorf("got %d elements", len(s))
		}
		return errors.Join(err, weft.Free(c, s), c.Barrier(ctx))
	}))
}
