package search

import "slices"

const nobody = -1

// board is a partial placement of whole meshes, with its cost kept up to date.
// An absent mesh has no links, so its connections cost in full.
type board struct {
	*meter
	*Problem
	sides    [][]side    // by mesh
	partners [][]partner // by mesh

	placed  []embedding // by mesh
	owner   []int       // by chip
	have    []int       // links, by connection
	pending []int       // absent meshes, by connection
	absent  int
	total   cost
	broken  int // connections and placed meshes that are unacceptable

	toMesh []int // scratch, all zero between uses
	near   []int
}

// side is a connection as one of its meshes sees it.
type side struct {
	connection  int
	mine, other End
}

// partner is a mesh that another must touch, with the most that any one connection of the two asks.
type partner struct {
	mesh int
	Demand
}

func newBoard(m *meter, p *Problem) *board {
	n := len(p.Meshes)
	b := &board{
		meter: m, Problem: p, sides: make([][]side, n), partners: make([][]partner, n), placed: make([]embedding, n),
		owner: slices.Repeat([]int{nobody}, len(p.Host)), have: make([]int, len(p.Connections)),
		pending: make([]int, len(p.Connections)), absent: n, broken: len(p.Connections), toMesh: make([]int, n),
	}
	index := map[[2]int]int{}
	for i, c := range p.Connections {
		b.total += c.price(0)
		for _, s := range []side{{i, c.A, c.B}, {i, c.B, c.A}} {
			for _, mesh := range s.mine.Meshes {
				b.sides[mesh] = append(b.sides[mesh], s)
				b.pending[i]++
			}
			if len(c.A.Meshes)+len(c.B.Meshes) > 2 {
				continue
			}
			mesh, other := s.mine.Meshes[0], s.other.Meshes[0]
			if at, known := index[[2]int{mesh, other}]; known {
				d := &b.partners[mesh][at].Demand
				*d = Demand{max(d.Want, c.Want), max(d.Need, c.Need)}
			} else {
				index[[2]int{mesh, other}] = len(b.partners[mesh])
				b.partners[mesh] = append(b.partners[mesh], partner{other, c.Demand})
			}
		}
	}
	return b
}

func (b *board) has(mesh int) bool { return b.placed[mesh].image != nil }

func (b *board) put(mesh int, e embedding) {
	b.placed[mesh] = e
	b.account(mesh, +1)
	for _, chip := range e.image {
		b.owner[chip] = mesh
	}
}

// lift takes a mesh off the board, if it is there, and returns where it was.
func (b *board) lift(mesh int) embedding {
	e := b.placed[mesh]
	if e.image != nil {
		for _, chip := range e.image {
			b.owner[chip] = nobody
		}
		b.account(mesh, -1)
		b.placed[mesh] = embedding{}
	}
	return e
}

// load replaces the whole placement. Nil clears it.
func (b *board) load(placed []embedding) {
	for mesh := range b.placed {
		b.lift(mesh)
	}
	for mesh, e := range placed {
		if e.image != nil {
			b.put(mesh, e)
		}
	}
}

func (b *board) account(mesh, sign int) {
	e := b.placed[mesh]
	b.absent -= sign
	b.total += cost(sign) * e.cost
	if e.cost >= unacceptable {
		b.broken += sign
	}
	b.countLinks(e.image)
	for _, s := range b.sides[mesh] {
		links := 0
		for _, other := range s.other.Meshes {
			if s.mine.Chip == AnyChip {
				links += b.toMesh[other]
			} else if b.has(other) {
				links += b.links(e.image[s.mine.Chip], b.placed[other].image[s.other.Chip])
			}
		}
		b.spend(4 + len(s.other.Meshes))
		c, before := &b.Connections[s.connection], b.have[s.connection]
		after := before + sign*links
		b.have[s.connection] = after
		b.pending[s.connection] -= sign
		b.total += c.price(after) - c.price(before)
		if (after < c.Need) != (before < c.Need) {
			b.broken -= sign
		}
	}
	b.clearLinks()
}

// countLinks fills toMesh with the links from some chips to each placed mesh,
// and near with those meshes. It returns the links to free chips.
func (b *board) countLinks(chips []int) (toFree int) {
	for _, chip := range chips {
		b.spend(2 + len(b.Edges[chip]))
		for _, edge := range b.Edges[chip] {
			other := b.owner[edge.To]
			if other == nobody {
				toFree += edge.Links
				continue
			}
			if b.toMesh[other] == 0 {
				b.near = append(b.near, other)
			}
			b.toMesh[other] += edge.Links
		}
	}
	return toFree
}

func (b *board) clearLinks() {
	for _, mesh := range b.near {
		b.toMesh[mesh] = 0
	}
	b.near = b.near[:0]
}

// freeLinks returns the links from a placed mesh to free chips.
func (b *board) freeLinks(mesh int) int {
	defer b.clearLinks()
	return b.countLinks(b.placed[mesh].image)
}

// sequence orders the meshes so that each has as many placed partners as it can.
// Every connected group starts from its most urgent mesh.
func (b *board) sequence(urgency func(a, b int) int) []int {
	roots := make([]int, len(b.Meshes))
	for mesh := range roots {
		roots[mesh] = mesh
	}
	slices.SortStableFunc(roots, urgency)
	standing := make([]int, len(roots))
	for i, mesh := range roots {
		standing[mesh] = i
	}
	var order []int
	support, done := make([]int, len(roots)), make([]bool, len(roots))
	for _, root := range roots {
		for waiting := (agenda{{item: standing[root]}}); len(waiting) > 0; {
			mesh := roots[waiting.next()]
			if done[mesh] {
				continue
			}
			done[mesh], order = true, append(order, mesh)
			b.spend(20 * (1 + len(b.partners[mesh])))
			for _, p := range b.partners[mesh] {
				if support[p.mesh]++; !done[p.mesh] {
					waiting.add(entry{support[p.mesh], -len(order), standing[p.mesh]})
				}
			}
		}
	}
	return order
}
