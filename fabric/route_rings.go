package fabric

import (
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

// expressPattern is the express links of one step and alignment. Each spans step rows.
type expressPattern struct {
	step   int
	firsts []int // the row where each span starts, ascending
}

// expressPatterns reads the patterns back from a mesh's pairs, narrowest first. There are none
// unless all pairs lie along columns, alike in each, and no row ends two of them.
// So express_connections that amount to a pattern route as one, and pairs that the grid links already count for nothing.
func expressPatterns(m *mgd.Mesh) (patterns []expressPattern) {
	peer, spans := slices.Repeat([]int{gone}, m.Rows), 0
	for _, pair := range m.Express {
		a, b := pair.A/m.Cols, pair.B/m.Cols
		if pair.A%m.Cols != pair.B%m.Cols || peer[a] != b && (peer[a] != gone || peer[b] != gone) {
			return nil
		}
		if peer[a] == b {
			continue
		}
		peer[a], peer[b] = b, a
		spans++
		// A step divides the rows, which tells a span from one that goes round the end.
		first, step := a, b-a+1
		if m.Rows%step != 0 {
			first, step = b, m.Rows-(b-a)+1
		}
		i := slices.IndexFunc(patterns, func(p expressPattern) bool { return p.step == step && p.firsts[0]%step == first%step })
		if i < 0 {
			i, patterns = len(patterns), append(patterns, expressPattern{step: step})
		}
		if m.Rows%step != 0 || len(patterns) > 2 {
			return nil
		}
		patterns[i].firsts = append(patterns[i].firsts, first)
	}
	if spans*m.Cols != len(m.Express) {
		return nil
	}
	for _, p := range patterns {
		slices.Sort(p.firsts)
	}
	slices.SortStableFunc(patterns, func(a, b expressPattern) int { return a.step - b.step })
	return patterns
}

// passedOver marks the rows inside the pattern's spans.
func (p expressPattern) passedOver(rows int) []bool {
	inside := make([]bool, rows)
	for _, first := range p.firsts {
		for row := first + 1; row < first+p.step-1; row++ {
			inside[row%rows] = true
		}
	}
	return inside
}

// ring returns the rows of a torus that the pattern does not pass over.
func (p expressPattern) ring(rows int) (ring []int) {
	for row, inside := range p.passedOver(rows) {
		if !inside {
			ring = append(ring, row)
		}
	}
	return ring
}

// foldedRing closes a ring on a line: out over the narrow spans, and back over the wide.
func foldedRing(narrow, wide expressPattern, rows int) []int {
	head, tail := wide.firsts[0], wide.firsts[len(wide.firsts)-1]+wide.step-1
	if narrow.firsts[0] <= head || narrow.firsts[len(narrow.firsts)-1]+narrow.step > tail || tail >= rows {
		return nil
	}
	within := func(p expressPattern) []int {
		return slices.DeleteFunc(p.ring(rows), func(row int) bool { return row <= head || row >= tail })
	}
	back := within(wide)
	slices.Reverse(back)
	return slices.Concat([]int{head}, within(narrow), []int{tail}, back)
}

// newExpressRings returns nil for a mesh on which tt-metal leaves the express links idle, or which it refuses.
// On a RING each pattern makes a ring, on a LINE two patterns make one, and one pattern on a LINE makes none.
// The revision that [expressRings] follows refuses express links on dimension 1, though the tests of another route them.
func newExpressRings(m *mgd.Mesh) *expressRings {
	if len(m.Express) == 0 {
		return nil
	}
	patterns := expressPatterns(m)
	e := &expressRings{wraps: m.WrapY, rows: slices.Repeat([]expressRow{{ring: leaf, gate: gone, pair: gone}}, m.Rows)}
	switch {
	case m.WrapY && len(patterns) > 0:
		for _, p := range patterns {
			e.rings = append(e.rings, p.ring(m.Rows))
		}
	case len(patterns) == 2:
		e.rings = [][]int{foldedRing(patterns[0], patterns[1], m.Rows)}
	default:
		return nil
	}
	if !e.placeRings() || !e.placeLeaves(patterns[0].passedOver(m.Rows)) || !e.findGates() {
		return nil
	}
	return e
}

// placeRings reports whether each row is on at most one ring, once.
func (e *expressRings) placeRings() bool {
	for i, ring := range e.rings {
		for place, row := range ring {
			if e.rows[row].ring != leaf {
				return false
			}
			e.rows[row].ring, e.rows[row].place = i, place
		}
	}
	return true
}

// placeLeaves gives each half of a run of leaves its gate, and a leaf in the middle to the later half.
// It reports whether the narrow pattern passes over all leaves, which puts a ring at both ends of each run.
func (e *expressRings) placeLeaves(passedOver []bool) bool {
	for row, r := range e.rows {
		if r.ring == leaf && !passedOver[row] {
			return false
		}
	}
	for _, before := range slices.Concat(e.rings...) {
		var run []int
		after := e.beside(before, +1)
		for ; after != gone && e.rows[after].ring == leaf; after = e.beside(after, +1) {
			run = append(run, after)
		}
		for i, row := range run {
			r := &e.rows[row]
			r.gate, r.outward, r.place = after, +1, len(run)-1-i
			if i < r.place {
				r.gate, r.outward, r.place = before, -1, i
			}
			if len(run) == 2 {
				r.pair = run[1-i]
			}
		}
	}
	return true
}

// findGates reports whether each row of the wide ring has just one neighbour on the narrow.
func (e *expressRings) findGates() bool {
	for _, row := range slices.Concat(e.rings[wideRing:]...) {
		before, after := e.beside(row, -1), e.beside(row, +1)
		switch {
		case (e.rows[before].ring == narrowRing) == (e.rows[after].ring == narrowRing):
			return false
		case e.rows[before].ring == narrowRing:
			e.rows[row].gate = before
		default:
			e.rows[row].gate = after
		}
	}
	return true
}
