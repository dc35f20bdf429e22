package lnc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/sysmem"
)

// shadow is what a checked core knows of a tile from NewTile.
type shadow struct {
	checker *checker
	whole   view
	data    []byte
	known   []bool // of each element: an instruction wrote it, or Row lent it out
	loans   map[span]*loan
	replica *replica // nil unless two cores share the tile
}

// span is the elements lo to hi-1 of a whole tile.
type span struct{ lo, hi int }

// loan is a slice that Row has returned, and that the kernel may use at any later time.
type loan struct {
	span
	line string // of the call to blame for a write; this and turn are kept only for a replica
	turn uint64 // later calls have greater ones
}

// newSlice is make with an error in place of running out of memory. T holds no pointer.
func newSlice[T bool | byte](n int) ([]T, error) {
	p, err := sysmem.Aligned(n)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(p), n), nil
}

// track starts to follow a new tile. One that both cores share moves to memory of this core's own.
func (c *checker) track(v *view) error {
	known, err := newSlice[bool](v.len)
	if err != nil {
		return err
	}
	s := &shadow{checker: c, whole: *v, known: known, loans: map[span]*loan{}}
	if v.memory.ordinal != 0 {
		if err := s.replicate(); err != nil {
			return err
		}
	}
	s.data = unsafe.Slice((*byte)(s.whole.ptr), v.memory.bytes)
	s.fill()
	v.ptr, v.memory.shadow = s.whole.ptr, s
	if r := s.replica; r != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		r.absorb(span{0, v.len})
		c.replicas = append(c.replicas, r)
	}
	return nil
}

// offset counts the tile's elements before the one at p.
func (s *shadow) offset(p unsafe.Pointer) int {
	return int(uintptr(p)-uintptr(s.whole.ptr)) / s.whole.typ.Size()
}

func (s *shadow) spanOf(p unsafe.Pointer, n int) span { return span{s.offset(p), s.offset(p) + n} }

// bytes returns some elements of data, or of a copy of it.
func (s *shadow) bytes(data []byte, of span) []byte {
	width := s.whole.typ.Size()
	return data[of.lo*width : of.hi*width]
}

// Row does not say which elements the kernel goes on to write, so a new tile holds a filler that no kernel would.
const (
	// fillerNaN has a payload of its own, which arithmetic hands on: a sum that started from it still shows it.
	fillerNaN = 0x7FD5A3C9
	// Narrower floats and integers have no value to spare, so only 8 bytes together tell.
	fillerNaN16 = 0x7FD3_FFE9_7FF5_FFCB // NaNs in both 16-bit floats
	fillerOther = 0xB7D2_6A4F_C391_5E8D
	fillerBytes = 8
)

func fillerOf(t kernel.Type) uint64 {
	switch {
	case t == kernel.Float32:
		return fillerNaN<<32 | fillerNaN
	case t.Float() && t.Size() == 2:
		return fillerNaN16
	}
	return fillerOther
}

func (s *shadow) fill() {
	filler := fillerOf(s.whole.typ)
	if filler == fillerOther && s.checker.core.opts.FillNaN {
		s.whole.fillNaN()
		return
	}
	for done := copy(s.data, binary.NativeEndian.AppendUint64(nil, filler)); done < len(s.data); {
		done += copy(s.data[done:], s.data[:done])
	}
}

// firstFiller returns the first of some elements that is seen to hold the filler, or -1.
func (s *shadow) firstFiller(in span) int {
	t := s.whole.typ
	if t == kernel.Float32 {
		for i := in.lo; i < in.hi; i++ {
			if binary.NativeEndian.Uint32(s.data[4*i:])&^(1<<31) == fillerNaN {
				return i - in.lo
			}
		}
		return -1
	}
	width, filler := t.Size(), fillerOf(t)
	for at := (in.lo*width + fillerBytes - 1) &^ (fillerBytes - 1); at+fillerBytes <= in.hi*width; at += fillerBytes {
		if binary.NativeEndian.Uint64(s.data[at:]) == filler {
			return at/width - in.lo
		}
	}
	return -1
}

var errUnwritten = errors.New("nothing wrote")

// written checks that something wrote every element of a source. The caller wrote those of a tile from Shared.
func (a *argument) written() error {
	s := a.view.memory.shadow
	if s == nil {
		return nil
	}
	hint := ""
	if s.replica != nil {
		hint = "; a write by the other core counts only after a CoreBarrier"
	}
	for run := range a.view.runs() {
		in := s.spanOf(run.ptr, run.len)
		if i := slices.Index(s.known[in.lo:in.hi], false); i >= 0 {
			return fmt.Errorf("it reads %s, which %w%s", a.element(run.first+i), errUnwritten, hint)
		}
		if i := s.firstFiller(in); i >= 0 {
			return fmt.Errorf("it reads %s, which %w, or which Go code made from an element that nothing wrote%s",
				a.element(run.first+i), errUnwritten, hint)
		}
	}
	return nil
}

func (v *view) markWritten() {
	if s := v.memory.shadow; s != nil {
		for run := range v.runs() {
			s.know(s.spanOf(run.ptr, run.len))
		}
	}
}

func (s *shadow) know(elements span) {
	for i := elements.lo; i < elements.hi; i++ {
		s.known[i] = true
	}
}

// lend records that Row returns the n elements at p.
func (s *shadow) lend(p unsafe.Pointer, n int) {
	s.checker.mu.Lock()
	defer s.checker.mu.Unlock()
	row := s.spanOf(p, n)
	l := s.loans[row]
	if l == nil {
		l = &loan{span: row}
		s.loans[row] = l
		s.know(row)
	}
	if s.replica != nil {
		s.replica.lend(l, s.checker.lines.calling("Row"))
	}
}
