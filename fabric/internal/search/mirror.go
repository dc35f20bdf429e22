package search

import (
	"slices"

	"github.com/weftfabric/weft/fabric/internal/startup"
)

// mirrorer prefers orientations whose mirror images start too, since tt-metal may lay a mesh on its chips in any of them.
type mirrorer struct {
	*orienter
	all, allowed [][][]int // by mesh: its mirrors, and those that the pins leave to its chosen orientation
	worse        []cost    // by border, after risk: above zero if some mirror image costs more there
	deadline     int64
}

// steady turns meshes so that mirror images lose fewer links, where that costs the placement none.
// It returns the risk that is left, which is 0 if none that it tries loses any.
func (o *orienter) steady(deadline int64) cost {
	m := &mirrorer{o, make([][][]int, len(o.Meshes)), make([][][]int, len(o.Meshes)), make([]cost, len(o.ends)), deadline}
	for mesh, e := range o.chosen {
		o.spend(40 * len(e.image))
		m.all[mesh] = o.Job.Mirrors(mesh)
		m.turn(mesh, e)
	}
	price, least := o.price(), m.risk()
	for before := unlimited; 0 < least && least < before; {
		var meshes []int
		for _, border := range faulty(m.worse) {
			meshes = append(meshes, o.culprits(border)...)
		}
		slices.Sort(meshes)
		before = least
		for _, mesh := range slices.Compact(meshes) {
			least = m.improve(mesh, price, least)
		}
		m.risk()
	}
	return least
}

// improve gives a mesh the orientation with the least risk, of those within a price, and returns that risk.
func (m *mirrorer) improve(mesh int, price, least cost) cost {
	if least == 0 || m.past(m.deadline) {
		return least
	}
	best := m.chosen[mesh]
	tried := m.turn(mesh, best) // mirror images of each other have one risk
	for _, e := range m.orientationsOf(mesh).all {
		m.spend(len(tried))
		if least == 0 || m.past(m.deadline) || slices.ContainsFunc(tried, func(image []int) bool { return slices.Equal(e.image, image) }) {
			continue
		}
		if m.choose(mesh, e); m.price() > price {
			continue
		}
		tried = append(tried, m.turn(mesh, e)...)
		if risk := m.risk(); risk < least {
			best, least = e, risk
		}
	}
	m.turn(mesh, best)
	return least
}

// turn chooses an orientation, and returns it with the mirror images that the pins allow.
func (m *mirrorer) turn(mesh int, e embedding) [][]int {
	m.choose(mesh, e)
	shape, images := m.Meshes[mesh], [][]int{e.image}
	m.allowed[mesh] = nil
	for _, mirror := range m.all[mesh] {
		image := make([]int, len(mirror))
		for x, y := range mirror {
			image[y] = e.image[x]
		}
		if shape.Allowed == nil && shape.Layouts == nil || m.keepsRules(shape, image) {
			images, m.allowed[mesh] = append(images, image), append(m.allowed[mesh], mirror)
		}
	}
	return images
}

// risk returns what the borders cost in mirror images beyond what they cost now, or unlimited if the steps run out.
func (m *mirrorer) risk() (total cost) {
	m.price()
	now := slices.Clone(m.shortage)
	clear(m.worse)
	for turned := range m.Job.Mirrored(m.bundles, m.allowed) {
		if m.past(m.deadline) {
			return unlimited
		}
		m.judge(turned)
		for border, shortage := range m.shortage {
			if shortage > now[border] {
				m.worse[border] = 1
				total = min(total+shortage-now[border], unlimited/startup.MirrorTrials)
			}
		}
	}
	return total
}
