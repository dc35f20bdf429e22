package search

import (
	"math/rand/v2"
	"slices"
)

// grid is a mesh or a pod of hardware. Its first wraps dimensions are rings, and its rows are cut into parts:
// the ranks of a mesh, or the hosts of a pod.
type grid struct{ rows, cols, wraps, parts int }

func (g grid) size() int { return g.rows * g.cols }

func (g grid) part(chip int) int { return chip * g.parts / g.size() }

func (g grid) pairs() (pairs [][2]int) {
	for chip := range g.size() {
		row, col := chip/g.cols, chip%g.cols
		if row+1 < g.rows || g.wraps > 0 && g.rows > 2 {
			pairs = append(pairs, [2]int{chip, (chip + g.cols) % g.size()})
		}
		if col+1 < g.cols || g.wraps > 1 && g.cols > 2 {
			pairs = append(pairs, [2]int{chip, row*g.cols + (col+1)%g.cols})
		}
	}
	return pairs
}

func (g grid) shape(d Demand) *Shape {
	s := &Shape{Demand: d, Neighbours: make([][]int, g.size()), Ranks: g.parts}
	for chip := range g.size() {
		s.Rank = append(s.Rank, g.part(chip))
	}
	for _, p := range g.pairs() {
		s.Neighbours[p[0]], s.Neighbours[p[1]] = append(s.Neighbours[p[0]], p[1]), append(s.Neighbours[p[1]], p[0])
	}
	return s
}

// input describes a problem. Whatever is random in it follows from the seed.
type input struct {
	pod    grid // with two links on each pair
	pods   int  // beyond the first
	cables int  // random pairs from each pod to the next, and from the last to the first
	dead   int  // random pairs that lose both links
	thin   int  // and that lose one

	mesh    grid
	meshes  int  // beyond the first
	first   grid // of the first mesh, if it differs
	ring    int  // the links wanted from each mesh to the next
	clique  int  // or between every two
	odd     int  // the links wanted by one connection, if it differs
	ports   bool // connections join the last chip of one mesh to the first of the other
	relaxed bool // one link will do
	pins    int  // random chips of the first mesh are held to random places in a host
	seed    uint64
}

// problem builds the input. The numbering shuffles the chips of each host, which sends the search down other paths.
func (in input) problem(numbering uint64) *Problem {
	random := rand.New(rand.NewPCG(in.seed, 0))
	demand := func(want int) Demand {
		if in.relaxed {
			return Demand{want, 1}
		}
		return Demand{want, want}
	}
	p := &Problem{Hardware: in.hardware(random, numbering)}
	shape := in.mesh.shape(demand(2))
	for wraps := range in.mesh.wraps {
		shape.Skeletons = append(shape.Skeletons, grid{in.mesh.rows, in.mesh.cols, wraps, in.mesh.parts}.shape(demand(2)))
	}
	p.Meshes = slices.Repeat([]*Shape{shape}, 1+in.meshes)
	if in.first.rows > 0 {
		p.Meshes[0] = in.first.shape(demand(2))
	} else if in.pins > 0 {
		p.Meshes[0] = in.mesh.shape(demand(2))
		p.Meshes[0].Allowed = make([][]bool, shape.size())
		for range in.pins {
			kinds := make([]bool, in.pod.size()/in.pod.parts)
			kinds[random.IntN(len(kinds))] = true
			p.Meshes[0].Allowed[random.IntN(shape.size())] = kinds
		}
	}
	from, to := AnyChip, AnyChip
	if in.ports {
		from, to = shape.size()-1, 0
	}
	for a := range p.Meshes {
		for b := range p.Meshes {
			if a < b && in.clique > 0 || a != b && b == (a+1)%len(p.Meshes) && in.ring > 0 {
				p.Connections = append(p.Connections, Connection{demand(max(in.ring, in.clique)), End{[]int{a}, from}, End{[]int{b}, to}})
			}
		}
	}
	if in.odd > 0 {
		p.Connections[len(p.Connections)/2].Demand = demand(in.odd)
	}
	return p
}

func (in input) hardware(random *rand.Rand, numbering uint64) Hardware {
	podSize, hostSize := in.pod.size(), in.pod.size()/in.pod.parts
	n := podSize * (1 + in.pods)
	var pairs [][2]int
	for first := 0; first < n; first += podSize {
		for _, p := range in.pod.pairs() {
			pairs = append(pairs, [2]int{first + p[0], first + p[1]})
		}
		for range in.cables {
			a, b := first+random.IntN(podSize), (first+podSize+random.IntN(podSize))%n
			if a != b && !slices.Contains(pairs, [2]int{a, b}) && !slices.Contains(pairs, [2]int{b, a}) {
				pairs = append(pairs, [2]int{a, b})
			}
		}
	}
	random.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })

	h := Hardware{Host: make([]int, n), Kind: make([]int, n), Edges: make([][]Edge, n)}
	places := rand.New(rand.NewPCG(numbering, 1)).Perm(hostSize)
	number := func(chip int) int { return chip - chip%hostSize + places[chip%hostSize] }
	for chip := range n {
		h.Host[number(chip)], h.Kind[number(chip)] = chip/hostSize, chip%hostSize
	}
	for i, p := range pairs[in.dead:] {
		a, b, links := number(p[0]), number(p[1]), 2
		if i < in.thin {
			links = 1
		}
		h.Edges[a], h.Edges[b] = append(h.Edges[a], Edge{b, links}), append(h.Edges[b], Edge{a, links})
	}
	return h
}
