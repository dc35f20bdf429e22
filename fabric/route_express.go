package fabric

import (
	"cmp"
	"iter"
	"slices"
)

// expressRings is how tt-metal routes from row to row where there are express links. It follows
// tt_metal/fabric/axis_route_topology.cpp at commit 0da57a6b, which was read and never run.
//
// The rows lie on one or two rings, made of express and grid links. Those on neither are leaves,
// which express links pass over. A route goes through these stages in order, skipping some: out of
// the leaves, round the wide ring, across, round the narrow ring, across, into the leaves. No
// stage shares a direction of a link with another, so a dateline on each ring rules out deadlock.
type expressRings struct {
	rings [][]int // the rows of the narrow ring and, if there is one, of the wide
	rows  []expressRow
	wraps bool
}

const (
	leaf = iota - 1
	narrowRing
	wideRing
)

type expressRow struct {
	ring  int // or leaf
	place int // the index on its ring, or how many leaves lie between a leaf and its gate
	// gate is a row on a ring: for a leaf the one at the nearer end of its run of leaves,
	// and for a row of the wide ring its neighbour on the narrow one.
	gate int
	// outward is the step from a leaf towards its gate, +1 or -1.
	outward int
	pair    int // the other leaf in a run of two, or gone
}

// route yields the rows that follow from on the way to another, each with the virtual channel of its hop.
func (e *expressRings) route(from, to int) iter.Seq2[int, int] {
	return func(yield func(row, vc int) bool) {
		for row, vc := from, 0; row != to; {
			next := e.next(row, to)
			here, there := e.rows[row], e.rows[next]
			along := here.ring != leaf && here.ring == there.ring
			if !along {
				vc = 0
			}
			if !yield(next, vc) {
				return
			}
			if along && distance(here.place, there.place) > 1 { // the dateline
				vc = 1
			}
			row = next
		}
	}
}

// next returns the row after row on the way to another. A leaf is left and entered by the nearer end of its run,
// but two leaves in the same half of a run, or in a run of two, go directly. So routes are not always shortest.
func (e *expressRings) next(row, to int) int {
	here, end := &e.rows[row], &e.rows[to]
	switch {
	case here.ring == leaf && here.pair == to:
		return to
	case here.ring == leaf && end.ring == leaf && here.gate == end.gate && here.outward == end.outward && here.place < end.place:
		return e.beside(row, -here.outward)
	case here.ring == leaf:
		return e.beside(row, here.outward)
	case end.ring == leaf && row == end.gate:
		return e.beside(row, -end.outward)
	case end.ring == leaf:
		return e.next(row, end.gate)
	case here.ring == end.ring:
		return e.along(row, to)
	case here.ring == narrowRing && row == end.gate: // so a route ends as soon as it is on the wide ring
		return to
	case here.ring == narrowRing:
		return e.along(row, end.gate)
	}
	if exit := e.wideExit(row, to); exit != row {
		return e.along(row, exit)
	}
	return here.gate
}

// along steps the shorter way round a ring, and forward in a tie.
func (e *expressRings) along(row, to int) int {
	ring, place := e.rings[e.rows[row].ring], e.rows[row].place
	return ring[(place+len(ring)+ringStep(place, e.rows[to].place, len(ring), true, +1))%len(ring)]
}

// wideExit returns where to leave the wide ring for a row of the narrow one: with the
// fewest hops still to go, or else after the fewest, or else first on the ring.
func (e *expressRings) wideExit(from, to int) int {
	ring, place := e.rings[narrowRing], e.rows[to].place
	exits := make([]int, 0, 4)
	for hops := 0; len(exits) == 0; hops++ {
		for _, gate := range [2]int{ring[(place+hops)%len(ring)], ring[(place-hops+len(ring))%len(ring)]} {
			for _, row := range [2]int{e.beside(gate, -1), e.beside(gate, +1)} {
				if e.rows[row].ring == wideRing {
					exits = append(exits, row)
				}
			}
		}
	}
	away := func(row int) int {
		d := distance(e.rows[from].place, e.rows[row].place)
		return min(d, len(e.rings[wideRing])-d)
	}
	return slices.MinFunc(exits, func(a, b int) int { return cmp.Or(away(a)-away(b), e.rows[a].place-e.rows[b].place) })
}

// beside returns the row before or after, or gone past the end of a line.
func (e *expressRings) beside(row, step int) int {
	next := (row + step + len(e.rows)) % len(e.rows)
	if !e.wraps && next != row+step {
		return gone
	}
	return next
}
