package lnc

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/tile"
)

// CoreBarrier is NKI's core_barrier. It returns when both cores have called it, and each can then read what the
// other wrote before. data is in SharedHBM, the same tile on both cores or equally shaped views of it, or it is
// a tile of each core's SBUF, equally shaped. A core that is alone has nothing to wait for.
func CoreBarrier[T weft.Element](ctx context.Context, core *Core, data Tile[T]) error {
	err := core.holds("data", &data.view)
	if err == nil && data.Space() != SharedHBM && data.Space() != SBUF {
		err = fmt.Errorf("data is in %v, and must be in shared HBM or SBUF", data.Space())
	}
	if err == nil && core.check != nil {
		err = core.check.admit("data", &data.view, dmaEngine)
	}
	switch {
	case err != nil:
		return core.reject("CoreBarrier", err)
	case core.NumPrograms() == 1:
		return nil
	case core.exchanging.Swap(true):
		return errBusy
	}
	defer core.exchanging.Store(false)
	if core.check != nil {
		return core.check.barrier(ctx, &data.view)
	}
	return core.meet(ctx, &data.view)
}

// identity tells whether the cores' tiles in SharedHBM are one memory.
type identity struct {
	ordinal uint64 // of a tile from NewTile
	process uint64 // of a tile from Shared
}

var thisProcess = rand.Uint64() | 1 // never 0, which is no process

// meet waits for the other core, and checks that it holds the same shared memory.
func (core *Core) meet(ctx context.Context, data *view) error {
	core.describe(data, &core.label, tile.CoreBarrier, 0)
	core.mine = identity{ordinal: data.memory.ordinal}
	if data.memory.core == nil {
		core.mine.process = thisProcess
	}
	if err := trade(ctx, core, data.typ, &core.mine, &core.theirs); err != nil || core.mine == core.theirs {
		return err
	}
	why := "the cores passed different tiles"
	if core.mine.ordinal == core.theirs.ordinal {
		why = "the cores are in different processes, so a tile from Shared is not the same memory in both; make it with NewTile"
	}
	return core.reject("CoreBarrier", fmt.Errorf("%w: %s", weft.ErrMismatch, why))
}
