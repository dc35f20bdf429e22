package shm

import (
	"github.com/weftfabric/weft/internal/plan"
)

// radix is how many lines a rank waits for at once: about as many misses as a core keeps in flight.
const radix = 8

// tree is who tells whom, when ranks with a CPU each meet. Each run of radix ranks reports to its first,
// each run of radix of those to its first, and so on until at most radix are left: the top.
// These all read each other, and each hands the outcome back down. Up to radix ranks are all top.
type tree struct {
	size    int
	topSpan int
}

func newTree(size int) tree {
	t := tree{size: size, topSpan: 1}
	for t.topSpan*radix < size {
		t.topSpan *= radix
	}
	return t
}

// span is how many ranks, from itself on, a rank would report for in a full tree.
func (t tree) span(rank int) int {
	span := 1
	for span < t.topSpan && rank%(span*radix) == 0 {
		span *= radix
	}
	return span
}

// covers is how many it does report for.
func (t tree) covers(rank int) int { return min(t.span(rank), t.size-rank) }

// run lists up to radix ranks that are span apart.
func (t tree) run(first, span int) (ranks []int) {
	for rank := first; rank < min(first+radix*span, t.size); rank += span {
		ranks = append(ranks, rank)
	}
	return ranks
}

func (t tree) top() []int { return t.run(0, t.topSpan) }

// role is one rank's steps in a barrier, in order.
type role struct {
	gathers  [][]int // it waits for the reports of each of these runs,
	tells    []int   // makes its own report, which these wait for,
	parent   int     // waits for this rank's outcome or, if NoRank, for the top's reports,
	releases []int   // and hands the outcome on to these, first those that have others to hand it to.
}

func (t tree) role(rank int) role {
	r := role{parent: plan.NoRank}
	for span := 1; span < t.span(rank) && rank+span < t.size; span *= radix {
		children := t.run(rank, span)[1:]
		r.gathers = append(r.gathers, children)
		r.releases = append(children[:len(children):len(children)], r.releases...)
	}
	if span := t.span(rank); span < t.topSpan {
		r.parent = rank - rank%(span*radix)
		r.tells = []int{r.parent}
	} else {
		top := t.top()
		r.tells = append(top[rank/span+1:], top[:rank/span]...)
	}
	return r
}
