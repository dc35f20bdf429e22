package search

import "slices"

const noMesh = -1

// assignment is a partial placement of whole meshes, with its cost kept up to date.
// An absent mesh has no links, so its connections cost in full. Under [Rules] the cost is
// a bound, the same however the meshes are turned on the chips of their ranks.
type assignment struct {
	*budget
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

	contacts contacts

	// Scratch. The first two are all zero between uses.
	toMesh       []int
	contactWith  []contact
	near, served []int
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
	onlyZ bool // their links may take only Z ports
}

func newAssignment(b *budget, p *Problem) *assignment {
	n := len(p.Meshes)
	a := &assignment{
		budget: b, Problem: p, sides: make([][]side, n), partners: make([][]partner, n), placed: make([]embedding, n),
		owner: slices.Repeat([]int{noMesh}, len(p.Host)), have: make([]int, len(p.Connections)),
		pending: make([]int, len(p.Connections)), absent: n, broken: len(p.Connections), toMesh: make([]int, n),
		contacts: newContacts(p), contactWith: make([]contact, n),
	}
	index := map[[2]int]int{}
	for i, c := range p.Connections {
		a.total += c.price(0)
		for _, s := range []side{{i, c.A, c.B}, {i, c.B, c.A}} {
			for _, mesh := range s.mine.Meshes {
				a.sides[mesh] = append(a.sides[mesh], s)
				a.pending[i]++
			}
			if len(c.A.Meshes)+len(c.B.Meshes) > 2 {
				continue
			}
			mesh, other := s.mine.Meshes[0], s.other.Meshes[0]
			if at, known := index[[2]int{mesh, other}]; known {
				d := &a.partners[mesh][at].Demand
				*d = Demand{max(d.Want, c.Want), max(d.Need, c.Need)}
			} else {
				index[[2]int{mesh, other}] = len(a.partners[mesh])
				a.partners[mesh] = append(a.partners[mesh], partner{other, c.Demand, p.Ports && p.Job.Borders[p.Job.BorderOf[i]].OnlyZ})
			}
		}
	}
	return a
}

func (a *assignment) has(mesh int) bool { return a.placed[mesh].image != nil }

// namedChips returns the logical chips of a mesh that connections name, ascending.
func (a *assignment) namedChips(mesh int) (chips []int) {
	for _, side := range a.sides[mesh] {
		if side.mine.Chip != AnyChip {
			chips = append(chips, side.mine.Chip)
		}
	}
	slices.Sort(chips)
	return slices.Compact(chips)
}

func (a *assignment) put(mesh int, e embedding) {
	a.placed[mesh] = e
	a.account(mesh, +1)
	for _, chip := range e.image {
		a.owner[chip] = mesh
	}
}

// lift removes a mesh, if it is placed, and returns where it was.
func (a *assignment) lift(mesh int) embedding {
	e := a.placed[mesh]
	if e.image != nil {
		for _, chip := range e.image {
			a.owner[chip] = noMesh
		}
		a.account(mesh, -1)
		a.placed[mesh] = embedding{}
	}
	return e
}

// load replaces the whole placement. Nil clears it.
func (a *assignment) load(placed []embedding) {
	for mesh := range a.placed {
		a.lift(mesh)
	}
	for mesh, e := range placed {
		if e.image != nil {
			a.put(mesh, e)
		}
	}
}

func (a *assignment) account(mesh, sign int) {
	e := a.placed[mesh]
	a.absent -= sign
	a.total += cost(sign) * e.cost
	if e.cost >= unacceptable {
		a.broken += sign
	}
	a.countLinks(e.image)
	if sign > 0 && a.Job != nil && len(a.sides[mesh]) > 0 {
		a.findContacts(mesh)
	}
	for _, s := range a.sides[mesh] {
		a.spend(4 + len(s.other.Meshes))
		c, before, after := &a.Connections[s.connection], a.have[s.connection], 0
		if len(s.mine.Meshes)+len(s.other.Meshes) > 2 {
			after = before
			for _, other := range s.other.Meshes {
				after += sign * a.toMesh[other]
			}
		} else if sign > 0 {
			after = a.linksAcross(mesh, s)
		}
		a.have[s.connection] = after
		a.pending[s.connection] -= sign
		a.total += c.price(after) - c.price(before)
		if (after < c.Need) != (before < c.Need) {
			a.broken -= sign
		}
	}
	a.clearLinks()
}

// findContacts fills contactWith for the meshes in near.
func (a *assignment) findContacts(mesh int) {
	a.contacts.near.reset()
	on := func(mesh int) placedShape { return placedShape{a.Meshes[mesh], a.placed[mesh].image} }
	for _, chip := range a.placed[mesh].image {
		a.spend(len(a.Edges[chip]))
		for _, edge := range a.Edges[chip] {
			if other := a.owner[edge.To]; other != noMesh {
				a.contacts.add(&a.contactWith[other], chip, edge, on(other), a.contacts.facedAgain(on(mesh), chip, edge.To))
			}
		}
	}
}

// linksAcross returns the most links that a connection to one other mesh could get.
func (a *assignment) linksAcross(mesh int, s side) int {
	other := s.other.Meshes[0]
	switch c := a.contactWith[other]; {
	case !a.has(other) || c.twoFaces:
		return 0
	case s.mine.Chip != AnyChip:
		return a.contacts.mostOnPair(s.connection, a.placed[mesh].image[s.mine.Chip], a.placed[other].image[s.other.Chip])
	case a.Job != nil:
		return a.contacts.mostFor(s.connection, a.contacts.most(c), c.wide)
	}
	return a.toMesh[other]
}

// countLinks fills toMesh with the links from some chips to each placed mesh,
// and near with those meshes. It returns the links to free chips.
func (a *assignment) countLinks(chips []int) (toFree int) {
	for _, chip := range chips {
		a.spend(2 + len(a.Edges[chip]))
		for _, edge := range a.Edges[chip] {
			other := a.owner[edge.To]
			if other == noMesh {
				toFree += edge.Links
				continue
			}
			if a.toMesh[other] == 0 {
				a.near = append(a.near, other)
			}
			a.toMesh[other] += edge.Links
		}
	}
	return toFree
}

func (a *assignment) clearLinks() {
	for _, mesh := range a.near {
		a.toMesh[mesh], a.contactWith[mesh] = 0, contact{}
	}
	a.near = a.near[:0]
}

// freeLinks returns the links from a placed mesh to free chips.
func (a *assignment) freeLinks(mesh int) int {
	defer a.clearLinks()
	return a.countLinks(a.placed[mesh].image)
}

// meshOrder orders the meshes so that each has as many placed partners as it can.
// Every connected group starts from its most urgent mesh.
func (a *assignment) meshOrder(urgency func(x, y int) int) []int {
	roots := make([]int, len(a.Meshes))
	for mesh := range roots {
		roots[mesh] = mesh
	}
	slices.SortStableFunc(roots, urgency)
	priority := make([]int, len(roots))
	for i, mesh := range roots {
		priority[mesh] = i
	}
	var order []int
	support, done := make([]int, len(roots)), make([]bool, len(roots))
	for _, root := range roots {
		for waiting := (priorityQueue{{item: priority[root]}}); len(waiting) > 0; {
			mesh := roots[waiting.next()]
			if done[mesh] {
				continue
			}
			done[mesh], order = true, append(order, mesh)
			a.spend(20 * (1 + len(a.partners[mesh])))
			for _, p := range a.partners[mesh] {
				support[p.mesh]++
				if !done[p.mesh] {
					waiting.add(entry{support[p.mesh], -len(order), priority[p.mesh]})
				}
			}
		}
	}
	return order
}
