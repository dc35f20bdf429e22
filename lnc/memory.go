package lnc

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/sysmem"
	"github.com/weftfabric/weft/internal/tile"
)

// Space is a kind of memory.
type Space uint8

// The memory spaces. A tile in any but SharedHBM belongs to the core that made it.
const (
	SBUF       Space = iota // on-chip working memory
	PSUM                    // on-chip accumulators
	PrivateHBM              // one core's device memory
	SharedHBM               // device memory that both cores see
)

// String returns the space's name as NKI's documentation spells it.
func (s Space) String() string { return tile.SpaceName(uint8(s)) }

func (s Space) onChip() bool { return s <= PSUM }

const (
	maxPartitions = 128
	maxChipAxes   = 5 // the partition axis and four free ones
	chipAlignment = 4

	// reachableFrom is the size from which a tile is worth putting where a peer process can reach it.
	reachableFrom = 64 << 10
)

// capacity returns the bytes in each partition of an on-chip space.
func (t Target) capacity(s Space) int {
	switch {
	case s == PSUM:
		return 16 << 10
	case t == Trn2:
		return 224 << 10
	}
	return 256 << 10
}

// allocation is what all views of a tile share.
type allocation struct {
	core     *Core // nil for the caller's own memory
	space    Space
	freed    atomic.Bool
	bytes    int
	reserved int          // bytes of each on-chip partition
	ordinal  uint64       // which of the pair's shared tiles it is, from 1; 0 for any other
	shadow   *shadow      // nil unless a checked core made it
	slice    callersSlice // of a tile from Shared
}

// NewTile makes a tile that lasts until [Free]. An attached process's tiles go when its Comm closes;
// after [Run] the caller may read them with [Tile.Row].
// As on the chip, its elements have no value until they are written; with [Options.Unchecked] they are zeros.
//
// Axis 0 is the partition axis. A tile in SBUF or PSUM has at most 128 partitions and 5 axes, and its bytes per
// partition count against the capacity of every partition. One in HBM has at most 6 axes.
//
// Both cores' n-th tile in SharedHBM is the same memory, and must have the same type and shape.
// Neither core waits for the other.
func NewTile[T weft.Element](core *Core, space Space, shape ...int) (Tile[T], error) {
	v, err := core.newTile(space, elem.TypeOf[T](), shape)
	return Tile[T]{v}, core.named("NewTile", err)
}

func (core *Core) newTile(space Space, t kernel.Type, shape []int) (view, error) {
	if core.missing() {
		return view{}, errNoCore
	}
	if space > SharedHBM {
		return view{}, fmt.Errorf("unknown memory space %v", space)
	}
	v, err := denseView(space, t, shape)
	if err == nil && core.check != nil {
		err = inNKI("the tile", t)
	}
	if err != nil {
		return view{}, err
	}
	v.memory = &allocation{core: core, space: space, bytes: v.len * t.Size()}
	if err := core.reserve(&v); err != nil {
		return view{}, err
	}
	if err := core.allocate(&v); err != nil {
		core.release(v.memory)
		return view{}, err
	}
	v.class = core.classOf(&v)
	if core.check != nil {
		if err := core.check.track(&v); err != nil {
			return view{}, errors.Join(err, core.free(&v))
		}
	}
	return v, nil
}

func (core *Core) reserve(v *view) error {
	space := v.memory.space
	if !space.onChip() {
		return nil
	}
	core.memory.Lock()
	defer core.memory.Unlock()
	need := (v.memory.bytes/v.shape[0] + chipAlignment - 1) &^ (chipAlignment - 1)
	if capacity := core.opts.Target.capacity(space); need > capacity-core.used[space] {
		return fmt.Errorf("out of %v: a %v tile needs %d bytes of each partition, and %d of %v's capacity of %d are free",
			space, v.String(), need, capacity-core.used[space], core.opts.Target, capacity)
	}
	core.used[space] += need
	v.memory.reserved = need
	return nil
}

func (core *Core) release(m *allocation) {
	if m.space.onChip() {
		core.memory.Lock()
		defer core.memory.Unlock()
		core.used[m.space] -= m.reserved
	}
}

func (core *Core) allocate(v *view) (err error) {
	switch m := v.memory; {
	case m.space == SharedHBM && core.NumPrograms() == 2:
		core.memory.Lock()
		defer core.memory.Unlock()
		what := plan.Signature{Head: plan.Head{Type: v.typ, Labelled: true}}
		core.describe(v, &what.Label, tile.NewShared, 0)
		bytes, prepare := m.bytes, (func(unsafe.Pointer))(nil)
		if t, n := v.typ, v.len; core.check != nil {
			bytes, prepare = checkedCommonBytes(t, n), func(p unsafe.Pointer) { fill(t, p, n) }
		}
		if v.ptr, err = core.comm.AllocCommon(bytes, what, prepare); err != nil {
			return err
		}
		core.sharedTiles++
		m.ordinal = core.sharedTiles
	case m.bytes >= reachableFrom:
		v.ptr, err = core.comm.Alloc(m.bytes, 1)
	default:
		v.ptr, err = sysmem.Aligned(m.bytes)
	}
	return err
}

// Shared makes a tile in SharedHBM of the caller's own memory, without a copy: a kernel's input or output.
// The shape must hold exactly len(data) elements. Cores that are processes each have their own data,
// so [CoreBarrier] refuses such a tile there; they share what [NewTile] makes.
func Shared[T weft.Element](data []T, shape ...int) (Tile[T], error) {
	v, err := denseView(SharedHBM, elem.TypeOf[T](), shape)
	if err == nil && v.len != len(data) {
		err = fmt.Errorf("shape %s has %d elements, and data has %d", tile.ShapeText(shape), v.len, len(data))
	}
	if err != nil {
		return Tile[T]{}, named("Shared", err)
	}
	v.ptr = plan.Slice(data).Ptr
	v.memory = &allocation{space: SharedHBM, slice: callersSlice{v.ptr, unsafe.Pointer(&data[:cap(data)][cap(data)-1]), v.len}}
	return Tile[T]{v}, nil
}

// Free gives back a whole tile from [NewTile]. Its views and rows must not be used again.
// A tile in SharedHBM goes when both cores have freed it.
func Free[T weft.Element](core *Core, t Tile[T]) error { return core.named("Free", core.free(&t.view)) }

func (core *Core) free(v *view) error {
	if err := core.holds("the tile", v); err != nil && !errors.Is(err, errGone) {
		return err
	}
	m := v.memory
	switch {
	case m.core == nil:
		return errors.New("the tile is from Shared, and its memory is the caller's")
	case m.core != core:
		return errors.New("the tile was made by another core")
	case v.len*v.typ.Size() != m.bytes:
		return errors.New("the tile is a view of part of another: free the whole")
	}
	if m.freed.Swap(true) {
		return errors.New("the tile has been freed")
	}
	core.release(m)
	var race, err error
	if m.shadow != nil {
		race = m.shadow.forget()
	}
	switch {
	case m.ordinal != 0:
		err = core.comm.FreeCommon(v.ptr)
	case m.bytes >= reachableFrom:
		err = core.comm.Free(v.ptr)
	}
	return cmp.Or(race, err)
}

var errGone = errors.New("its contents are gone, since its Comm has closed")

// holds checks that the core may use a tile.
func (core *Core) holds(operand string, v *view) error {
	switch m := v.memory; {
	case core.missing():
		return errNoCore
	case m == nil || m.freed.Load():
		return v.unusable(operand)
	case m.core != core && m.space != SharedHBM:
		return fmt.Errorf("%s is in the %v of another core", operand, m.space)
	case engine.Gone(v.ptr):
		return fmt.Errorf("%s: %w", operand, errGone)
	}
	return nil
}
