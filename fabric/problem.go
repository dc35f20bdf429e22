package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/internal/startup"
	"github.com/weftfabric/weft/fabric/mgd"
)

// mapper states one Map in the terms of package search.
type mapper struct {
	graph *mgd.Graph
	*wiring
	hardware search.Hardware
	chips    []int // the cluster's index of each chip in hardware
	kinds    []chipKind
	pins     []meshPins // by mesh
}

func newMapper(g *mgd.Graph, w *wiring) *mapper {
	m := &mapper{graph: g, wiring: w}
	m.orderChips()
	ordered := make([]cluster.Chip, len(m.chips))
	index := slices.Repeat([]int{gone}, len(w.cables))
	for i, chip := range m.chips {
		ordered[i], index[chip] = w.cluster.Chips[chip], i
	}
	var kindIndex map[chipKind]int
	m.kinds, kindIndex = kindsOf(ordered, g.Arch)

	h, host := &m.hardware, 0
	for i, chip := range ordered {
		if i > 0 && chip.Host != ordered[i-1].Host {
			host++
		}
		var edges []search.Edge
		for cables := w.cables[m.chips[i]]; len(cables) > 0; {
			links := len(w.between(m.chips[i], cables[0].peer))
			if to := index[cables[0].peer]; to != gone {
				edges = append(edges, search.Edge{To: to, Links: links})
			}
			cables = cables[links:]
		}
		slices.SortFunc(edges, func(a, b search.Edge) int { return a.To - b.To })
		h.Host, h.Kind, h.Edges = append(h.Host, host), append(h.Kind, kindIndex[kindOf(chip)]), append(h.Edges, edges)
	}
	h.Cards = m.cards(index)
	for _, pinnings := range pinningsByMesh(g) {
		m.pins = append(m.pins, resolvePins(pinnings, m.kinds))
	}
	return m
}

// orderChips lists the chips of the right architecture, host by host, by unique ids
// alone: the names and the order of the files must not change a placement.
func (m *mapper) orderChips() {
	all := m.cluster.Chips
	least := map[string]uint64{}
	for i, chip := range all {
		if chip.Arch == m.graph.Arch {
			m.chips = append(m.chips, i)
			if id, known := least[chip.Host]; !known || chip.UniqueID < id {
				least[chip.Host] = chip.UniqueID
			}
		}
	}
	hostKey := make([]uint64, len(all))
	for _, i := range m.chips {
		hostKey[i] = least[all[i].Host]
	}
	slices.SortFunc(m.chips, func(a, b int) int {
		return cmp.Or(cmp.Compare(hostKey[a], hostKey[b]), cmp.Compare(all[a].UniqueID, all[b].UniqueID))
	})
}

// demandOf asks the policy how few links will do.
func demandOf(c mgd.Channels) search.Demand {
	return search.Demand{Want: c.Count, Need: sort.Search(c.Count, func(have int) bool { return judge(c, have, mapping) != Failed })}
}

// problem states the descriptor with the given pinnings, by mesh, and without tt-metal's start-up rules.
func (m *mapper) problem(pins []meshPins) *search.Problem { return m.problemWith(pins, false) }

func (m *mapper) problemWith(pins []meshPins, pinCorners bool) *search.Problem {
	p := &search.Problem{Hardware: m.hardware}
	shapes := map[string]*search.Shape{}
	for i := range m.graph.Meshes {
		mesh := &m.graph.Meshes[i]
		key := fmt.Sprint(mesh.Rows, mesh.Cols, mesh.WrapY, mesh.WrapX, mesh.HostRows, mesh.HostCols, demandOf(mesh.Channels), mesh.Express, pins[i].key())
		if shapes[key] == nil {
			shapes[key] = m.shape(mesh, &pins[i], pinCorners)
		}
		p.Meshes = append(p.Meshes, shapes[key])
	}
	for _, c := range m.graph.Connections {
		p.Connections = append(p.Connections, search.Connection{Demand: demandOf(c.Channels), A: search.End(c.A), B: search.End(c.B)})
	}
	return p
}

func (m *mapper) shape(mesh *mgd.Mesh, pins *meshPins, pinCorners bool) *search.Shape {
	n := mesh.Chips()
	s := &search.Shape{Demand: demandOf(mesh.Channels), Neighbours: neighboursOf(mesh), Rank: make([]int, n), Ranks: mesh.HostRows * mesh.HostCols}
	for chip := range n {
		s.Rank[chip] = mesh.Rank(chip)
	}
	switch {
	case pins.alternatives:
		for _, p := range pins.binding {
			s.Layouts = append(s.Layouts, search.Layout{Chips: slices.Sorted(slices.Values(p.Chips)), Listed: p.listed, Allowed: p.allowed})
		}
	case len(pins.binding) > 0:
		s.Allowed = make([][]bool, n)
		for chip, kinds := range pins.allowed {
			s.Allowed[chip] = kinds
		}
	default:
		if corner := m.cornerKinds(mesh); pinCorners && corner != nil {
			s.Allowed = cornerPins(mesh, corner, corner)
		}
		s.Preferred = m.cornerShapes(mesh, *s)
	}
	s.Seated = m.seatedShapes(mesh, s)
	return s
}

func neighboursOf(mesh *mgd.Mesh) [][]int {
	neighbours := make([][]int, mesh.Chips())
	for _, pair := range mesh.Pairs() {
		neighbours[pair.A] = append(neighbours[pair.A], pair.B)
		neighbours[pair.B] = append(neighbours[pair.B], pair.A)
	}
	return neighbours
}

// addSkeletons tells the search for a nearest placement what each mesh is without
// its express links and wraps, which are the cables that a system lacks all at once.
func (m *mapper) addSkeletons(p *search.Problem) {
	done := map[*search.Shape]bool{}
	for i, shape := range p.Meshes {
		if done[shape] {
			continue
		}
		done[shape] = true
		mesh, plain := m.graph.Meshes[i], *shape
		for _, wrap := range [][2]bool{{true, true}, {true, false}, {false, true}, {false, false}} {
			less := mesh
			less.WrapY, less.WrapX, less.Express = wrap[0], wrap[1], nil
			same := less.WrapY == mesh.WrapY && less.WrapX == mesh.WrapX && len(mesh.Express) == 0
			if !same && (mesh.WrapY || !less.WrapY) && (mesh.WrapX || !less.WrapX) {
				skeleton := plain
				skeleton.Neighbours = neighboursOf(&less)
				shape.Skeletons = append(shape.Skeletons, &skeleton)
			}
		}
	}
}

// cornerKinds returns the kinds that tt-metal lets the corners of a mesh without pinnings take, or nil if it lets them take all.
func (m *mapper) cornerKinds(mesh *mgd.Mesh) []bool {
	if startup.Corners(mesh) == nil {
		return nil
	}
	allowed := make([]bool, len(m.kinds))
	for i, kind := range m.kinds {
		allowed[i] = kind.mayBeCorner()
	}
	if !slices.Contains(allowed, false) {
		return nil
	}
	return allowed
}

func cornerPins(mesh *mgd.Mesh, first, others []bool) [][]bool {
	allowed := make([][]bool, mesh.Chips())
	for _, chip := range startup.Corners(mesh) {
		allowed[chip] = others
	}
	allowed[0] = first
	return allowed
}

// cornerShapes returns a mesh's shape with its corners where tt-metal pins them: first with chip 0 in tray 1, as it does for one process.
func (m *mapper) cornerShapes(mesh *mgd.Mesh, plain search.Shape) (shapes []*search.Shape) {
	corner := m.cornerKinds(mesh)
	if corner == nil {
		return nil
	}
	origin := slices.Clone(corner)
	for i, kind := range m.kinds {
		origin[i] = origin[i] && kind.Tray == 1
	}
	for _, first := range [][]bool{origin, corner} {
		s := plain
		s.Allowed = cornerPins(mesh, first, corner)
		shapes = append(shapes, &s)
	}
	return shapes
}
