package weft_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
)

// countdown is a context that has ended by the time it has been asked so many times.
type countdown struct {
	context.Context
	left atomic.Int32
}

func (c *countdown) Err() error {
	if left := c.left.Add(-1); left < 0 {
		return context.Canceled
	}
	return nil
}

func TestASplitThatFailsMidwayKeepsNothing(t *testing.T) {
	world := joinPair(t)
	before := sharedPages(t)
	for i := range 24 {
		parents := splitPair(t, world)
		expect.NoError(t, onBoth(func(rank int) error {
			ctx := &countdown{Context: t.Context()}
			ctx.left.Store(1 << 30)
			if rank == i%2 {
				ctx.left.Store(int32(i / 2))
			}
			child, _ := parents[rank].Split(ctx, 0, 0)
			return errors.Join(child.Close(), parents[rank].Close())
		}))
	}
	if kept := sharedPages(t) - before; kept > 1<<20 {
		t.Errorf("%d KiB were kept", kept>>10)
	}
}

func TestATileThatOneCoreNeverMadeGoesBack(t *testing.T) {
	world := joinPair(t)
	before := sharedPages(t)
	for _, leavesFirst := range []bool{false, true} {
		pair := splitPair(t, world)
		if leavesFirst {
			expect.NoError(t, pair[1].Close())
		}
		core, err := lnc.Attach(pair[0], lnc.Options{})
		expect.NoError(t, err)
		tile, err := lnc.NewTile[int32](core, lnc.SharedHBM, 1, 1<<20)
		expect.NoError(t, err)
		expect.NoError(t, lnc.Free(core, tile))
		closePair(t, pair)
	}
	if kept := sharedPages(t) - before; kept > 1<<20 {
		t.Errorf("%d KiB were kept", kept>>10)
	}
}
