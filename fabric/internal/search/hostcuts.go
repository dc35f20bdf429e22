package search

import (
	"maps"
	"slices"
)

// hostsCanJoin checks that meshes which must hang together can. Where each mesh lies
// within a host, a connection crosses between two hosts only if their links add up to its
// need; and meshes in rings cross a cut twice or not at all. Backtracking would learn
// that a pod is an island only after trying every way to fill it.
func (s *solver) hostsCanJoin() bool {
	hostChips := s.hostSizes()
	hostLinks := map[[2]int]int{}
	for chip, host := range s.Host {
		for _, edge := range s.Edges[chip] {
			if other := s.Host[edge.To]; host < other {
				hostLinks[[2]int{host, other}] += edge.Links
			}
		}
	}
	meshChips := make([]int, len(s.Meshes))
	needs := map[int]bool{}
	for mesh, shape := range s.Meshes {
		if shape.Ranks == 1 {
			meshChips[mesh] = shape.size()
		}
		for _, p := range s.partners[mesh] {
			needs[p.Need] = true
		}
	}
	const enough = 8
	for _, need := range slices.Sorted(maps.Keys(needs))[:min(len(needs), enough)] {
		var meshes, hosts [][2]int
		for mesh, partners := range s.partners {
			for _, p := range partners {
				if mesh < p.mesh && p.Need >= need && s.Meshes[mesh].Ranks == 1 && s.Meshes[p.mesh].Ranks == 1 {
					meshes = append(meshes, [2]int{mesh, p.mesh})
				}
			}
		}
		for pair, links := range hostLinks {
			for range min(links/need, 2) {
				hosts = append(hosts, pair)
			}
		}
		wanted, wantedInRings := heaviestParts(meshChips, meshes)
		if have, haveInRings := heaviestParts(hostChips, hosts); wanted > have || wantedInRings > haveInRings {
			return false
		}
	}
	return true
}

// heaviestParts returns the weight of the heaviest connected part of a multigraph,
// and of the heaviest that no single edge's loss would split.
func heaviestParts(weights []int, edges [][2]int) (connected, bridgeless int) {
	incident := make([][]int, len(weights))
	for i, edge := range edges {
		incident[edge[0]], incident[edge[1]] = append(incident[edge[0]], i), append(incident[edge[1]], i)
	}
	entered, clock := make([]int, len(weights)), 0
	// visit returns the earliest node that the subtree of v reaches, its weight, and the weight that no bridge parts from v.
	var visit func(v, via int) (earliest, all, held int)
	visit = func(v, via int) (earliest, all, held int) {
		clock++
		entered[v] = clock
		earliest, all, held = clock, weights[v], weights[v]
		for _, i := range incident[v] {
			if w := edges[i][0] + edges[i][1] - v; entered[w] == 0 {
				below, allBelow, heldBelow := visit(w, i)
				earliest, all = min(earliest, below), all+allBelow
				if below <= entered[v] {
					held += heldBelow
				}
			} else if i != via {
				earliest = min(earliest, entered[w])
			}
		}
		connected, bridgeless = max(connected, all), max(bridgeless, held)
		return earliest, all, held
	}
	for v := range weights {
		if entered[v] == 0 {
			visit(v, -1)
		}
	}
	return connected, bridgeless
}
