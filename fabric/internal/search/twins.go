package search

import (
	"fmt"
	"slices"
)

// findTwins groups meshes of one class that have the same connections, such as
// none. Meshes that are also connected to each other differ only in naming themselves.
func (s *selector) findTwins() {
	s.twins = make([]int, len(s.Meshes))
	first := map[string]int{}
	for mesh := range s.Meshes {
		s.twins[mesh] = mesh
		var plain, clique []string
		uniform := len(s.sides[mesh]) > 0
		for _, side := range s.sides[mesh] {
			demand := s.Connections[side.connection].Demand
			s.spend(200)
			if len(side.mine.Meshes)+len(side.other.Meshes) > 2 {
				plain, uniform = append(plain, fmt.Sprint("group", side.connection, side.mine.Meshes[0])), false
				continue
			}
			plain = append(plain, fmt.Sprint(demand, side.mine.Chip, side.other))
			uniform = uniform && side.mine.Chip == AnyChip && demand == s.Connections[s.sides[mesh][0].connection].Demand
			if s.Ports && (side.mine.Chip != AnyChip || s.Job.Borders[s.Job.BorderOf[side.connection]].OnlyZ) {
				plain, uniform = append(plain, fmt.Sprint("ports", side.connection, mesh)), false
			}
		}
		slices.Sort(plain)
		keys := [][]string{plain}
		if uniform {
			clique = append(clique, fmt.Sprint(mesh), fmt.Sprint(s.partners[mesh][0].Demand))
			for _, p := range s.partners[mesh] {
				clique = append(clique, fmt.Sprint(p.mesh))
			}
			slices.Sort(clique)
			keys = append(keys, clique)
		}
		for i, parts := range keys {
			key := fmt.Sprintf("%d %d %q", i, s.classOf[mesh], parts)
			if twin, known := first[key]; known {
				s.twins[mesh] = s.twins[twin]
			} else {
				first[key] = mesh
			}
		}
	}
}
