package vectors

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/weftfabric/weft/cmd/weft/internal/fold"
	"github.com/weftfabric/weft/cmd/weft/internal/verdict"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// edge is an element that devices get wrong: two ranks hold x and y, and the others a value that keeps the case alive.
type edge struct{ x, y, others uint64 }

// Edges returns how many elements it takes to hold each edge case once.
func (s Set) Edges() int { return len(s.edges()) }

func (s Set) edges() []edge {
	if s.Type.Float() {
		return s.floatEdges()
	}
	const minusOne, pastFloat32 = math.MaxUint64, 1<<24 + 1
	largest, smallest := uint64(minusOne), uint64(0)
	if s.Type.Signed() {
		smallest = fold.Sign(s.Type)
		largest = smallest - 1
	}
	return s.neutral(0, 1, [][2]uint64{
		{largest, 1}, {smallest, minusOne}, {largest, largest}, {smallest, smallest}, {smallest, largest}, {1, minusOne}, {0, 0},
		{pastFloat32, 2}, {pastFloat32, pastFloat32 - 1},
	})
}

func (s Set) floatEdges() []edge {
	t := s.Type
	of := func(v float64) uint64 { return fold.Encode(t, v) }
	const tiny = 1 // the smallest subnormal
	minus, normal, one, nan := fold.Sign(t), fold.SmallestNormal(t), of(1), of(math.NaN())
	ulp := t.Decode(one+1) - 1
	top := t.LargestOrdered() // infinity, where there is one
	largest := top
	if math.IsInf(t.Decode(top), 0) {
		largest--
	}

	// Each tie comes twice: nearest even rounds one down and the other up.
	ties := s.neutral(minus, one, [][2]uint64{{one, of(ulp / 2)}, {one + 1, of(ulp / 2)}})
	switch n := float64(s.Ranks); s.Op {
	case abi.Prod:
		ties = []edge{{one + 3, of(1.5), one}, {one + 1, of(1.5), one}}
		if t.Size() == 1 { // the first would carry, and be no tie
			ties[0] = edge{one + 2, one + 2, one}
		}
	case abi.Avg:
		ties = s.neutral(minus, one, [][2]uint64{{of(n), of(n * ulp / 2)}, {of(n), of(3 * n * ulp / 2)}})
	case abi.Add, abi.Max, abi.Min, abi.And, abi.Or, abi.Xor:
	}
	lastStep := t.Decode(largest) - t.Decode(largest-1)
	return append(ties, s.neutral(minus, one, [][2]uint64{
		{largest, largest}, {tiny, tiny}, {minus, minus}, {top, one}, {nan, one}, {0, minus}, // one of each kind comes first
		{minus | largest, minus | largest}, {largest, of(lastStep / 2)}, {largest, of(lastStep / 4)}, {largest, minus | largest},
		{normal, minus | tiny}, {normal + 1, minus | normal}, {normal - 1, tiny}, {normal, of(0.5)}, {tiny, of(0.5)}, {minus | tiny, one},
		{minus, 0}, {0, 0}, {one, minus | one},
		{one, minus | top}, {top, minus | top}, {top, 0}, {one, nan}, {top, nan},
	})...)
}

// neutral gives the other ranks a value that leaves the result of each pair as it is.
func (s Set) neutral(zero, one uint64, pairs [][2]uint64) []edge {
	edges := make([]edge, len(pairs))
	for i, pair := range pairs {
		edges[i] = edge{pair[0], pair[1], pair[0]}
		switch s.Op {
		case abi.Add, abi.Avg, abi.Xor:
			edges[i].others = zero
		case abi.Prod:
			edges[i].others = one
		case abi.Max, abi.Min, abi.And, abi.Or:
		}
	}
	return edges
}

// generator makes one rank's elements in order. ChaCha8 is specified, so a seed gives the same files everywhere.
type generator struct {
	Set
	rank, ranks uint64
	edges       []edge
	done        int
	layout      *rand.ChaCha8 // the same on every rank
	values      *rand.ChaCha8

	// An ordinary element is base plus the random bits of mask.
	base, mask uint64

	exact *exact // nil if the ordinary elements come out the same in every order
	// In this group of elements, the places of the edge case and of the ordinary element.
	edgeAt, ordinaryAt int
}

func (s Set) generator(rank int) *generator {
	stream := func(number int) *rand.ChaCha8 {
		var seed [32]byte
		binary.LittleEndian.PutUint64(seed[:], s.Seed)
		binary.LittleEndian.PutUint64(seed[8:], uint64(number))
		return rand.NewChaCha8(seed)
	}
	g := &generator{Set: s, rank: uint64(rank), ranks: uint64(s.Ranks), edges: s.edges(), layout: stream(0), values: stream(1 + rank), mask: math.MaxUint64}
	if t := s.Type; t.Float() {
		// Four binades round 1: sums must round, and products stay in range.
		g.base, g.mask = fold.Encode(t, 0.25), fold.Sign(t)|(4*fold.SmallestNormal(t)-1)
	}
	if !verdict.Exact(s.rule(), s.Ranks) {
		g.exact = newExact(s, rank)
	}
	return g
}

// edgeEvery is how rare edge cases are after the first of each, so that they reach every lane and rank of a device.
const edgeEvery = 8

func (g *generator) fill(p fold.Piece) error {
	for i := range p.Len() {
		p.Set(i, g.next())
		g.done++
	}
	return nil
}

func (g *generator) next() uint64 {
	if winner, ok := g.winner(g.done); ok {
		wins, loses := g.nextPair()
		if uint64(winner) == g.rank {
			return wins
		}
		return loses
	}
	if g.done < len(g.edges) {
		return g.edges[g.done].on(g.rank, 0, 1)
	}
	draw := g.layout.Uint64()
	isEdge := draw%edgeEvery == 0
	if g.exact != nil {
		// First each rank has a turn. Then edge cases come by groups and not by chance, so that every run has enough exact elements.
		place := g.done - len(g.edges) - g.exact.round()
		if place < 0 {
			return g.exact.next(draw, g.values.Uint64(), g.ordinary())
		}
		place %= edgeEvery
		if place == 0 {
			places := g.layout.Uint64()
			g.edgeAt = int(places % edgeEvery)
			g.ordinaryAt = (g.edgeAt + 1 + int(places>>8%(edgeEvery-1))) % edgeEvery
		}
		if isEdge = place == g.edgeAt; !isEdge && place != g.ordinaryAt {
			return g.exact.next(draw, g.values.Uint64(), g.ordinary())
		}
	}
	if !isEdge {
		return g.ordinary()
	}
	first, gap := draw>>24&0xFFFFF%g.ranks, draw>>44%max(g.ranks-1, 1)
	return g.edge(draw).on(g.rank, first, (first+1+gap)%g.ranks)
}

func (g *generator) edge(draw uint64) edge { return g.edges[draw>>8&0xFFFF%uint64(len(g.edges))] }

func (g *generator) random(stream *rand.ChaCha8) uint64 { return g.base + stream.Uint64()&g.mask }

func (g *generator) ordinary() uint64 {
	x := g.random(g.values)
	if g.Op == abi.Prod && !g.Type.Float() && g.Ranks > 2 && uint64(g.done)%g.ranks != g.rank {
		x |= 1 // many even factors would wrap to zero, with or without a rank
	}
	if (g.Op == abi.And || g.Op == abi.Or) && (uint64(g.done)+g.rank)%g.ranks >= 3 {
		return g.identity() // many random operands would leave all bits alike
	}
	return x
}

// identity is that of And or Or.
func (s Set) identity() uint64 {
	if s.Op == abi.And {
		return math.MaxUint64
	}
	return 0
}

func (e edge) on(rank, first, second uint64) uint64 {
	switch rank {
	case first:
		return e.x
	case second:
		return e.y
	}
	return e.others
}
