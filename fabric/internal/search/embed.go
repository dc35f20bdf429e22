package search

import (
	"cmp"
	"slices"
)

// embedder places one shape at a time by backtracking. Its tables are kept from
// use to use, so that opening a small region is cheap on large hardware.
type embedder struct {
	*budget
	*Hardware
	levels []int // 0, and each number of links that some edge has, ascending

	// What to embed and where, set by open. The caller may then change the tactics.
	*pattern
	region   []int
	zones    []zone
	floor    int
	tolerant bool
	unit     cost // the least penalty for a short pair
	tactics

	// By chip.
	holder     []int
	usable     [][]int
	freeDegree []int // usable neighbours that are free
	reach      []int // the same, and those placed that still wait for a neighbour
	zoneOf     []int
	colourOf   []int

	// The partial embedding.
	tally
	image      []int // by logical chip
	unplaced   []int // neighbours, by placed logical chip
	ranks      []rankState
	rankBefore []rankState // by placed logical chip
	layouts    []layoutState
	room       []int // by host: chips that no rank has claimed
	zone       *zone
	slack      int // chips of the zone that will stay free

	deadline int64
	visit    func(image []int) (enough bool)

	// Scratch.
	moves                                   []move
	seen                                    marks
	queue, distance, usableStore, zoneStore []int
}

type tactics struct {
	maxPenalty  cost // of an embedding worth visiting
	exactPrefix int  // so many chips are placed before any pair may be short
	depth       int  // how far to look ahead where pairs may be short
	greedy      bool // try only the moves with the best bound
	noisy       bool // break ties at random
}

// move puts the next logical chip on a chip.
type move struct {
	chip    int
	penalty cost
	bound   cost // lower is tried first,
	tie     int  // and then this
}

func newEmbedder(b *budget, h *Hardware) *embedder {
	n := len(h.Host)
	levels := []int{0}
	for _, edges := range h.Edges {
		for _, edge := range edges {
			if i, known := slices.BinarySearch(levels, edge.Links); !known {
				levels = slices.Insert(levels, i, edge.Links)
			}
		}
	}
	ints := func() []int { return make([]int, n) }
	return &embedder{
		budget: b, Hardware: h, levels: levels, holder: slices.Repeat([]int{outside}, n), usable: make([][]int, n),
		freeDegree: ints(), reach: ints(), zoneOf: ints(), colourOf: ints(), room: ints(), distance: ints(), seen: newMarks(n),
	}
}

// from visits the embeddings whose first logical chip is on start. Visit must not keep the image.
func (e *embedder) from(start int, deadline int64, visit func(image []int) (enough bool)) outcome {
	e.zone = &e.zones[e.zoneOf[start]]
	e.slack = len(e.zone.chips) - e.size()
	e.tally = tally{deficient: e.zone.deficient, degreeDeficit: e.zone.degreeDeficit}
	e.deadline, e.visit = deadline, visit
	e.spend(4)
	if e.zoneBound(start) > e.maxPenalty || !e.admits(e.order[0], start) {
		return exhausted
	}
	return e.try(0, move{chip: start})
}

// zoneBound returns the least penalty of any embedding in the zone of a chip.
func (e *embedder) zoneBound(chip int) cost {
	return e.unit * cost((e.zones[e.zoneOf[chip]].shortage+1)/2)
}

// restarting is from for all starts, within a deadline. A start that proves slow is put
// off and given more steps later, since another is often thousands of times quicker.
func (e *embedder) restarting(starts []int, deadline int64, visit func(image []int) bool) outcome {
	perStart, slow := 1500*int64(e.size())+20_000, 0
	if e.tolerant {
		perStart *= 2
	}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		switch e.from(queue[0], min(deadline, e.after(perStart)), visit) {
		case exhausted:
		case satisfied:
			return satisfied
		case cutShort:
			if e.past(deadline) {
				return cutShort
			}
			queue, e.noisy = append(queue, queue[0]), true
			slow++
			if slow >= min(max(len(queue), 8), 32) {
				perStart, slow = 2*perStart, 0
			}
		}
	}
	return exhausted
}

func (e *embedder) try(k int, m move) outcome {
	before, result := e.tally, exhausted
	e.put(k, m.chip, m.penalty)
	if e.bound() <= e.maxPenalty && (e.tolerant || !e.thin || e.canFinishWalk(k)) {
		result = e.extend(k + 1)
	}
	e.lift(k, before)
	return result
}

func (e *embedder) extend(k int) outcome {
	if e.past(e.deadline) {
		return cutShort
	}
	if k == e.size() {
		if e.layoutBinds() && e.visit(e.image) {
			return satisfied
		}
		return exhausted
	}
	first := len(e.moves)
	if e.tolerant && k >= e.exactPrefix {
		e.listTolerantMoves(k, maxJumps)
		e.lookAhead(k, first)
	} else {
		e.listExactMoves(k)
	}
	end := len(e.moves)
	slices.SortStableFunc(e.moves[first:], func(a, b move) int { return cmp.Or(cmp.Compare(a.bound, b.bound), a.tie-b.tie) })
	result := exhausted
	for i := first; i < end && result == exhausted; i++ {
		if e.greedy && k >= e.exactPrefix && e.moves[i].bound > e.moves[first].bound {
			break
		}
		result = e.try(k, e.moves[i])
	}
	e.moves = e.moves[:first]
	return result
}

func (e *embedder) listExactMoves(k int) {
	x, back := e.order[k], e.back[k]
	anchor := e.image[back[0]]
	e.spend(4 + 2*len(e.usable[anchor]))
next:
	for _, chip := range e.usable[anchor] {
		if e.holder[chip] != free || e.reach[chip] < len(e.Neighbours[x]) {
			continue
		}
		for _, y := range back[1:] {
			if !slices.Contains(e.usable[chip], e.image[y]) {
				continue next
			}
		}
		if !e.admits(x, chip) {
			continue
		}
		m := move{chip: chip, tie: e.tieBreak(anchor, chip)}
		if e.floor < e.Want {
			for _, y := range back {
				m.bound += e.price(e.links(chip, e.image[y]))
			}
		}
		e.moves = append(e.moves, m)
	}
}

// tieBreak prefers the anchor's host, and then the chip with the fewest free neighbours (Warnsdorff's rule).
func (e *embedder) tieBreak(anchor, chip int) int {
	tie := 8 * e.freeDegree[chip]
	if e.Host[chip] != e.Host[anchor] {
		tie += 64
	}
	if e.noisy {
		tie += e.pick(12)
	}
	return tie
}
