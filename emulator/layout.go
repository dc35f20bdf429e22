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

// share returns the i-th of some nearly equal parts of s.
func (s span) share(i, parts int) span {
	edge := func(i int) int { return s.lo + int(int64(s.len())*int64(i)/int64(parts)) }
	return span{edge(i), edge(i + 1)}
}

// layout is the elements of a collective that go over one tree, and which rank owns each: the one that is
// to have it reduced, or that has it to hand out. It numbers them so that those of any subtree stand together.
type layout struct {
	*tree
	part  span // of the buffer, or of each of its blocks
	root  int  // owns them all, unless block is set
	block int  // the length of the block that each rank owns
}

func (l *layout) elements() int { return l.owned(span{0, len(l.order)}).len() }

// owned returns the elements of the ranks at some positions of the tree's order.
func (l *layout) owned(positions span) span {
	if l.block > 0 {
		return span{positions.lo * l.part.len(), positions.hi * l.part.len()}
	}
	if at := l.branches[l.root].subtree.lo; positions.lo <= at && at < positions.hi {
		return span{0, l.part.len()}
	}
	return span{}
}

func (l *layout) ownedBy(rank int) span {
	at := l.branches[rank].subtree.lo
	return l.owned(span{at, at + 1})
}

func (l *layout) ownedUnder(rank int) span { return l.owned(l.branches[rank].subtree) }

// inBlock returns where an element is in its owner's block, or without blocks in the buffer.
func (l *layout) inBlock(element int) int { return l.part.lo + element%l.part.len() }

// runs yields the consecutive parts of some elements, each with where it starts in the long buffer.
func (l *layout) runs(elements span) iter.Seq2[span, int] {
	return func(yield func(span, int) bool) {
		for lo := elements.lo; lo < elements.hi; {
			position := lo / l.part.len()
			run := span{lo, min(elements.hi, (position+1)*l.part.len())}
			if !yield(run, l.order[position]*l.block+l.inBlock(lo)) {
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
