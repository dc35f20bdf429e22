package fabric

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

// joinMeshes gives each mesh its exits, its order and its island.
func (f *Fabric) joinMeshes(s *survey) {
	used := map[[2]slot]int{} // links by pair, lower chip first; connections may share a pair
	for _, c := range f.graph.Connections {
		for _, b := range usedBundles(c, s.crossings(c)) {
			if compareSlots(b.from, b.to) > 0 {
				b.from, b.to = b.to, b.from
			}
			pair := [2]slot{b.from, b.to}
			used[pair] = max(used[pair], b.links)
		}
	}
	for pair, links := range used {
		out, back := s.ports(pair[0], pair[1], links)
		a, b := &f.meshes[pair[0].mesh], &f.meshes[pair[1].mesh]
		a.exits, b.exits = append(a.exits, out), append(b.exits, back)
	}
	for i := range f.meshes {
		slices.SortFunc(f.meshes[i].exits, func(a, b port) int {
			return cmp.Or(compareSlots(a.from, b.from), compareSlots(a.to, b.to))
		})
	}
	f.orderMeshes()
}

// bundle is some links between the same two chips.
type bundle struct {
	from, to slot
	links    int
}

// usedBundles picks the links that carry a connection. As in tt-metal, two meshes use as many
// as they ask for; the widest bundles go first. Groups of meshes use all, to leave no member out.
func usedBundles(c mgd.Connection, crossings []crossing) []bundle {
	var bundles []bundle
	for _, x := range crossings { // those of one pair stand together
		if last := len(bundles) - 1; last < 0 || bundles[last].from != x.from || bundles[last].to != x.to {
			bundles = append(bundles, bundle{from: x.from, to: x.to})
		}
		bundles[len(bundles)-1].links++
	}
	if len(c.A.Meshes) > 1 || len(c.B.Meshes) > 1 {
		return bundles
	}
	slices.SortStableFunc(bundles, func(a, b bundle) int { return cmp.Compare(b.links, a.links) })
	left := c.Channels.Count
	for i := range bundles {
		if bundles[i].links >= left {
			bundles[i].links = left
			return bundles[:i+1]
		}
		left -= bundles[i].links
	}
	return bundles
}

// orderMeshes numbers the meshes depth first, which follows a ring of them whatever their ids.
func (f *Fabric) orderMeshes() {
	visited := 0
	var visit func(mesh, island int)
	visit = func(mesh, island int) {
		m := &f.meshes[mesh]
		if m.order != 0 {
			return
		}
		visited++
		m.order, m.island = visited, island
		for _, exit := range m.exits {
			visit(exit.to.mesh, island)
		}
	}
	for mesh := range f.meshes {
		visit(mesh, mesh)
	}
}

// nearestExit returns the closest of the exits that lead to a mesh of the same island in the fewest crossings.
func (f *Fabric) nearestExit(at slot, mesh int) port {
	crossings := f.crossingMemo.get(mesh, func() []int32 { return f.crossingsTo(mesh) })
	m := &f.meshes[at.mesh]
	best, shortest := port{}, m.Chips()
	for _, exit := range m.exits {
		if crossings[exit.to.mesh] < crossings[at.mesh] {
			if distance := f.exitDistance(at, exit.from); distance < shortest {
				best, shortest = exit, distance
			}
		}
	}
	return best
}

// exitDistance is tt-metal's measure while the grid is whole. Round a fault that
// could send a packet to and fro between two exits, so there the hops are counted.
func (f *Fabric) exitDistance(at, exit slot) int {
	if m := &f.meshes[at.mesh]; m.level == nil {
		return m.gridDistance(at.chip, exit.chip)
	}
	return int(f.detours(exit)[at.chip].hops)
}

// crossingsTo returns how many crossings each mesh is from the target, or -1.
func (f *Fabric) crossingsTo(target int) []int32 {
	crossings := slices.Repeat([]int32{-1}, len(f.meshes))
	crossings[target] = 0
	for queue := []int{target}; len(queue) > 0; queue = queue[1:] {
		for _, exit := range f.meshes[queue[0]].exits {
			if next := exit.to.mesh; crossings[next] < 0 {
				crossings[next], queue = crossings[queue[0]]+1, append(queue, next)
			}
		}
	}
	return crossings
}
