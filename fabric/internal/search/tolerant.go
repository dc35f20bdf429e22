package search

import (
	"cmp"
	"slices"
)

const (
	lookAheadDepth = 3
	maxJumps       = 6
	lookAheadWidth = 3 // moves tried at each level of a look ahead
)

// listTolerantMoves lists chips for the k-th logical chip that may leave pairs short.
func (e *embedder) listTolerantMoves(k, jumps int) {
	x, back, first := e.order[k], e.back[k], len(e.moves)
	e.seen.reset()
	for _, y := range back {
		for _, edge := range e.Edges[e.image[y]] {
			e.offer(k, edge.To)
		}
	}
	// A chip that closes a cycle is seldom wrong.
	if e.greedy && len(back) > 1 && slices.ContainsFunc(e.moves[first:], func(m move) bool { return m.penalty == 0 }) {
		e.moves = e.moves[:first+len(slices.DeleteFunc(e.moves[first:], func(m move) bool { return m.penalty > 0 }))]
	}
	// A chip that has lost all its links to the placed ones is found through the
	// neighbours it keeps, or not at all: so try the most damaged chips too.
	if len(e.moves) > first && e.deficient == 0 || e.penalty+cost(len(back))*e.penaltyOf(0) > e.maxPenalty {
		return
	}
	if slices.ContainsFunc(e.moves[first:], func(m move) bool { return m.penalty == 0 }) && len(back) > 1 {
		return
	}
	near := len(e.moves)
	targets := e.zone.damaged
	if near == first {
		targets = e.zone.chips
	}
	e.spend(len(targets))
	for _, chip := range targets {
		if e.holder[chip] == free && (near == first || e.reach[chip] < len(e.Neighbours[x])) {
			e.offer(k, chip)
		}
	}
	if len(e.moves) > near+jumps {
		e.spend(8 * (len(e.moves) - near))
		slices.SortStableFunc(e.moves[near:], func(a, b move) int { return a.tie - b.tie })
		e.moves = e.moves[:near+jumps]
	}
}

func (e *embedder) offer(k, chip int) {
	e.spend(2)
	if e.holder[chip] != free || !e.seen.add(chip) || !e.admits(e.order[k], chip) {
		return
	}
	m := move{chip: chip, tie: e.tieBreak(e.image[e.back[k][0]], chip)}
	for _, y := range e.back[k] {
		e.spend(4)
		m.penalty += e.penaltyOf(e.links(chip, e.image[y]))
	}
	if e.penalty+m.penalty <= e.maxPenalty {
		e.moves = append(e.moves, m)
	}
}

// lookAhead rates the moves from first on. A wrong turn costs nothing at once, and
// a search that allows short pairs would otherwise follow it to the end.
func (e *embedder) lookAhead(k, first int) {
	for i, end := first, len(e.moves); i < end && end > first+1; i++ {
		bound := e.boundAfter(k, e.moves[i], e.depth, e.maxPenalty+1) // may reallocate e.moves
		e.moves[i].bound = bound
	}
}

// boundAfter returns the least bound after a move and depth more, if that is under best.
func (e *embedder) boundAfter(k int, m move, depth int, best cost) cost {
	before := e.tally
	e.put(k, m.chip, m.penalty)
	switch now := e.bound(); {
	case now >= best:
	case depth == 0 || k+1 == e.size():
		best = now
	default:
		first := len(e.moves)
		e.listTolerantMoves(k+1, 1)
		end := len(e.moves)
		slices.SortStableFunc(e.moves[first:], func(a, b move) int { return cmp.Compare(a.penalty, b.penalty) })
		for i := first; i < min(end, first+lookAheadWidth) && best > now; i++ {
			best = e.boundAfter(k+1, e.moves[i], depth-1, best)
		}
		e.moves = e.moves[:first]
	}
	e.lift(k, before)
	return best
}
