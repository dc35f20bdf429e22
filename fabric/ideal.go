package fabric

import (
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

const (
	maxIdealLinks = 1 << 22
	maxIdealTries = 1 << 25 // of a position for a pinned chip
)

// Ideal returns a perfect cluster made to fit g: a host for every host rank,
// exactly the links that g asks for, and chips where its pinnings want them.
// A connection of whole meshes gets fewer if its chips would have two faces.
// Its chips stand in the order of g's. It fails if g asks for over four million links,
// or if its pinnings are far beyond those of any real system in number or in overlap.
func Ideal(g *mgd.Graph) (*cluster.Cluster, error) {
	if err := checkGraph(g); err != nil {
		return nil, err
	}
	var links int64
	for i := range g.Meshes {
		links += int64(len(g.Meshes[i].Pairs())) * int64(g.Meshes[i].Channels.Count)
	}
	for _, c := range g.Connections {
		links += int64(c.Channels.Count)
	}
	if links > maxIdealLinks {
		return nil, fmt.Errorf("a perfect cluster would have %d links, more than the limit of %d", links, maxIdealLinks)
	}

	b := &idealBuilder{graph: g, channels: make([]int, g.Chips())}
	b.Links = make([]cluster.Link, 0, links)
	for i := range g.Meshes {
		b.addMesh(&g.Meshes[i])
	}
	b.connectMeshes()
	for mesh, pins := range pinningsByMesh(g) {
		b.position(mesh, pins)
	}
	if b.tries > maxIdealTries {
		return nil, fmt.Errorf("the pinnings overlap too much: a perfect cluster was not found within the limit of %d tries", maxIdealTries)
	}
	if err := checkPinMarks(g, &b.Cluster); err != nil {
		return nil, err
	}
	return &b.Cluster, nil
}

type idealBuilder struct {
	cluster.Cluster
	graph    *mgd.Graph
	first    []int // each mesh's first chip
	hosts    int
	channels []int // in use, by chip
	tries    int
}

func (b *idealBuilder) addMesh(m *mgd.Mesh) {
	first := len(b.Chips)
	b.first = append(b.first, first)
	names, filled := make([]string, m.HostRows*m.HostCols), make([]int, m.HostRows*m.HostCols)
	for rank := range names {
		names[rank] = fmt.Sprint("ideal", b.hosts)
		b.hosts++
	}
	for chip := range m.Chips() {
		rank := m.Rank(chip)
		b.Chips = append(b.Chips, cluster.Chip{UniqueID: uint64(first + chip + 1), Host: names[rank], ID: filled[rank], Arch: b.graph.Arch})
		filled[rank]++
	}
	for _, pair := range m.Pairs() {
		b.link(first+pair.A, first+pair.B, m.Channels.Count)
	}
}

func (b *idealBuilder) link(x, y, count int) {
	for range count {
		b.Links = append(b.Links, cluster.Link{A: cluster.Port{Chip: x, Channel: b.channels[x]}, B: cluster.Port{Chip: y, Channel: b.channels[y]}})
		b.channels[x]++
		b.channels[y]++
	}
}

// position puts the pinned chips of a mesh where they are wanted, no two of a host in
// one place. Of alternative layouts it takes the first. The boards have no revision.
func (b *idealBuilder) position(mesh int, pins []mgd.Pinning) {
	allowed := map[int][]mgd.Position{}
	for _, pin := range pins {
		if narrowed, ok := narrow(allowed, pin); ok && pin.Revision == "" {
			for i, chip := range pin.Chips {
				allowed[chip] = narrowed[i]
			}
		}
	}
	if len(allowed) == 0 {
		return
	}
	type place struct {
		rank int
		mgd.Position
	}
	m := &b.graph.Meshes[mesh]
	holder := map[place]int{}
	// assign finds an augmenting path, as in bipartite matching.
	var assign func(chip int, tried map[place]bool) bool
	assign = func(chip int, tried map[place]bool) bool {
		for _, evict := range []bool{false, true} {
			for _, position := range allowed[chip] {
				b.tries++
				if b.tries > maxIdealTries {
					return false
				}
				at := place{m.Rank(chip), position}
				if other, taken := holder[at]; taken {
					if !evict || tried[at] {
						continue
					}
					tried[at] = true
					if !assign(other, tried) {
						continue
					}
				}
				holder[at] = chip
				physical := &b.Chips[b.first[mesh]+chip]
				physical.Tray, physical.Location = position.Tray, position.Location
				return true
			}
		}
		return false
	}
	for chip := range m.Chips() {
		if allowed[chip] != nil && !assign(chip, map[place]bool{}) {
			return // no host could meet these pinnings, and Map will say so
		}
	}
}

// narrow returns the positions left to each chip of pin if it applies as well, or false if one has none.
func narrow(allowed map[int][]mgd.Position, pin mgd.Pinning) ([][]mgd.Position, bool) {
	listed := positionSet(pin.Positions)
	narrowed := make([][]mgd.Position, len(pin.Chips))
	for i, chip := range pin.Chips {
		narrowed[i] = pin.Positions
		if before, pinned := allowed[chip]; pinned {
			narrowed[i] = slices.DeleteFunc(slices.Clone(before), func(p mgd.Position) bool { return !listed[p] })
		}
		if len(narrowed[i]) == 0 {
			return nil, false
		}
	}
	return narrowed, true
}

func positionSet(positions []mgd.Position) map[mgd.Position]bool {
	set := make(map[mgd.Position]bool, len(positions))
	for _, p := range positions {
		set[p] = true
	}
	return set
}

func pinningsByMesh(g *mgd.Graph) [][]mgd.Pinning {
	pins := make([][]mgd.Pinning, len(g.Meshes))
	for _, pin := range g.Pinnings {
		pins[pin.Mesh] = append(pins[pin.Mesh], pin)
	}
	return pins
}
