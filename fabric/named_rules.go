package fabric

import (
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/startup"
	"github.com/weftfabric/weft/fabric/mgd"
)

// namedFaces returns two of some connections that join one chip to two chips of one host rank, or nil.
func (m *mapper) namedFaces(connections []int) []int {
	type face struct {
		near       slot
		mesh, rank int
	}
	type use struct{ connection, far int }
	seen := map[face]use{}
	for _, i := range connections {
		ends := namedEnds(m.graph.Connections[i])
		for side, near := range ends {
			far := ends[1-side]
			key := face{near, far.mesh, m.graph.Meshes[far.mesh].Rank(far.chip)}
			if first, known := seen[key]; known && first.far != far.chip {
				return []int{first.connection, i}
			}
			seen[key] = use{i, far.chip}
		}
	}
	return nil
}

// namedPorts returns some connections between named chips that cannot all get ports wherever they lie, or nil.
func (m *mapper) namedPorts(named []int) []int {
	job, byChip := startup.NewJob(m.graph), map[slot][]int{}
	for _, i := range named {
		for _, x := range namedEnds(m.graph.Connections[i]) {
			byChip[x] = append(byChip[x], i)
		}
	}
	for _, i := range named {
		for _, x := range namedEnds(m.graph.Connections[i]) {
			all, ports := byChip[x], job.Ports(x.mesh, x.chip)
			if len(all) > ports.Len() {
				return all[:ports.Len()+1]
			}
			if z := slices.DeleteFunc(slices.Clone(all), func(i int) bool { return !job.Borders[job.BorderOf[i]].OnlyZ }); len(z) > (ports &^ startup.Compass).Len() {
				return z
			}
		}
	}
	if len(named) < len(m.graph.Connections) {
		return nil
	}
	// Now the ports of connections that share chips depend only on the widths of their bundles.
	widths := map[int]bool{}
	for _, edges := range m.hardware.Edges {
		for _, edge := range edges {
			widths[edge.Links] = true
		}
	}
	relaxed := slices.ContainsFunc(m.graph.Connections, func(c mgd.Connection) bool { return c.Channels.Policy == mgd.Relaxed })
	grouped, work := make([]bool, len(named)), 1<<20
	for first := 0; first < len(named) && work > 0; first++ {
		if grouped[first] {
			continue
		}
		group := []int{first}
		grouped[first] = true
		for k := 0; k < len(group); k++ {
			for _, x := range namedEnds(m.graph.Connections[group[k]]) {
				for _, i := range byChip[x] {
					if !grouped[i] {
						grouped[i], group = true, append(group, i)
					}
				}
			}
		}
		slices.Sort(group)
		part := m.part(group, true).graph
		part.Lanes, work = job.Lanes, work-part.Chips()
		for k, i := range group {
			part.Connections[k].AssignZ = job.Borders[job.BorderOf[i]].OnlyZ
		}
		// A chip may also have links to a named chip of another rank. They take a share that STRICT cannot spare.
		if relaxed && slices.ContainsFunc(part.Meshes, func(mesh mgd.Mesh) bool { return mesh.HostRows*mesh.HostCols > 1 }) {
			continue
		}
		if noWidthsServe(part, slices.Sorted(maps.Keys(widths)), &work) {
			return group
		}
	}
	return nil
}

func namedEnds(c mgd.Connection) [2]slot {
	return [2]slot{{c.A.Meshes[0], c.A.Chip}, {c.B.Meshes[0], c.B.Chip}}
}

// noWidthsServe reports whether some connection between named chips lacks ports, whichever of some widths each one's bundle has.
// It is false if one lacks links at every width, or if the work allowed runs out.
func noWidthsServe(g *mgd.Graph, widths []int, work *int) bool {
	job, chosen := startup.NewJob(g), make([]int, len(g.Connections))
	serves := func(i, links int) bool { return judge(g.Connections[i].Channels, links, mapping) != Failed }
	for i := range g.Connections {
		if !slices.ContainsFunc(widths, func(width int) bool { return serves(i, width) }) {
			return false
		}
	}
	for *work > 0 {
		*work -= len(chosen)
		bundles := make([][]startup.Bundle, len(job.Borders))
		for i, c := range g.Connections {
			ends := namedEnds(c)
			slices.SortFunc(ends[:], compareSlots)
			bundles[job.BorderOf[i]] = append(bundles[job.BorderOf[i]], startup.Bundle{Chips: [2]int{ends[0].chip, ends[1].chip}, Width: widths[chosen[i]]})
		}
		job.Assign(bundles)
		served := true
		for i := range g.Connections {
			served = served && serves(i, startup.Resolved(job.Serving(i, bundles)))
		}
		next := slices.IndexFunc(chosen, func(width int) bool { return width+1 < len(widths) })
		if served || next < 0 {
			return !served
		}
		clear(chosen[:next])
		chosen[next]++
	}
	return false
}
