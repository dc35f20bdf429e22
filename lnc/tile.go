package lnc

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/tile"
)

// Tile is a handle on an array in one memory space, or on part of one. Axis 0 is the partition axis.
// Copies and views of a Tile share its elements, and no instruction touches an element outside the view it is given.
type Tile[T weft.Element] struct{ view view }

// view is a Tile without its type parameter. Its elements lie at increasing addresses.
type view struct {
	ptr         unsafe.Pointer
	memory      *allocation
	class       *class // nil for a view
	len         int
	typ         kernel.Type
	axes        uint8
	dense       bool
	shape, step [tile.MaxAxes]int // zero beyond axes; steps count elements
}

func denseView(space Space, t kernel.Type, shape []int) (view, error) {
	most := tile.MaxAxes
	if space.onChip() {
		most = maxChipAxes
	}
	if len(shape) < 1 || len(shape) > most {
		return view{}, fmt.Errorf("a tile in %v has 1 to %d axes, not %d", space, most, len(shape))
	}
	if space.onChip() && shape[0] > maxPartitions {
		return view{}, fmt.Errorf("a tile in %v has at most %d partitions, not %d", space, maxPartitions, shape[0])
	}
	v := view{len: 1, typ: t, axes: uint8(len(shape)), dense: true}
	for axis, n := range slices.Backward(shape) {
		if n < 1 {
			return view{}, fmt.Errorf("shape %s: every axis needs at least one element", tile.ShapeText(shape))
		}
		if n > math.MaxInt/2/t.Size()/v.len {
			return view{}, fmt.Errorf("shape %s is too large to address", tile.ShapeText(shape))
		}
		v.shape[axis], v.step[axis] = n, v.len
		v.len *= n
	}
	return v, nil
}

func (v *view) String() string { return tile.ShapeText(v.shape[:v.axes]) + " " + v.typ.String() }

// unusable says why a view cannot be used, or is nil.
func (v *view) unusable(operand string) error {
	switch {
	case v.memory == nil:
		return fmt.Errorf("%s is the zero Tile: make one with NewTile or Shared", operand)
	case v.memory.freed.Load():
		return fmt.Errorf("%s has been freed", operand)
	}
	return nil
}

// String describes the tile, as in "128x512 float32 in SBUF".
func (t Tile[T]) String() string {
	if t.view.memory == nil {
		return "the zero Tile"
	}
	return t.view.String() + " in " + t.Space().String()
}

// Shape returns the extent of each axis.
func (t Tile[T]) Shape() []int { return slices.Clone(t.view.shape[:t.view.axes]) }

// Space returns the memory space that the tile is in.
func (t Tile[T]) Space() Space {
	if t.view.memory == nil {
		return SBUF
	}
	return t.view.memory.space
}

// Row returns the elements of one partition in row-major order: the tile's own memory, not a copy.
//
// As indexing a slice does, it panics if there is no such row: the partition is out of range, the tile is
// freed, or it is a view of three or more axes with gaps inside a partition, which [DMACopy] can gather.
//
// The checks take Row for neither a read nor a write, and go by the values left in a tile from [NewTile].
// A 32- or 16-bit float that nothing wrote holds a NaN with a payload of its own, and counts as written once that is gone.
// An element of another type counts as written at once. In shared HBM, a change to a row that only this core
// has taken is checked against the other's reads at the next [CoreBarrier], at the tile's [Free] and at the end of [Run].
// Other races of Go code are left to Go's race detector.
func (t Tile[T]) Row(partition int) []T {
	p, n := t.view.row(partition)
	return unsafe.Slice((*T)(p), n)
}

func (v *view) row(partition int) (unsafe.Pointer, int) {
	err := v.unusable("the tile")
	if err == nil && uint(partition) >= uint(v.shape[0]) {
		err = fmt.Errorf("partition %d is not one of the tile's %d", partition, v.shape[0])
	}
	n := 1
	for axis := int(v.axes) - 1; axis > 0 && err == nil; axis-- {
		if v.shape[axis] > 1 && v.step[axis] != n {
			err = fmt.Errorf("a partition of this %v view has gaps: DMACopy it to a tile of its own", v.String())
		}
		n *= v.shape[axis]
	}
	if err != nil {
		panic(named("Row", err))
	}
	p := unsafe.Add(v.ptr, partition*v.step[0]*v.typ.Size())
	if s := v.memory.shadow; s != nil {
		s.lend(s.spanOf(p, n))
	}
	return p, n
}

// Partitions returns the view of partitions lo to hi-1: NKI's t[lo:hi].
func (t Tile[T]) Partitions(lo, hi int) (Tile[T], error) { return t.Slice(0, lo, hi) }

// Columns returns the view of indices lo to hi-1 of the last axis: NKI's t[..., lo:hi].
func (t Tile[T]) Columns(lo, hi int) (Tile[T], error) { return t.Slice(int(t.view.axes)-1, lo, hi) }

// Slice returns the view of indices lo to hi-1 of one axis. The range may not be empty.
func (t Tile[T]) Slice(axis, lo, hi int) (Tile[T], error) {
	if err := t.view.slice(axis, lo, hi); err != nil {
		return Tile[T]{}, named("view", err)
	}
	return t, nil
}

func (v *view) slice(axis, lo, hi int) error {
	if err := v.unusable("the tile"); err != nil {
		return err
	}
	if uint(axis) >= uint(v.axes) {
		return fmt.Errorf("a %v tile has no axis %d", v.String(), axis)
	}
	if lo < 0 || lo >= hi || hi > v.shape[axis] {
		return fmt.Errorf("range %d:%d of axis %d is empty or outside a %v tile", lo, hi, axis, v.String())
	}
	v.ptr = unsafe.Add(v.ptr, lo*v.step[axis]*v.typ.Size())
	v.len = v.len / v.shape[axis] * (hi - lo)
	v.shape[axis], v.dense, v.class = hi-lo, false, nil
	v.dense = v.span() == v.len
	return nil
}

// Reshape returns a view of the same elements, in the same order, with another shape. In SBUF and PSUM the
// partition count must stay. It is an error to merge axes between which a view has gaps.
func (t Tile[T]) Reshape(shape ...int) (Tile[T], error) {
	v, err := t.view.reshape(shape)
	return Tile[T]{v}, named("Reshape", err)
}

func (v *view) reshape(shape []int) (view, error) {
	if err := v.unusable("the tile"); err != nil {
		return view{}, err
	}
	space := v.memory.space
	r, err := denseView(space, v.typ, shape)
	switch {
	case err != nil:
		return view{}, err
	case r.len != v.len:
		return view{}, fmt.Errorf("shape %s has %d elements, and the %v tile has %d", tile.ShapeText(shape), r.len, v.String(), v.len)
	case space.onChip() && shape[0] != v.shape[0]:
		return view{}, fmt.Errorf("a tile in %v keeps its %d partitions, and cannot have %d", space, v.shape[0], shape[0])
	}
	r.ptr, r.memory, r.dense = v.ptr, v.memory, v.dense

	// Each new axis must divide what is left of one of the old ones, innermost first.
	old := v.strides()
	at, taken := old.Axes-1, 1
	for axis, n := range slices.Backward(shape) {
		if taken == old.Shape[at] && at > 0 {
			at, taken = at-1, 1
		}
		if old.Shape[at]/taken%n != 0 {
			return view{}, fmt.Errorf("this %v view has gaps, so shape %s would need a copy", v.String(), tile.ShapeText(shape))
		}
		r.step[axis] = old.Step[at] * taken
		taken *= n
	}
	return r, nil
}
