package fabric

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/mgd"
)

// pairLinks counts links by two logical chips, the one of the lower mesh first.
type pairLinks map[[2]slot]int

// portModel is the tests' own reading of how tt-metal gives ports to links. It shares no code with package startup.
type portModel struct {
	g        *mgd.Graph
	got      pairLinks // the links that have a port
	twoFaces bool

	count  map[[2]int]int  // by two meshes
	onlyZ  map[[2]int]bool // has every two meshes that are connected
	named  map[[2]int][]slot
	credit map[slot]int
	taken  map[modelPort][]slot // the far chip of each lane
}

type modelPort struct {
	slot
	direction rune
}

func meshesOf(pair [2]slot) [2]int { return [2]int{pair[0].mesh, pair[1].mesh} }

func lowFirst(a, b slot) [2]slot {
	if a.mesh > b.mesh {
		return [2]slot{b, a}
	}
	return [2]slot{a, b}
}

func modelPorts(g *mgd.Graph, live pairLinks) *portModel {
	m := &portModel{g, pairLinks{}, false, map[[2]int]int{}, map[[2]int]bool{}, map[[2]int][]slot{}, map[slot]int{}, map[modelPort][]slot{}}
	for _, c := range g.Connections {
		if len(c.A.Meshes) > 1 || len(c.B.Meshes) > 1 {
			continue
		}
		pair := lowFirst(slot{c.A.Meshes[0], c.A.Chip}, slot{c.B.Meshes[0], c.B.Chip})
		border := meshesOf(pair)
		m.onlyZ[border] = m.onlyZ[border] || c.AssignZ
		if c.A.Chip == mgd.AnyChip {
			m.count[border] = max(m.count[border], c.Channels.Count)
		} else {
			m.named[border] = append(m.named[border], pair[:]...)
			m.credit[pair[0]] += c.Channels.Count
		}
	}
	order := m.order(live)
	for _, a := range order {
		for _, b := range order {
			for side := range 2 {
				x, y := a[1-side], b[1-side]
				m.twoFaces = m.twoFaces || a[side] == b[side] && x != y && x.mesh == y.mesh && g.Meshes[x.mesh].Rank(x.chip) == g.Meshes[x.mesh].Rank(y.chip)
			}
		}
	}
	for pass, directions := range []string{"Z", "NESW", "Z"} {
		for _, pair := range order {
			if m.got[pair] == 0 && m.onlyZ[meshesOf(pair)] == (pass == 0) {
				m.assign(pair, live[pair], directions)
			}
		}
	}
	return m
}

// order lists the pairs of connected meshes by round, then by meshes and chips. Borders that only name chips have no rounds.
func (m *portModel) order(live pairLinks) [][2]slot {
	order := slices.SortedFunc(maps.Keys(live), func(a, b [2]slot) int {
		return cmp.Or(a[0].mesh-b[0].mesh, a[1].mesh-b[1].mesh, a[0].chip-b[0].chip, a[1].chip-b[1].chip)
	})
	order = slices.DeleteFunc(order, func(pair [2]slot) bool {
		_, connected := m.onlyZ[meshesOf(pair)]
		return !connected
	})
	round, seen := pairLinks{}, map[[2]int]int{}
	for _, pair := range order {
		if m.count[meshesOf(pair)] > 0 {
			seen[meshesOf(pair)]++
			round[pair] = seen[meshesOf(pair)]
		}
	}
	slices.SortStableFunc(order, func(a, b [2]slot) int { return round[a] - round[b] })
	return order
}

func (m *portModel) assign(pair [2]slot, width int, directions string) {
	border := meshesOf(pair)
	allowance := m.count[border] - m.resolved(border)
	named := slices.Contains(m.named[border], pair[0]) && slices.Contains(m.named[border], pair[1])
	if named {
		allowance = max(allowance, m.credit[pair[0]])
	}
	width = min(width, allowance)
	var ports []modelPort
	for side, x := range pair {
		at := strings.IndexFunc(directions, func(d rune) bool {
			lanes := m.taken[modelPort{x, d}]
			return m.exists(x, d) && (len(lanes) == 0 || lanes[0].mesh == pair[1-side].mesh) &&
				len(lanes)+width <= cmp.Or(m.g.Lanes, m.g.Meshes[0].Channels.Count)
		})
		if at < 0 || width <= 0 {
			return
		}
		ports = append(ports, modelPort{x, rune(directions[at])})
	}
	for side, port := range ports {
		m.twoFaces = m.twoFaces || len(m.taken[port]) > 0
		m.taken[port] = append(m.taken[port], slices.Repeat(pair[1-side:2-side], width)...)
	}
	m.got[pair] = width
	if named {
		m.credit[pair[0]] -= width
	}
}

func (m *portModel) exists(x slot, direction rune) bool {
	mesh := m.g.Meshes[x.mesh]
	switch row, col := x.chip/mesh.Cols, x.chip%mesh.Cols; direction {
	case 'N':
		return !mesh.WrapY && row == 0
	case 'S':
		return !mesh.WrapY && row == mesh.Rows-1
	case 'W':
		return !mesh.WrapX && col == 0
	case 'E':
		return !mesh.WrapX && col == mesh.Cols-1
	}
	return !slices.ContainsFunc(mesh.Express, func(p mgd.Pair) bool { return p.A == x.chip || p.B == x.chip })
}

func (m *portModel) resolved(border [2]int) (links int) {
	for pair, n := range m.got {
		if meshesOf(pair) == border {
			links += n
		}
	}
	return links
}

// gives reports whether no chip has two faces, and every connection of two meshes gets the links that it needs.
func (m *portModel) gives(need func(mgd.Channels) int) bool {
	return !m.twoFaces && !slices.ContainsFunc(m.g.Connections, func(c mgd.Connection) bool {
		pair := lowFirst(slot{c.A.Meshes[0], c.A.Chip}, slot{c.B.Meshes[0], c.B.Chip})
		if c.A.Chip != mgd.AnyChip {
			return m.got[pair] < need(c.Channels)
		}
		return len(c.A.Meshes)+len(c.B.Meshes) == 2 && m.resolved(meshesOf(pair)) < need(c.Channels)
	})
}
