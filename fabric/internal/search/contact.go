package search

import (
	"math"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/startup"
)

// Rules says which of tt-metal's start-up rules a placement must keep.
type Rules struct {
	Job   *startup.Job // of the same meshes and connections; nil if neither rule is kept
	Ports bool         // a link between meshes counts only if it gets a port
	Faces bool         // no chip has two faces
}

// contact is the links from one mesh to another, as far as the rules can be applied without the ids of their chips.
type contact struct {
	narrow   int  // links in bundles that fit a port
	wide     bool // there are other bundles
	twoFaces bool
	latest   int // the near chip of the latest bundle, counted from 1
}

// contacts applies the rules to the bundles of one mesh, a chip's in a row.
type contacts struct {
	*Problem
	lanes int
	near  marks // the chips of the mesh that have had a bundle
}

// placedShape is a shape on its chips.
type placedShape struct {
	*Shape
	image []int
}

func newContacts(p *Problem) contacts {
	t := contacts{Problem: p, lanes: math.MaxInt}
	if p.Ports {
		t.lanes = p.Job.Lanes
	}
	if p.Faces {
		t.near = newMarks(len(p.Host))
	}
	return t
}

// oneRank reports whether a second chip is in the same rank as a chip of a mesh.
func (t *contacts) oneRank(mesh placedShape, chip, second int) bool {
	if chip == second || t.Host[chip] != t.Host[second] {
		return false
	}
	x := slices.Index(mesh.image, second)
	return x >= 0 && mesh.Rank[x] == mesh.Rank[slices.Index(mesh.image, chip)]
}

// facedAgain notes a bundle of a mesh, and reports whether the far chip has one to the same rank already.
// The caller resets near for each mesh.
func (t *contacts) facedAgain(mesh placedShape, chip, far int) bool {
	if !t.Faces {
		return false
	}
	t.near.add(chip)
	return slices.ContainsFunc(t.Edges[far], func(edge Edge) bool { return t.near.has(edge.To) && t.oneRank(mesh, chip, edge.To) })
}

// add counts a bundle towards the contact with a far mesh.
func (t *contacts) add(c *contact, chip int, edge Edge, far placedShape, facedAgain bool) {
	if edge.Links > t.lanes {
		c.wide = true
	} else {
		c.narrow += edge.Links
	}
	c.twoFaces = c.twoFaces || facedAgain ||
		t.Faces && c.latest == chip+1 && slices.ContainsFunc(t.Edges[chip], func(other Edge) bool { return t.oneRank(far, edge.To, other.To) })
	c.latest = chip + 1
}

// most returns the most links that a contact could give to any connection.
func (t *contacts) most(c contact) int {
	switch {
	case c.twoFaces:
		return 0
	case c.wide:
		return c.narrow + t.lanes
	}
	return c.narrow
}

// mostFor returns the most links that a connection between whole meshes could get, given most of their contact.
func (t *contacts) mostFor(connection, most int, wide bool) int {
	if !wide || most == 0 {
		return most
	}
	return t.Job.MostLinks(connection, most-t.lanes)
}

// mostOnPair returns the most links that a connection between two chips could get of their bundle.
func (t *contacts) mostOnPair(connection, a, b int) int {
	links := t.links(a, b)
	if links > t.lanes {
		return t.Job.MostLinks(connection, 0)
	}
	return links
}

// portsSuffice counts, while no mesh is placed, the ports of each mesh and the links that fit a port.
func (a *assignment) portsSuffice() bool {
	if !a.Ports {
		return true
	}
	narrow := 0
	for _, edges := range a.Edges {
		a.spend(len(edges))
		for _, edge := range edges {
			if edge.Links <= a.Job.Lanes {
				narrow += edge.Links
			}
		}
	}
	for i, c := range a.Connections {
		if a.Job.BorderOf[i] != startup.NoBorder && a.Job.MostLinks(i, narrow/2) < c.Need {
			return false
		}
	}
	for mesh := range a.Meshes {
		if !a.hasPorts(mesh, false) {
			return false
		}
	}
	return true
}

// hasPorts reports whether a mesh may have the ports that its connections take, if full for all their links.
// For a placed mesh, it counts those to placed meshes, and only the chips that face them.
func (a *assignment) hasPorts(mesh int, full bool) bool {
	if !a.Ports {
		return true
	}
	for _, usable := range [...]startup.Directions{1 << startup.Z, startup.Compass | 1<<startup.Z} {
		wanted, served := 0, a.served[:0]
		for _, p := range a.partners[mesh] {
			if (p.onlyZ || usable.Len() > 1) && a.has(p.mesh) == a.has(mesh) {
				wanted, served = wanted+a.Job.FewestPorts(p.least(full)), append(served, p.mesh)
			}
		}
		a.served = served
		if wanted > 0 && wanted > a.portsFacing(mesh, served, usable) {
			return false
		}
	}
	return true
}

// portsFacing returns the most ports of some directions that a mesh could turn towards some others.
func (a *assignment) portsFacing(mesh int, others []int, usable startup.Directions) (ports int) {
	most := 0
	a.spend(4 * a.Meshes[mesh].size())
	for x := range a.Meshes[mesh].size() {
		n := (a.Job.Ports(mesh, x) & usable).Len()
		ports, most = ports+n, max(most, n)
	}
	if !a.has(mesh) {
		return ports
	}
	facing := 0
	for _, chip := range a.placed[mesh].image {
		bundles := 0
		a.spend(len(a.Edges[chip]) * len(others))
		for _, edge := range a.Edges[chip] {
			if slices.Contains(others, a.owner[edge.To]) {
				bundles++
			}
		}
		facing += min(bundles, most)
	}
	return min(ports, facing)
}
