package lnc

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// Row does not say which elements the kernel goes on to write, so the unwritten ones that it returns hold a filler:
// a NaN with a payload of its own. A 16-bit float has few of those, so it takes two neighbours to tell.
// In the other types data could be mistaken for any filler, so they have none.
const (
	fillerFloat32 = 0x7FD5A3C9 // Go's arithmetic hands the payload on, but no kernel does
	fillerFloat16 = 0x7FD3     // a NaN in both 16-bit floats
)

// fill stores the filler, if the type has one, in n elements.
func fill(t kernel.Type, p unsafe.Pointer, n int) {
	if t == kernel.Float32 {
		setAll(unsafe.Slice((*uint32)(p), n), fillerFloat32)
	} else if t.Float() && t.Size() == 2 {
		setAll(unsafe.Slice((*uint16)(p), n), fillerFloat16)
	}
}

// holdingFiller returns the bits, among some of a word's, of the elements that hold the filler.
func (s *shadow) holdingFiller(word int, among uint64) uint64 {
	if t, p := s.whole.typ, s.at(word*wordLen); t == kernel.Float32 {
		return matching[uint32](p, among, fillerFloat32, math.MaxInt32)
	} else if t.Float() && t.Size() == 2 {
		return matching[uint16](p, among, fillerFloat16, math.MaxUint16)
	}
	return 0
}

// fillerIn is holdingFiller without the elements that may be data.
func (s *shadow) fillerIn(word int, among uint64) uint64 {
	found := s.holdingFiller(word, among)
	if s.whole.typ != kernel.Float32 {
		found &= found<<1 | found>>1
	}
	return found
}

// matching compares some bits of some of a word's elements with a value. Go code may be writing those that it is not asked about.
//
//go:norace
func matching[T uint16 | uint32](p unsafe.Pointer, among uint64, value, compared T) uint64 {
	if among == 0 {
		return 0
	}
	lo, hi, size := bits.TrailingZeros64(among), bits.Len64(among), int(unsafe.Sizeof(value))
	first := unsafe.Add(p, lo*size)
	// Padding is one value throughout, which a comparison with itself shows far sooner than the loop.
	if all := unsafe.String((*byte)(first), (hi-lo)*size); *(*T)(first) == value && all[size:] == all[:len(all)-size] {
		return among
	}
	found := among
	for i := lo; i < hi; i++ {
		if *(*T)(unsafe.Add(p, i*size))&compared != value {
			found &^= 1 << uint(i)
		}
	}
	return found
}

// fillIn stores the filler in those of some of a word's elements that lack it.
func (s *shadow) fillIn(word int, mask uint64) {
	s.checker.hasFiller = s.checker.hasFiller || mask != 0
	for in := range setBits(word, mask&^s.holdingFiller(word, mask)) {
		fill(s.whole.typ, s.at(in.lo), in.hi-in.lo)
	}
}

// lend records that Row returns some elements.
func (s *shadow) lend(row span) {
	c := s.checker
	c.mu.Lock()
	defer c.mu.Unlock()
	if row == s.lastLent && s.lastLentIn == c.epoch { // as in a loop over t.Row(p)[i]
		return
	}
	s.lastLent, s.lastLentIn = row, c.epoch
	switch {
	case engine.Gone(s.whole.ptr):
	case s.common != nil:
		if c.board != nil {
			s.lendCommon(row)
		}
	default:
		s.anyLent = true
		s.expand()
		for word, mask := range row.words() {
			if mask &^= s.lent[word]; mask != 0 {
				s.lent[word] |= mask
				s.fillIn(word, mask&s.unwrittenIn(word))
			}
		}
	}
}

// noticeRowWrites records as written the lent elements that have lost their filler.
func (s *shadow) noticeRowWrites(elements span) {
	for word, mask := range elements.words() {
		if mask &= s.lent[word]; mask == 0 {
			continue
		}
		if unwritten := s.lent[word] & s.unwrittenIn(word); mask&unwritten != 0 {
			for in := range setBits(word, mask&unwritten&^s.fillerIn(word, unwritten)) {
				s.set(in, written)
			}
		}
	}
}

// refill puts the filler back in the lent elements that an instruction has made from unwritten ones.
func (c *checker) refill(dst *view) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := dst.memory.shadow
	if !s.anyLent {
		return
	}
	for run := range dst.runs() {
		for word, mask := range s.spanOf(run.ptr, run.len).within(s.unwritten).words() {
			if mask &= s.lent[word]; mask != 0 {
				s.fillIn(word, mask&s.unwrittenIn(word))
			}
		}
	}
}

// firstFillerNaN returns the index of the first float32 that holds the filler, though it was written, or -1.
func (v *view) firstFillerNaN() int {
	if v.typ != kernel.Float32 {
		return -1
	}
	// The sum is NaN if any element is, and the kernels find it sooner than a loop would.
	var sums folded
	const signs, pastInfinity = 1<<63 | 1<<31, 0x007FFFFF_007FFFFF
	var carries uint64
	for _, pair := range v.fold(&sums, kernel.Add)[0] {
		carries |= pair&^signs + pastInfinity
	}
	if carries&signs == 0 {
		return -1
	}
	for run := range v.runs() {
		for i, value := range unsafe.Slice((*uint32)(run.ptr), run.len) {
			if value&math.MaxInt32 == fillerFloat32 {
				return run.first + i
			}
		}
	}
	return -1
}
