package fabric

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

// liveMesh is what works of one mesh.
type liveMesh struct {
	*mgd.Mesh
	live  []bool   // by chip
	ports [][]port // by chip: its live pairs within the mesh
	exits []port   // the live pairs that lead to other meshes, by chip

	// pieces are the sets of live chips that reach each other, largest first, each in breadth-first order.
	pieces [][]int
	// level ranks the chips for detours. It is nil while the grid is whole.
	level []int
	// express leads from row to row while every pair is live, if tt-metal would use the express links.
	express *expressRings

	order  int // place in a depth-first walk of the linked meshes
	island int // the same for all meshes that reach each other
}

// port is a live pair, seen from one of its chips.
type port struct {
	from, to slot
	lanes    []Lane
}

func compareSlots(a, b slot) int {
	return cmp.Or(cmp.Compare(a.mesh, b.mesh), cmp.Compare(a.chip, b.chip))
}

func (s *survey) liveMesh(mesh int) liveMesh {
	m := liveMesh{Mesh: &s.graph.Meshes[mesh]}
	m.live, m.ports = make([]bool, m.Chips()), make([][]port, m.Chips())
	for chip, i := range s.at[mesh] {
		m.live[chip] = i != gone
	}
	planes, pairs, whole, allLive := s.planes(mesh), m.Pairs(), true, true
	for i, pair := range pairs {
		a, b := slot{mesh, pair.A}, slot{mesh, pair.B}
		if len(s.live(a, b)) == 0 {
			whole, allLive = whole && i >= len(pairs)-len(m.Express), false
			continue
		}
		out, back := s.ports(a, b, planes)
		m.ports[pair.A], m.ports[pair.B] = append(m.ports[pair.A], out), append(m.ports[pair.B], back)
	}
	m.findPieces()
	if allLive {
		m.express = newExpressRings(m.Mesh)
	}
	if !whole && len(m.pieces) > 0 {
		m.level = make([]int, m.Chips())
		for level, chip := range m.pieces[0] {
			m.level[chip] = level
		}
	}
	return m
}

// ports returns the first count links of a pair in plane order, as each of its chips sees them.
// As in tt-metal, the chip with the larger unique id sorts them by Ethernet core column.
func (s *survey) ports(a, b slot, count int) (out, back port) {
	if s.physical(a).UniqueID < s.physical(b).UniqueID {
		back, out = s.ports(b, a, count)
		return out, back
	}
	cables := s.live(a, b)
	if s.graph.Arch == "wormhole_b0" {
		cables = slices.Clone(cables)
		slices.SortStableFunc(cables, func(x, y cable) int { return cmp.Compare(wormholeColumn[x.near&7], wormholeColumn[y.near&7]) })
	}
	out, back = port{a, b, make([]Lane, count)}, port{b, a, make([]Lane, count)}
	for plane, c := range cables[:count] {
		out.lanes[plane], back.lanes[plane] = Lane{c.near, c.far}, Lane{c.far, c.near}
	}
	return out, back
}

// wormholeColumn ranks the Ethernet cores of a Wormhole chip from left to right, by channel modulo 8.
var wormholeColumn = [8]int{7, 0, 6, 1, 5, 2, 4, 3}

func (m *liveMesh) findPieces() {
	seen := make([]bool, m.Chips())
	for root, live := range m.live {
		if !live || seen[root] {
			continue
		}
		piece := []int{root}
		seen[root] = true
		for next := 0; next < len(piece); next++ {
			for _, p := range m.ports[piece[next]] {
				if !seen[p.to.chip] {
					seen[p.to.chip], piece = true, append(piece, p.to.chip)
				}
			}
		}
		m.pieces = append(m.pieces, piece)
	}
	slices.SortStableFunc(m.pieces, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
}
