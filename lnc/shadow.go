package lnc

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/sysmem"
)

// shadow is what a checked core knows of a tile from NewTile.
type shadow struct {
	checker    *checker
	whole      view
	lastLent   span
	lastLentIn uint64      // that epoch
	shift      int         // log2 of an element's size
	common     *commonTile // set in place of the rest if two cores share the tile

	origins   []origin
	collapsed bool     // only the first partition's are kept, and stand for all; never after Row
	unwritten span     // outside it, every element is written
	allRead   bool     // no origin is unread
	lent      []uint64 // a bit for each element that Row has returned, which the kernel may write at any later time
	anyLent   bool
	kept      []byte // see keep
}

// origin says whether an element is written, and if not, which line first read the element that it comes from.
// Arithmetic takes the lesser of its operands' origins.
type origin = byte

const (
	unread         origin = 0 // as NewTile left it
	written        origin = 255
	originsPerCore        = 127 // the values between stand for lines
)

// track starts to follow a new tile.
func (c *checker) track(v *view) error {
	s := &shadow{checker: c, whole: *v, shift: bits.TrailingZeros(uint(v.typ.Size()))}
	if words := wordsIn(v.len); v.memory.ordinal != 0 {
		s.common = newCommonTile(v)
	} else {
		p, err := sysmem.Aligned(words * (wordLen + 8))
		if err != nil {
			return err
		}
		s.origins, s.lent = unsafe.Slice((*origin)(p), words*wordLen), unsafe.Slice((*uint64)(unsafe.Add(p, words*wordLen)), words)
		s.collapsed, s.unwritten = true, span{0, v.step[0]}
		fill(v.typ, v.ptr, v.len)
	}
	v.memory.shadow = s
	return nil
}

// forget gives back what a freed tile's handles would keep, after a last look at its loans.
func (s *shadow) forget() error {
	c := s.checker
	c.mu.Lock()
	defer c.mu.Unlock()
	s.origins, s.lent, s.kept, s.unwritten, s.collapsed = nil, nil, nil, span{}, false
	if s.common == nil {
		return nil
	}
	s.settleLoans()
	s.endLoans()
	s.common.loans, s.common.snapshots = nil, nil
	return c.race
}

// offset counts the tile's elements before the one at p.
func (s *shadow) offset(p unsafe.Pointer) int { return int(uintptr(p)-uintptr(s.whole.ptr)) >> s.shift }

func (s *shadow) spanOf(p unsafe.Pointer, n int) span { return span{s.offset(p), s.offset(p) + n} }

func (s *shadow) at(element int) unsafe.Pointer { return unsafe.Add(s.whole.ptr, element<<s.shift) }

// reaches reports whether a view of the tile may reach into the part that may be unwritten.
func (s *shadow) reaches(v *view) bool {
	return !s.unwritten.empty() && (s.collapsed || !s.spanOf(v.ptr, v.span()).within(s.unwritten).empty())
}

// originView returns the view of the origins of a view's elements.
func (v *view) originView() view {
	o, s := *v, v.memory.shadow
	o.ptr, o.typ = unsafe.Pointer(&s.origins[s.offset(v.ptr)]), kernel.Uint8
	return o
}

func (v *view) originOf(i int) origin {
	if v.memory.shadow.common != nil {
		return unread
	}
	o, strides := v.originView(), v.strides()
	p, _ := (&plan.Buffer{Ptr: o.ptr, Len: o.len, Strides: &strides}).Run(i, 1)
	return *(*origin)(p)
}

// firstUnwritten returns the index of a source's first unwritten element, or -1. The caller wrote a tile from Shared.
func (v *view) firstUnwritten() int {
	s := v.memory.shadow
	switch {
	case s == nil:
		return -1
	case s.common != nil:
		return s.firstUnwrittenCommon(v)
	case !s.reaches(v):
		return -1
	}
	first, part := -1, v.recorded()
	for run := range part.runs() {
		all := s.spanOf(run.ptr, run.len)
		in := all.within(s.unwritten)
		if in.empty() {
			continue
		}
		if s.anyLent {
			s.noticeRowWrites(in)
		}
		if first < 0 {
			if n := leadingWritten(s.origins[in.lo:in.hi]); in.lo+n < in.hi {
				first = run.first + in.lo + n - all.lo
			}
		}
	}
	s.narrow(part.len)
	return first
}

// setWritten records that an instruction writes a view with no unwritten operand.
func (v *view) setWritten() {
	if s := v.memory.shadow; s != nil && s.reaches(v) { // a tile that two cores share has marks instead
		part := v.recorded()
		part.setRecordedWritten()
	}
}

// setRecordedWritten is setWritten for a view whose origins are not stale.
func (v *view) setRecordedWritten() {
	s := v.memory.shadow
	for run := range v.runs() {
		in := s.spanOf(run.ptr, run.len).within(s.unwritten)
		switch {
		case in.empty():
		case in.lo == s.unwritten.lo:
			s.unwritten.lo = in.hi
		case in.hi == s.unwritten.hi:
			s.unwritten.hi = in.lo
		}
		s.set(in, written)
	}
	s.narrow(v.len)
}

// setOrigin gives some of a view's elements, counted in its own order, an origin.
func (v *view) setOrigin(elements span, from origin) {
	if elements.empty() {
		return
	}
	s := v.memory.shadow
	for run := range v.runs() {
		if in := elements.within(span{run.first, run.first + run.len}); !in.empty() {
			lo := s.offset(run.ptr) + in.lo - run.first
			in = span{lo, lo + in.hi - in.lo}
			s.set(in, from)
			s.widen(in)
		}
	}
}

// mayBeUnwritten follows a change to a view's origins.
func (v *view) mayBeUnwritten() {
	s := v.memory.shadow
	s.widen(s.spanOf(v.ptr, v.span()))
	s.narrow(v.len)
}

func (s *shadow) set(in span, to origin) {
	switch {
	case in.hi-in.lo <= 8:
		for i := in.lo; i < in.hi; i++ {
			s.origins[i] = to
		}
	case to == written:
		for rest := s.origins[in.lo:in.hi]; len(rest) > 0; {
			rest = rest[copy(rest, allWritten):]
		}
	default:
		setAll(s.origins[in.lo:in.hi], to)
	}
}

func (s *shadow) widen(to span) {
	if !s.unwritten.empty() {
		to = span{min(to.lo, s.unwritten.lo), max(to.hi, s.unwritten.hi)}
	}
	s.unwritten = to
}

// narrow drops written elements from the ends of s.unwritten: at most effort from each, so that a small instruction stays cheap.
func (s *shadow) narrow(effort int) {
	u := &s.unwritten
	if u.empty() {
		return
	}
	u.lo += leadingWritten(s.origins[u.lo:min(u.hi, u.lo+effort)])
	u.hi -= trailingWritten(s.origins[max(u.lo, u.hi-effort):u.hi])
}

var allWritten = bytes.Repeat([]origin{written}, 1024)

// leadingWritten and trailingWritten count in blocks that shrink, since bytes.Equal is the fastest scan to be had.
func leadingWritten(origins []origin) (n int) {
	for block := len(allWritten); block > 0 && n < len(origins) && origins[n] == written; block /= 8 {
		for n < len(origins) {
			next := origins[n:min(n+block, len(origins))]
			if !bytes.Equal(next, allWritten[:len(next)]) {
				break
			}
			n += len(next)
		}
	}
	if n < len(origins) && origins[n] == written {
		n++
	}
	return n
}

func trailingWritten(origins []origin) int {
	end := len(origins)
	for _, block := range [...]int{len(allWritten), 128, 16, 1} {
		for end >= block && origins[end-1] == written && bytes.Equal(origins[end-block:end], allWritten[:block]) {
			end -= block
		}
	}
	return len(origins) - end
}

// unwrittenIn returns the bits of a word's unwritten elements.
func (s *shadow) unwrittenIn(word int) (mask uint64) {
	const low7, gather = 0x7F7F_7F7F_7F7F_7F7F, 0x0002_0408_1020_4081
	origins := (*[wordLen]origin)(s.origins[word*wordLen:])
	for i := 0; i < wordLen; i += 8 {
		x := ^binary.LittleEndian.Uint64(origins[i:])
		mask |= ((x&low7 + low7 | x) &^ low7) * gather >> 56 << i // the top bit of each byte that is not zero, side by side
	}
	return mask
}

// blame makes an instruction the first reader of those of a source's elements that are still as NewTile left them.
func (c *checker) blame(at *caller, src *view) {
	s, reader := src.memory.shadow, unread
	if s.allRead || !s.reaches(src) {
		return
	}
	part := src.recorded()
	for run := range part.runs() {
		in := s.spanOf(run.ptr, run.len).within(s.unwritten)
		s.allRead = s.allRead || in == s.unwritten
		if in.empty() || bytes.IndexByte(s.origins[in.lo:in.hi], unread) < 0 {
			continue
		}
		if reader == unread {
			reader = c.originAt(at)
		}
		for i, from := range s.origins[in.lo:in.hi] {
			if from == unread {
				s.origins[in.lo+i] = reader
			}
		}
	}
}
