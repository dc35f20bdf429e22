package search

import (
	"slices"

	"github.com/weftfabric/weft/fabric/internal/startup"
)

// maxOrientations bounds the orientations that are listed for one mesh. Only a shape that bends freely has more.
const maxOrientations = 512

// orienter lays the meshes of a whole placement anew, each on its own chips. Which links get a port
// depends on the logical ids of their chips, so only here is the cost exact.
type orienter struct {
	*solver
	chosen   []embedding // by mesh
	logical  []int       // by chip
	ends     [][][3]int  // by border: its bundles, as the low chip, the high chip and the width
	bundles  [][]startup.Bundle
	listed   []*orientations
	excess   []cost // by border, after price: what it costs beyond its bound
	shortage []cost // by border, after price: what it costs
}

// orientations are the embeddings of a mesh on one set of chips, with the chips that connections name kept in place.
type orientations struct {
	all      []embedding
	complete bool
}

// newOrienter starts from the placement in the assignment, which it never changes.
func (s *solver) newOrienter() *orienter {
	borders := len(s.Job.Borders)
	o := &orienter{
		solver: s, chosen: make([]embedding, len(s.Meshes)), logical: make([]int, len(s.Host)),
		ends: make([][][3]int, borders), bundles: make([][]startup.Bundle, borders),
		listed: make([]*orientations, len(s.Meshes)), excess: make([]cost, borders), shortage: make([]cost, borders),
	}
	s.spend(len(s.Host) + 50*borders)
	for mesh, e := range s.placed {
		o.choose(mesh, e)
		for _, chip := range e.image {
			s.spend(4 * len(s.Edges[chip]))
			for _, edge := range s.Edges[chip] {
				if border, ok := s.Job.Border(mesh, s.owner[edge.To]); ok {
					o.ends[border] = append(o.ends[border], [3]int{chip, edge.To, edge.Links})
				}
			}
		}
	}
	return o
}

func (o *orienter) choose(mesh int, e embedding) {
	o.spend(len(e.image))
	o.chosen[mesh] = e
	for x, chip := range e.image {
		o.logical[chip] = x
	}
}

// price returns the exact cost of the chosen orientations.
func (o *orienter) price() cost {
	for border, ends := range o.ends {
		o.bundles[border] = o.bundles[border][:0]
		for _, end := range ends {
			o.bundles[border] = append(o.bundles[border], startup.Bundle{Chips: [2]int{o.logical[end[0]], o.logical[end[1]]}, Width: end[2]})
		}
	}
	o.Job.Assign(o.bundles)
	return o.judge(o.bundles)
}

// judge returns the exact cost of the placement, were these its bundles and their ports.
func (o *orienter) judge(assigned [][]startup.Bundle) (total cost) {
	for border, bundles := range assigned {
		o.spend(10 + 25*len(bundles))
		o.shortage[border] = 0
		if o.Faces {
			for range o.Job.Faces(border, bundles) {
				o.shortage[border] += unacceptable
			}
		}
		o.excess[border] = o.shortage[border]
		total += o.shortage[border]
	}
	for i := range o.Connections {
		c, border := &o.Connections[i], o.Job.BorderOf[i]
		bound := c.price(o.have[i])
		exact := bound
		if border != startup.NoBorder {
			if o.Ports {
				exact = c.price(startup.Resolved(o.Job.Serving(i, assigned)))
			}
			o.shortage[border] += exact
			o.excess[border] += exact - bound
		}
		total += exact
	}
	for _, e := range o.chosen {
		total += e.cost
	}
	return total
}

// orientationsOf lists those of a mesh when they are first asked for.
func (o *orienter) orientationsOf(mesh int) *orientations {
	if o.listed[mesh] != nil {
		return o.listed[mesh]
	}
	shape, placed, named := o.Meshes[mesh], o.placed[mesh], o.namedChips(mesh)
	found := &orientations{all: []embedding{placed}}
	starts := o.embedder.open(o.patternOf(shape), placed.image, shape.Need, false)
	result, deadline := exhausted, o.after(40_000*int64(shape.size()))
	off, skipped := o.ranksOff(shape, placed.image), false
	for i := 0; i < len(starts) && result == exhausted; i++ {
		result = o.embedder.from(starts[i], deadline, func(image []int) bool {
			o.spend(6 * o.embedder.pairs)
			if o.ranksOff(shape, image) > off {
				skipped = true
			} else if !slices.Equal(image, placed.image) && !slices.ContainsFunc(named, func(x int) bool { return image[x] != placed.image[x] }) {
				found.all = append(found.all, embedding{slices.Clone(image), o.priceOf(shape, image)})
			}
			return len(found.all) > maxOrientations
		})
	}
	found.complete, o.listed[mesh] = result == exhausted && !skipped, found
	return found
}

// culprits returns the meshes whose orientation bears most on a border: its own, and the others that its chips have links to.
func (o *orienter) culprits(border int) []int {
	meshes := slices.Clone(o.Job.Borders[border].Meshes[:])
	for _, end := range o.ends[border] {
		for _, chip := range end[:2] {
			o.spend(4 * len(o.Edges[chip]))
			for _, edge := range o.Edges[chip] {
				a, b := o.owner[chip], o.owner[edge.To]
				if _, connected := o.Job.Border(min(a, b), max(a, b)); connected && !slices.Contains(meshes, b) {
					meshes = append(meshes, b)
				}
			}
		}
	}
	return meshes
}

// faulty returns the borders whose entry is above zero.
func faulty(costs []cost) (borders []int) {
	for border, c := range costs {
		if c > 0 {
			borders = append(borders, border)
		}
	}
	return borders
}

// descend gives one mesh at a time its best orientation, until the cost is the bound or stops falling, and returns it.
func (o *orienter) descend(deadline int64) cost {
	const patience = 8 // moves that gain nothing, for each border that is above its bound
	least := o.price()
	for idle := 0; !o.past(deadline); idle++ {
		borders := faulty(o.excess)
		if idle >= patience*len(borders) {
			break
		}
		meshes := o.culprits(borders[o.pick(len(borders))])
		mesh := meshes[o.pick(len(meshes))]
		best, ties := o.chosen[mesh], 0
		for _, e := range o.orientationsOf(mesh).all {
			o.choose(mesh, e)
			price := o.price()
			if price < least {
				least, ties, idle = price, 0, -1
			}
			if price == least {
				if ties++; o.pick(ties) == 0 {
					best = e
				}
			}
			if least <= o.total || o.past(deadline) {
				break
			}
		}
		o.choose(mesh, best)
		o.price()
	}
	return least
}

// exhaust tries all orientations, until some cost no more than a goal, and leaves those chosen.
// It does not begin if the end is out of reach.
func (o *orienter) exhaust(goal cost, deadline int64) outcome {
	var meshes []int
	for _, border := range o.Job.Borders {
		meshes = append(meshes, border.Meshes[:]...)
	}
	slices.Sort(meshes)
	meshes = slices.Compact(meshes)
	before := o.steps
	o.price()
	steps, complete := o.steps-before, true
	for _, mesh := range meshes {
		listed := o.orientationsOf(mesh)
		if steps, complete = steps*int64(len(listed.all)), complete && listed.complete; steps > deadline-o.steps {
			return cutShort
		}
	}
	var from func(i int) bool
	from = func(i int) bool {
		if i == len(meshes) {
			return o.price() <= goal
		}
		return slices.ContainsFunc(o.orientationsOf(meshes[i]).all, func(e embedding) bool {
			o.choose(meshes[i], e)
			return from(i + 1)
		})
	}
	switch {
	case from(0):
		return satisfied
	case complete:
		return exhausted
	}
	return cutShort
}
