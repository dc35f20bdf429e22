package search

import (
	"slices"

	"github.com/weftfabric/weft/fabric/internal/startup"
)

// mirrorTrials is how many combinations of mirror images a placement is tried in. Each tries all borders at once.
const mirrorTrials = 64

// mirrorer prefers orientations whose mirror images start too, since tt-metal may lay a mesh on its chips in any of them.
type mirrorer struct {
	*orienter
	mirrors map[*Shape][][]int
	images  [][]embedding // by mesh: the chosen orientation, and then its mirror images that the pins allow
	trials  [][]int       // by trial and mesh: a random number that picks one of its images
	worse   []cost        // by border, after risk: its excess in all trials
}

// steady lowers the cost of the mirror images, where that leaves the placement's own as it is.
func (o *orienter) steady(deadline int64) {
	m := &mirrorer{orienter: o, mirrors: map[*Shape][][]int{}, images: make([][]embedding, len(o.Meshes)), worse: make([]cost, len(o.ends))}
	for range mirrorTrials {
		trial := make([]int, len(o.Meshes))
		for mesh := range trial {
			trial[mesh] = o.pick(8 * 7 * 5 * 3) // any number of images divides it
		}
		m.trials = append(m.trials, trial)
	}
	for mesh, e := range o.chosen {
		m.images[mesh] = m.imagesOf(mesh, e)
	}
	price := o.price()
	for least, gained := m.risk(deadline), true; gained && least > mirrorTrials*price; {
		var meshes []int
		for _, border := range faulty(m.worse) {
			meshes = append(meshes, o.culprits(border)...)
		}
		slices.Sort(meshes)
		gained = false
		for _, mesh := range slices.Compact(meshes) {
			if least > mirrorTrials*price && !o.past(deadline) {
				before := least
				least = m.improve(mesh, price, least, deadline)
				gained = gained || least < before
			}
		}
		m.risk(deadline)
	}
}

// improve gives a mesh the orientation with the least risk, of those within a price, and returns that risk.
func (m *mirrorer) improve(mesh int, price, least cost, deadline int64) cost {
	best := m.images[mesh]
	tried := slices.Clone(best) // mirror images have one risk
	for _, e := range m.orientationsOf(mesh).all {
		m.spend(len(tried))
		if m.past(deadline) || slices.ContainsFunc(tried, func(other embedding) bool { return slices.Equal(e.image, other.image) }) {
			continue
		}
		if m.choose(mesh, e); m.price() > price {
			continue
		}
		m.images[mesh] = m.imagesOf(mesh, e)
		tried = append(tried, m.images[mesh]...)
		if risk := m.risk(deadline); risk < least {
			best, least = m.images[mesh], risk
		}
	}
	m.images[mesh] = best
	m.choose(mesh, best[0])
	return least
}

func (m *mirrorer) imagesOf(mesh int, e embedding) []embedding {
	shape, images := m.Meshes[mesh], []embedding{e}
	if _, known := m.mirrors[shape]; !known {
		m.mirrors[shape] = startup.Mirrors(&m.Job.Graph.Meshes[mesh])
	}
	for _, mirror := range m.mirrors[shape] {
		image := make([]int, len(mirror))
		for x, y := range mirror {
			image[x] = e.image[y]
		}
		// An image that moves a named chip is as bad in every orientation, and so tells nothing.
		if !slices.ContainsFunc(m.namedChips(mesh), func(x int) bool { return mirror[x] != x }) && m.keepsRules(shape, image) {
			images = append(images, embedding{image, e.cost})
		}
	}
	return images
}

// risk returns the cost of all trials together, or unlimited if the steps run out.
func (m *mirrorer) risk(deadline int64) (total cost) {
	clear(m.worse)
	for _, trial := range m.trials {
		if m.past(deadline) {
			total = unlimited
			break
		}
		for mesh, images := range m.images {
			m.choose(mesh, images[trial[mesh]%len(images)])
		}
		total += min(m.price(), unlimited/mirrorTrials)
		for border, excess := range m.excess {
			m.worse[border] += min(excess, 1)
		}
	}
	for mesh, images := range m.images {
		m.choose(mesh, images[0])
	}
	return total
}
