package emulator

import "iter"

// span is the indexes from lo up to hi.
type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// spans cuts n indexes into runs of at most the given length.
func spans(n, most int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for lo := 0; lo < n; lo += min(most, n-lo) {
			if !yield(span{lo, lo + min(most, n-lo)}) {
				return
			}
		}
	}
}

// layout says which rank owns each element of a collective's long buffer: the one that is to have
// it reduced, or that has it to hand out. Elements are numbered so that those of any subtree stand together.
type layout struct {
	*tree
	elements int
	root     int // owns them all, unless block is set
	block    int // each rank owns this many, in the tree's order
}

// owned returns the elements of the ranks at some positions of the tree's order.
func (l *layout) owned(positions span) span {
	if l.block > 0 {
		return span{positions.lo * l.block, positions.hi * l.block}
	}
	if at := l.branches[l.root].subtree.lo; positions.lo <= at && at < positions.hi {
		return span{0, l.elements}
	}
	return span{}
}

func (l *layout) ownedBy(rank int) span {
	at := l.branches[rank].subtree.lo
	return l.owned(span{at, at + 1})
}

func (l *layout) ownedUnder(rank int) span { return l.owned(l.branches[rank].subtree) }

// runs yields the consecutive parts of some elements, each with where it starts in the caller's buffer.
func (l *layout) runs(elements span) iter.Seq2[span, int] {
	return func(yield func(span, int) bool) {
		if l.block == 0 {
			yield(elements, elements.lo)
			return
		}
		for lo := elements.lo; lo < elements.hi; {
			position, offset := lo/l.block, lo%l.block
			run := span{lo, min(elements.hi, (position+1)*l.block)}
			if !yield(run, l.order[position]*l.block+offset) {
				return
			}
			lo = run.hi
		}
	}
}

// chunk is a packet's worth of consecutive elements of a layout.
type chunk struct {
	span
	data  []byte
	width int
}

// clip returns the part of s that is in the chunk.
func (c *chunk) clip(s span) span {
	return span{min(max(s.lo, c.lo), c.hi), min(max(s.hi, c.lo), c.hi)}
}

// inside returns the chunk's bytes of the elements in s.
func (c *chunk) inside(s span) []byte {
	s = c.clip(s)
	return c.data[(s.lo-c.lo)*c.width : (s.hi-c.lo)*c.width]
}

// outside returns the chunk's bytes before s and after it.
func (c *chunk) outside(s span) [2][]byte {
	s = c.clip(s)
	return [2][]byte{c.inside(span{c.lo, s.lo}), c.inside(span{s.hi, c.hi})}
}
