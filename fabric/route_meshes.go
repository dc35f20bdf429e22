package fabric

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/startup"
)

// joinMeshes gives each mesh its exits, its order and its island.
func (f *Fabric) joinMeshes(s *survey) {
	used, b := map[[2]slot]int{}, s.borders() // links by pair, lower chip first
	for border, bundles := range b.bundles {
		for i := range bundles {
			if bundles[i].Links > 0 {
				used[b.ends(border, &bundles[i])] = bundles[i].Links
			}
		}
	}
	for i, c := range f.graph.Connections {
		if b.BorderOf[i] != startup.NoBorder {
			continue
		}
		for _, x := range s.crossings(c) { // groups of meshes use all their links, to leave no member out
			if compareSlots(x.from, x.to) > 0 {
				x.from, x.to = x.to, x.from
			}
			used[[2]slot{x.from, x.to}] = len(s.live(x.from, x.to))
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
	// Rows plus columns is tt-metal's measure. Round a fault, and over some express
	// patterns, it could send a packet to and fro between two exits. There the hops are counted.
	measure := m.gridDistance
	switch {
	case m.level != nil:
		measure = func(chip, exit int) int { return int(f.detours(slot{at.mesh, exit})[chip].hops) }
	case m.express != nil && f.circlingMemo.get([2]int{at.mesh, mesh}, func() []bool { return m.circling(crossings) })[0]:
		measure = m.expressHops
	}
	return m.exitBy(measure, at.chip, crossings)
}

// exitBy returns the nearest exit, by some measure, to a mesh that is one crossing closer.
func (m *liveMesh) exitBy(measure func(chip, exit int) int, chip int, crossings []int32) port {
	best, shortest := port{}, m.Chips()
	for _, exit := range m.exits {
		if crossings[exit.to.mesh] < crossings[exit.from.mesh] {
			if d := measure(chip, exit.from.chip); d < shortest {
				best, shortest = exit, d
			}
		}
	}
	return best
}

// circling reports, as its only element, whether a packet could circle in a mesh with
// express rings if each chip on its way chose the exit nearest by rows plus columns.
func (m *liveMesh) circling(crossings []int32) []bool {
	reachedFrom := slices.Repeat([]int{gone}, m.Chips())
	for start := range reachedFrom {
		for chip := start; reachedFrom[chip] == gone; {
			reachedFrom[chip] = start
			switch exit := m.exitBy(m.gridDistance, chip, crossings).from.chip; {
			case exit == chip:
				continue
			case exit/m.Cols == chip/m.Cols:
				chip, _ = m.gridStep(chip, chip, exit)
			default:
				chip = m.express.next(chip/m.Cols, exit/m.Cols)*m.Cols + chip%m.Cols
			}
			if reachedFrom[chip] == start {
				return []bool{true}
			}
		}
	}
	return []bool{false}
}

// expressHops is the length of a route in a mesh with express rings.
func (m *liveMesh) expressHops(from, to int) int {
	hops := distance(from%m.Cols, to%m.Cols)
	if m.WrapX {
		hops = min(hops, m.Cols-hops)
	}
	for range m.express.route(from/m.Cols, to/m.Cols) {
		hops++
	}
	return hops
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
