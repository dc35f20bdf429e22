package plan

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/tile"
)

// Buffer is Len elements of a caller's memory: consecutive, unless Strides is set.
type Buffer struct {
	Ptr     unsafe.Pointer
	Len     int
	Strides *Strides
}

// Slice describes a Go slice as a Buffer.
func Slice[T any](s []T) Buffer {
	return Buffer{Ptr: unsafe.Pointer(unsafe.SliceData(s)), Len: len(s)}
}

// Allocator makes room for a result outside Go's heap. A call uses only the last memory that it asked for.
type Allocator interface {
	Allocate(bytes int) (unsafe.Pointer, error)
}

// Strides lays a Buffer's elements out in row-major order over Axes axes. Steps count elements.
// Two strided buffers of one call are the same elements in the same order, or share none.
type Strides struct {
	Axes        int
	Shape, Step [tile.MaxAxes]int
}

// Run returns the address of element i, which must exist, and how many elements follow it
// in memory, itself included. Elements are width bytes each.
func (b *Buffer) Run(i, width int) (unsafe.Pointer, int) {
	s := b.Strides
	if s == nil {
		return unsafe.Add(b.Ptr, i*width), b.Len - i
	}
	last := s.Axes - 1
	run, offset := 1, 0
	if s.Step[last] == 1 {
		run = s.Shape[last] - i%s.Shape[last]
	}
	for axis := last; axis > 0; axis-- {
		offset += i % s.Shape[axis] * s.Step[axis]
		i /= s.Shape[axis]
	}
	return unsafe.Add(b.Ptr, (offset+i*s.Step[0])*width), run
}

// Block returns the index-th run of n elements of a buffer without Strides.
func (b *Buffer) Block(index, n, width int) Buffer {
	if n == 0 {
		return Buffer{}
	}
	return Buffer{Ptr: unsafe.Add(b.Ptr, index*n*width), Len: n}
}

// Part returns n elements of a buffer without Strides, starting at first. It is zero if either is empty.
func (b Buffer) Part(first, n, width int) Buffer {
	if b.Len == 0 || n == 0 {
		return Buffer{}
	}
	return Buffer{Ptr: unsafe.Add(b.Ptr, first*width), Len: n}
}

// Overlap reports whether two ranges of memory share a byte.
func Overlap(a unsafe.Pointer, aBytes int, b unsafe.Pointer, bBytes int) bool {
	return uintptr(a) < uintptr(b)+uintptr(bBytes) && uintptr(b) < uintptr(a)+uintptr(aBytes) && aBytes > 0 && bBytes > 0
}

// Progress hears that a call has moved some data, so that ranks which wait for it do not time out.
type Progress interface{ Moved() }

// progressBytes is how much of a rank's own copying counts as one move.
const progressBytes = 256 << 10

// CopyFrom copies src to the start of a buffer, which may overlap it. Neither has Strides.
func (b Buffer) CopyFrom(src Buffer, width int, progress Progress) {
	if b.Ptr == src.Ptr {
		return
	}
	to, from := unsafe.Slice((*byte)(b.Ptr), src.Len*width), unsafe.Slice((*byte)(src.Ptr), src.Len*width)
	backwards := uintptr(b.Ptr)-uintptr(src.Ptr) < uintptr(len(from))
	for ; len(from) > progressBytes; progress.Moved() {
		if rest := len(from) - progressBytes; backwards {
			copy(to[rest:], from[rest:])
			to, from = to[:rest], from[:rest]
		} else {
			copy(to, from[:progressBytes])
			to, from = to[progressBytes:], from[progressBytes:]
		}
	}
	copy(to, from)
}

// Pack copies n elements, starting at first, to consecutive memory.
func (b *Buffer) Pack(to unsafe.Pointer, first, n, width int) {
	for done := 0; done < n; {
		p, run := b.Run(first+done, width)
		run = min(run, n-done)
		kernel.Copy(unsafe.Add(to, done*width), p, run*width)
		done += run
	}
}

// Unpack is the inverse of Pack.
func (b *Buffer) Unpack(from unsafe.Pointer, first, n, width int) {
	for done := 0; done < n; {
		p, run := b.Run(first+done, width)
		run = min(run, n-done)
		kernel.Copy(p, unsafe.Add(from, done*width), run*width)
		done += run
	}
}
