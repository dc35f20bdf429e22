package emulator

import (
	"cmp"
	"context"
	"errors"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/transport/shm"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

// chipChannel is the shared memory in which a chip's two cores meet for one group's reductions.
// Each group has its own, since groups run concurrently with each other and with the user's Core.LNC.
type chipChannel [coresPerChip]*engine.Comm

// workTile is the tile in private HBM in which a rank reduces a chunk.
type workTile struct {
	channel *engine.Comm
	core    *lnc.Core
	typ     kernel.Type
	data    []byte
	typedTile
}

// typedTile is an [lnc.Tile] whose type is known only at run time.
type typedTile interface {
	sendRecvCompute(ctx context.Context, core *lnc.Core, op weft.Op, n int) error
	free(core *lnc.Core) error
}

type tileOf[T weft.Element] struct{ lnc.Tile[T] }

func newTile[T weft.Element](core *lnc.Core, n int) (typedTile, unsafe.Pointer, error) {
	t, err := lnc.NewTile[T](core, lnc.PrivateHBM, 1, n)
	if err != nil {
		return nil, nil, err
	}
	return &tileOf[T]{t}, unsafe.Pointer(unsafe.SliceData(t.Row(0))), nil
}

func (t *tileOf[T]) sendRecvCompute(ctx context.Context, core *lnc.Core, op weft.Op, n int) error {
	part, err := t.Slice(1, 0, n)
	if err != nil {
		return err
	}
	other := 1 - core.ProgramID()
	return lnc.SendRecvCompute(ctx, core, part, part, other, other, op)
}

func (t *tileOf[T]) free(core *lnc.Core) error { return lnc.Free(core, t.Tile) }

var tileMakers = [...]func(*lnc.Core, int) (typedTile, unsafe.Pointer, error){
	kernel.Float64: newTile[float64], kernel.Float32: newTile[float32],
	kernel.Float16: newTile[reduce.Float16], kernel.BFloat16: newTile[reduce.BFloat16],
	kernel.Float8E4M3: newTile[reduce.Float8E4M3], kernel.Float8E4M3FN: newTile[reduce.Float8E4M3FN],
	kernel.Float8E5M2: newTile[reduce.Float8E5M2],
	kernel.Int8:       newTile[int8], kernel.Int16: newTile[int16], kernel.Int32: newTile[int32], kernel.Int64: newTile[int64],
	kernel.Uint8: newTile[uint8], kernel.Uint16: newTile[uint16], kernel.Uint32: newTile[uint32], kernel.Uint64: newTile[uint64],
}

// prepareTile makes the rank's tile hold at least n elements of a type.
func (m *member) prepareTile(ctx context.Context, typ kernel.Type, n int) error {
	t := &m.tile
	if t.typ == typ && len(t.data) >= n*typ.Size() {
		return nil
	}
	var err error
	if t.core == nil {
		err = m.openChannel()
	} else {
		err = t.free(t.core)
	}
	var p unsafe.Pointer
	if err == nil {
		t.typedTile, p, err = tileMakers[typ](t.core, n)
	}
	if err != nil {
		return cmp.Or(m.interrupted(ctx), err)
	}
	t.typ, t.data = typ, unsafe.Slice((*byte)(p), n*typ.Size())
	return nil
}

func (m *member) openChannel() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tile.channel, err = m.channel()
	if err == nil {
		m.tile.channel.CountWaitsIn(m.comm)
		m.tile.core, err = lnc.Attach((*weft.Comm)(m.tile.channel), lnc.Options{Unchecked: true}) // collectives take every type, and wrap
	}
	return err
}

// channel returns this rank's end of its chip's channel, which is made on first use. The caller holds mu.
func (m *member) channel() (*engine.Comm, error) {
	channel := m.channels[m.core.chip]
	if channel == nil {
		// A core that was to use it may have failed already, and will not come back to close its end.
		if fault := m.fault.Load(); fault != nil && m.firstBroken.Load() <= m.collective {
			return nil, fault
		}
		// It needs no timeout: both cores are inside the call, and one that fails closes its end.
		pair, err := shm.LocalAmong(coresPerChip, len(m.cores), shm.Options{Timeout: -1})
		if err != nil {
			return nil, err
		}
		channel = (*chipChannel)(pair)
		m.channels[m.core.chip] = channel
	}
	return channel[m.core.id], nil
}

func (m *member) closeChannel() {
	m.mu.Lock()
	channel := m.channels[m.core.chip]
	m.mu.Unlock()
	if channel != nil {
		_ = channel[m.core.id].Close() // memory of the Go heap goes back without fail
	}
}

// combine reduces with the other core: by NKI's instruction if that has op, and otherwise by a plain exchange.
func (t *workTile) combine(ctx context.Context, op kernel.Op, n int) error {
	if op == kernel.Add || op == kernel.Max || op == kernel.Min {
		return t.sendRecvCompute(ctx, t.core, weft.Op(op), n)
	}
	other, part := 1-t.core.ProgramID(), plan.Buffer{Ptr: pointerTo(t.data), Len: n}
	return t.channel.Do(ctx, &plan.Call{Kind: plan.SendRecvReduce, Type: t.typ, Op: op, To: other, From: other, Src: part, Dst: part})
}

// reduceOnChip combines the first n elements of the two cores' tiles.
func (m *member) reduceOnChip(ctx context.Context, op kernel.Op, n int) error {
	err := m.tile.combine(ctx, op, n)
	// The channel's error would call the other core rank 0 or 1. So wait for the group's fault, which names it properly.
	for errors.Is(err, weft.ErrPeerLost) {
		if err := m.pause(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		return cmp.Or(m.interrupted(ctx), err)
	}
	return nil
}
