package bench

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/names"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

// origin says whose inputs make up a block of a rank's result.
type origin uint8

const (
	fromNobody         origin = iota
	fromAll                   // every rank's, reduced
	fromEach                  // block r is rank r's
	fromRoot                  // the root's
	fromPrevious              // the previous rank's
	fromOwnAndPrevious        // this rank's and the previous one's, reduced
	fromOwnPair               // the two blocks of this rank's own, reduced
)

// call is what the harness must know about a call to size, feed and check it.
type call struct {
	origin   origin
	scatters bool // the input has a block for each rank
	rooted   bool
	tiles    bool
	unfused  string // the call that does the same in two parts
}

var calls = map[string]call{
	names.AllReduce:     {origin: fromAll},
	names.ReduceScatter: {origin: fromAll, scatters: true},
	names.AllGather:     {origin: fromEach},
	names.AllToAll:      {origin: fromEach, scatters: true},
	names.Reduce:        {origin: fromAll, rooted: true},
	names.Broadcast:     {origin: fromRoot, rooted: true},
	names.Barrier:       {origin: fromNobody},
	names.SendRecv:      {origin: fromPrevious},
	names.Fused:         {origin: fromOwnAndPrevious, unfused: names.Unfused},
	names.Unfused:       {origin: fromOwnAndPrevious},
	names.TileSendRecv:  {origin: fromPrevious, tiles: true},
	names.TileFused:     {origin: fromOwnAndPrevious, tiles: true, unfused: names.TileUnfused},
	names.TileUnfused:   {origin: fromOwnAndPrevious, tiles: true},
	names.Kernel:        {origin: fromOwnPair},
}

func (c call) local() bool     { return c.origin == fromOwnPair }
func (c call) blockwise() bool { return c.scatters || c.origin == fromEach }

func (c call) reduces() bool {
	return c.origin == fromAll || c.origin == fromOwnAndPrevious || c.origin == fromOwnPair
}

// blocks returns how many blocks a rank's input and result have.
func (c call) blocks(rank, ranks, root int) (src, dst int) {
	src, dst = 1, 1
	switch {
	case c.origin == fromNobody:
		return 0, 0
	case c.local():
		src = 2
	case c.scatters:
		src = ranks
	}
	switch {
	case c.origin == fromEach:
		dst = ranks
	case c.rooted && (c.origin == fromRoot) == (rank == root):
		dst = 0
	}
	return src, dst
}

// busFactor is nccl-tests' ratio of bus bandwidth to algorithm bandwidth.
func (c call) busFactor(ranks int) float64 {
	others := float64(ranks-1) / float64(ranks)
	switch {
	case c.blockwise():
		return others
	case c.origin == fromAll && !c.rooted:
		return 2 * others
	}
	return 1
}

const (
	partitions = 128
	// maxTile lets a source and a destination fill the SBUF of a Trn3 core.
	maxTile = partitions * (128 << 10)
)

// binder makes trials of one element type ready to run.
type binder interface {
	// bind sets t.invoke, and for a call on tiles t.src and t.dst.
	bind(ctx context.Context, t *trial) error
	// release frees the tiles, which trials of one size share.
	release() error
}

var binders = [...]func(*lnc.Core) binder{
	kernel.Float64: newBinder[float64], kernel.Float32: newBinder[float32],
	kernel.Float16: newBinder[reduce.Float16], kernel.BFloat16: newBinder[reduce.BFloat16],
	kernel.Float8E4M3: newBinder[reduce.Float8E4M3], kernel.Float8E4M3FN: newBinder[reduce.Float8E4M3FN],
	kernel.Float8E5M2: newBinder[reduce.Float8E5M2],
	kernel.Int8:       newBinder[int8], kernel.Int16: newBinder[int16], kernel.Int32: newBinder[int32], kernel.Int64: newBinder[int64],
	kernel.Uint8: newBinder[uint8], kernel.Uint16: newBinder[uint16], kernel.Uint32: newBinder[uint32], kernel.Uint64: newBinder[uint64],
}

type typedBinder[T weft.Element] struct {
	core  *lnc.Core
	tiles []lnc.Tile[T]
}

func newBinder[T weft.Element](core *lnc.Core) binder { return &typedBinder[T]{core: core} }

func elements[T weft.Element](b []byte) []T {
	return unsafe.Slice((*T)(pointer(b)), len(b)/int(unsafe.Sizeof(*new(T))))
}

func pointer[T weft.Element](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// bind goes through the public API, so that the time is what a program would see.
func (b *typedBinder[T]) bind(ctx context.Context, t *trial) error {
	if t.call.tiles {
		return b.bindTiles(ctx, t)
	}
	c, op, root := t.comm, weft.Op(t.op), t.root
	src, dst := elements[T](t.src), elements[T](t.dst)
	next, previous := (c.Rank()+1)%c.Size(), t.previous()
	switch t.result.Call {
	case names.AllReduce:
		t.invoke = func() error { return weft.AllReduce(ctx, c, src, dst, op) }
	case names.ReduceScatter:
		t.invoke = func() error { return weft.ReduceScatter(ctx, c, src, dst, op) }
	case names.AllGather:
		t.invoke = func() error { return weft.AllGather(ctx, c, src, dst) }
	case names.AllToAll:
		t.invoke = func() error { return weft.AllToAll(ctx, c, src, dst) }
	case names.Reduce:
		t.invoke = func() error { return weft.Reduce(ctx, c, src, dst, root, op) }
	case names.Broadcast:
		if c.Rank() == root {
			dst = src
		}
		t.invoke = func() error { return weft.Broadcast(ctx, c, dst, root) }
	case names.Barrier:
		t.invoke = func() error { return c.Barrier(ctx) }
	case names.SendRecv:
		t.invoke = func() error { return weft.SendRecv(ctx, c, src, dst, next, previous) }
	case names.Fused:
		t.invoke = func() error { return weft.SendRecvReduce(ctx, c, src, dst, next, previous, op) }
	case names.Unfused:
		// Reducing in place spares the unfused form a third buffer, so that it is at its best.
		t.invoke = func() error {
			if err := weft.SendRecv(ctx, c, src, dst, next, previous); err != nil {
				return err
			}
			return reduce.Into(dst, src, dst, op)
		}
	case names.Kernel:
		x, y := src[:len(dst)], src[len(dst):]
		t.invoke = func() error { return reduce.Into(dst, x, y, op) }
	}
	return nil
}

func (b *typedBinder[T]) bindTiles(ctx context.Context, t *trial) error {
	for len(b.tiles) < 2 {
		tile, err := lnc.NewTile[T](b.core, lnc.SBUF, partitions, t.result.Count/partitions)
		if err != nil {
			return err
		}
		b.tiles = append(b.tiles, tile)
	}
	core, src, dst, peer, op := b.core, b.tiles[0], b.tiles[1], t.previous(), weft.Op(t.op)
	// The rows of a new tile follow each other in memory.
	t.src = unsafe.Slice((*byte)(pointer(src.Row(0))), t.block)
	t.dst = unsafe.Slice((*byte)(pointer(dst.Row(0))), t.block)
	switch t.result.Call {
	case names.TileSendRecv:
		t.invoke = func() error { return lnc.SendRecv(ctx, core, src, dst, peer, peer, 0) }
	case names.TileFused:
		t.invoke = func() error { return lnc.SendRecvCompute(ctx, core, src, dst, peer, peer, op) }
	case names.TileUnfused:
		t.invoke = func() error {
			if err := lnc.SendRecv(ctx, core, src, dst, peer, peer, 0); err != nil {
				return err
			}
			return lnc.TensorTensor(core, dst, src, dst, op)
		}
	}
	return nil
}

func (b *typedBinder[T]) release() error {
	for _, tile := range b.tiles {
		if err := lnc.Free(b.core, tile); err != nil {
			return err
		}
	}
	return nil
}
