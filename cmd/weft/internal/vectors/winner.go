package vectors

import (
	"math"

	"github.com/weftfabric/weft/cmd/weft/internal/fold"
	"github.com/weftfabric/weft/cmd/weft/internal/verdict"
	"github.com/weftfabric/weft/internal/kernel"
)

// winner returns the rank that alone holds the result of element i, if there is one: for Max, Min, And and Or.
// Only that rank's loss shows there, so the ranks take turns, and up to 64 of them each have one in every run.
func (s Set) winner(i int) (rank int, ok bool) {
	stride := max(1, verdict.RunLen/s.Ranks)
	idempotent := s.Op == kernel.Max || s.Op == kernel.Min || s.Op == kernel.And || s.Op == kernel.Or
	return i / stride % s.Ranks, s.Ranks > 2 && idempotent && i%stride == 0
}

// beats reports whether x is the result of x and y, and y is not.
func (s Set) beats(x, y uint64) bool {
	mask := 2*fold.Sign(s.Type) - 1
	if s.Op.Bitwise() {
		return (x^y)&mask != 0 && (s.merge(x, y)^x)&mask == 0
	}
	a, b := fold.Value(s.Type, x&mask), fold.Value(s.Type, y&mask)
	return math.IsNaN(a) && !math.IsNaN(b) || s.Op == kernel.Max && a > b || s.Op == kernel.Min && a < b
}

// merge applies And or Or.
func (s Set) merge(x, y uint64) uint64 {
	if s.Op == kernel.And {
		return x & y
	}
	return x | y
}

// nextPair returns the winner's input to the next element, and that of all other ranks. An edge case that neither wins is passed over.
func (g *generator) nextPair() (wins, loses uint64) {
	var x, y uint64
	if g.done < len(g.edges) {
		x, y = g.edges[g.done].x, g.edges[g.done].y
	} else if draw := g.layout.Uint64(); draw%edgeEvery == 0 {
		x, y = g.edge(draw).x, g.edge(draw).y
	}
	for !g.beats(x, y) {
		if g.beats(y, x) {
			return y, x
		}
		x, y = g.random(g.layout), g.random(g.layout)
		if g.Op.Bitwise() {
			x = g.merge(x, y)
		}
	}
	return x, y
}
