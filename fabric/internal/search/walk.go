package search

import "slices"

// Lines and rings close no cycles as they grow, so nothing tells a bad turn from a
// good one until the end. Flooding the free chips does, at a price that bounds its use.
const longestFloodedWalk = 1024

// canFinishWalk reports whether a line or ring, placed up to its k-th chip, may still be completed.
func (e *embedder) canFinishWalk(k int) bool {
	left := e.size() - k - 1
	if left < 3 || left > longestFloodedWalk {
		return true
	}
	head, root := e.order[k], e.order[0]
	ring := e.minDegree == 2
	ends := []int{e.image[head], e.image[root]}
	if e.unplaced[head] == 0 {
		ends = ends[1:]
	} else if e.unplaced[root] == 0 || k == 0 {
		ends = ends[:1]
	}

	if rank := e.ranks[e.Rank[head]]; e.Ranks > 1 && rank.placed < e.rankSize() {
		if !e.flood(ends, rank.host, e.rankSize()-rank.placed, 2, 0) {
			return false
		}
	}
	deadEnds, radius := 2, 0
	if ring {
		ends, deadEnds, radius = ends[:1], 0, left
	}
	next, _ := slices.BinarySearch(e.pinned, k+1)
	pins := e.pinned[next:min(len(e.pinned), next+8)]
	if len(pins) > 0 {
		radius = max(radius, pins[len(pins)-1]-k)
	}
	if !e.flood(ends, anyHost, left, deadEnds, radius) {
		return false
	}
	for _, at := range pins {
		e.spend(len(e.queue))
		if !slices.ContainsFunc(e.queue[len(ends):], func(chip int) bool {
			return e.distance[chip] <= at-k && e.allows(e.order[at], e.Kind[chip])
		}) {
			return false
		}
	}
	return !ring || slices.ContainsFunc(e.usable[e.image[root]], func(chip int) bool {
		return e.holder[chip] == free && e.seen.has(chip) && e.distance[chip] <= left
	})
}

const anyHost = -1

// flood reports whether a walk from the sources could cover need free chips, of which
// only deadEnds may have no way on. If so, e.queue holds all the chips within radius.
func (e *embedder) flood(sources []int, host, need, deadEnds, radius int) bool {
	e.seen.reset()
	e.queue = append(e.queue[:0], sources...)
	for _, chip := range sources {
		e.distance[chip] = 0
	}
	for i := 0; i < len(e.queue) && (need > 0 || e.distance[e.queue[i]] < radius); i++ {
		chip := e.queue[i]
		e.spend(1 + len(e.usable[chip]))
		for _, next := range e.usable[chip] {
			if e.holder[next] != free || host != anyHost && e.Host[next] != host || !e.seen.add(next) {
				continue
			}
			e.distance[next] = e.distance[chip] + 1
			e.queue = append(e.queue, next)
			if e.reach[next] >= 2 {
				need--
			} else if deadEnds > 0 {
				need, deadEnds = need-1, deadEnds-1
			}
		}
	}
	return need <= 0
}
