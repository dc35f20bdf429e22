package lnc

import (
	"fmt"
	"iter"
	"unsafe"

	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/tile"
)

// span counts the elements from the view's first to its last, gaps included.
func (v *view) span() int {
	if v.dense {
		return v.len
	}
	n := 1
	for axis := range v.axes {
		n += (v.shape[axis] - 1) * v.step[axis]
	}
	return n
}

// strides returns the view's layout in the fewest axes, so that equal layouts compare equal.
func (v *view) strides() plan.Strides {
	var s plan.Strides
	if v.dense {
		s.Axes, s.Shape[0], s.Step[0] = 1, v.len, 1
		return s
	}
	for axis, n := range v.shape[:v.axes] {
		switch step := v.step[axis]; {
		case n == 1:
		case s.Axes > 0 && s.Step[s.Axes-1] == n*step:
			s.Shape[s.Axes-1] *= n
			s.Step[s.Axes-1] = step
		default:
			s.Shape[s.Axes], s.Step[s.Axes] = n, step
			s.Axes++
		}
	}
	return s
}

// cursor walks a view in runs of consecutive elements.
type cursor struct {
	base         unsafe.Pointer
	width        int
	outer        plan.Strides // the axes outside a run
	index        [tile.MaxAxes]int
	run          int
	offset, left int // the next element, and how many of its run remain; none at the end
}

func (v *view) cursor() (c cursor) {
	c.base, c.width, c.run = v.ptr, v.typ.Size(), v.len
	if !v.dense {
		c.outer, c.run = v.strides(), 1
		if last := c.outer.Axes - 1; c.outer.Step[last] == 1 {
			c.run, c.outer.Axes = c.outer.Shape[last], last
		}
	}
	c.left = c.run
	return c
}

func (c *cursor) at() unsafe.Pointer { return unsafe.Add(c.base, c.offset*c.width) }

// take returns the address of the next n elements, at most c.left, and moves past them.
func (c *cursor) take(n int) unsafe.Pointer {
	p := c.at()
	c.offset += n
	c.left -= n
	if c.left > 0 {
		return p
	}
	c.offset -= c.run
	for axis := c.outer.Axes - 1; axis >= 0; axis-- {
		c.offset += c.outer.Step[axis]
		c.index[axis]++
		if c.index[axis] < c.outer.Shape[axis] {
			c.left = c.run
			break
		}
		c.offset -= c.index[axis] * c.outer.Step[axis]
		c.index[axis] = 0
	}
	return p
}

// run is consecutive elements of a view, of which first come before them.
type run struct {
	ptr        unsafe.Pointer
	first, len int
}

func (v *view) runs() iter.Seq[run] {
	return func(yield func(run) bool) {
		if v.dense {
			yield(run{v.ptr, 0, v.len})
			return
		}
		for c, first := v.cursor(), 0; c.left > 0; first += c.run {
			if !yield(run{c.take(c.run), first, c.run}) {
				return
			}
		}
	}
}

func (v *view) end() uintptr { return uintptr(v.ptr) + uintptr(v.span()*v.typ.Size()) }

// clearOf checks that dst is exactly a source's elements in their order, or shares no byte with it.
func (v *view) clearOf(operand string, src *view) error {
	if v.end() <= uintptr(src.ptr) || src.end() <= uintptr(v.ptr) {
		return nil
	}
	if v.ptr == src.ptr && v.typ.Size() == src.typ.Size() && v.strides() == src.strides() || !interleavingCollides(v, src) {
		return nil
	}
	return fmt.Errorf("dst overlaps %s: the two must be the same view, or share no element", operand)
}

// interleavingCollides merges the runs of two views by address.
func interleavingCollides(x, y *view) bool {
	for a, b := x.cursor(), y.cursor(); a.left > 0 && b.left > 0; {
		switch p, q := uintptr(a.at()), uintptr(b.at()); {
		case p+uintptr(a.left*a.width) <= q:
			a.take(a.left)
		case q+uintptr(b.left*b.width) <= p:
			b.take(b.left)
		default:
			return true
		}
	}
	return false
}

// pairsWith checks that two operands have as many partitions, and as many elements in each.
func (v *view) pairsWith(name string, other *view, otherName string) error {
	if v.shape[0] != other.shape[0] {
		return fmt.Errorf("partition counts differ: %s has %d and %s has %d", name, v.shape[0], otherName, other.shape[0])
	}
	if v.len != other.len {
		return fmt.Errorf("elements per partition differ: %s has %d and %s has %d", name, v.len/v.shape[0], otherName, other.len/v.shape[0])
	}
	return nil
}
