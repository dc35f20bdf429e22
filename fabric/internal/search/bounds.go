package search

import "slices"

// bounds is what a selector knows of the meshes that are still absent. If partners join
// them all, they must lie in one piece of the free chips, and close their rings there.
type bounds struct {
	joined   []bool // by place in order: partners join the meshes from here on
	longest  int    // the most chips that a path needs to cross a mesh
	pace     int    // the chips by which a mesh is expected to bring a ring nearer to closing
	flooded  bool
	hops     int   // meshes between the next one and home: the first placed mesh that waits for a partner
	distance []int // from home, by chip in seenChips
	hopsTo   []int // scratch, by mesh
}

func (s *selector) prepareBounds() {
	n := len(s.order)
	if s.joined == nil {
		s.joined, s.distance, s.hopsTo = make([]bool, n), make([]int, len(s.Host)), make([]int, n)
		for _, class := range s.classes {
			s.longest = max(s.longest, 1+slices.Max(class.pattern.distances(0))*2)
		}
	}
	s.pace = 1 + (s.attempts+1)%3
	parent := slices.Repeat([]int{noMesh}, n)
	root := func(mesh int) int {
		for parent[mesh] != mesh {
			parent[mesh] = parent[parent[mesh]]
			mesh = parent[mesh]
		}
		return mesh
	}
	groups := 0
	for k, mesh := range slices.Backward(s.order) {
		parent[mesh] = mesh
		groups++
		for _, p := range s.partners[mesh] {
			if parent[p.mesh] != noMesh && root(p.mesh) != root(mesh) {
				parent[root(mesh)] = root(p.mesh)
				groups--
			}
		}
		s.joined[k] = groups == 1
	}
}

// roomLeft floods the free chips from home, and reports whether the absent meshes have room there.
func (s *selector) roomLeft(next int) bool {
	const cheapFlood = 2048 // chips; larger hardware is flooded for only some meshes
	k, excess := len(s.order)-s.absent, len(s.Host)/cheapFlood
	s.flooded = false
	if !s.joined[k] || k%(1+excess*excess) != 0 {
		return true
	}
	at := slices.IndexFunc(s.order[:k], func(mesh int) bool { return s.owed(mesh) > 0 })
	if at < 0 {
		return true
	}
	home := s.order[at]
	s.flooded, s.hops = true, s.hopsBetween(home, next)

	s.seenChips.reset()
	s.queue = append(s.queue[:0], s.placed[home].image...)
	for _, chip := range s.queue {
		s.distance[chip] = 0
	}
	for i := 0; i < len(s.queue); i++ {
		chip := s.queue[i]
		s.spend(2 + len(s.Edges[chip]))
		for _, edge := range s.Edges[chip] {
			if s.cover[edge.To] > 0 && s.seenChips.add(edge.To) {
				s.distance[edge.To] = s.distance[chip] + 1
				s.queue = append(s.queue, edge.To)
			}
		}
	}
	return len(s.queue)-len(s.placed[home].image) >= s.toPlace
}

// hopsBetween counts the absent meshes on the shortest chain of them from a placed mesh to an absent one.
func (s *selector) hopsBetween(home, goal int) int {
	clear(s.hopsTo)
	s.spend(len(s.hopsTo) / 8)
	s.queue = append(s.queue[:0], home)
	for i := 0; s.hopsTo[goal] == 0; i++ {
		mesh := s.queue[i]
		s.spend(2 + len(s.partners[mesh]))
		for _, p := range s.partners[mesh] {
			if !s.has(p.mesh) && s.hopsTo[p.mesh] == 0 {
				s.hopsTo[p.mesh] = s.hopsTo[mesh] + 1
				s.queue = append(s.queue, p.mesh)
			}
		}
	}
	return s.hopsTo[goal] - 1
}

// excess returns how much further from home a candidate lies than the meshes between are expected to bridge.
func (s *selector) excess(image []int) (excess int, possible bool) {
	if !s.flooded {
		return 0, true
	}
	if !s.seenChips.has(image[0]) {
		return 0, false
	}
	s.spend(len(image))
	nearest := s.distance[image[0]]
	for _, chip := range image {
		nearest = min(nearest, s.distance[chip])
	}
	return max(0, nearest-1-s.hops*s.pace), nearest-1 <= s.hops*s.longest
}

// keepsLinks checks that the meshes round a newly placed one keep enough links for their absent partners,
// and enough ports for those that are placed.
func (s *selector) keepsLinks(newest int) bool {
	s.countLinks(s.placed[newest].image)
	s.queue = append(append(s.queue[:0], s.near...), newest)
	s.clearLinks()
	return !slices.ContainsFunc(s.queue, func(mesh int) bool {
		owed := s.owed(mesh)
		return owed > 0 && owed > s.freeLinks(mesh) || !s.hasPorts(mesh, s.full)
	})
}

// owed returns the links that a mesh must still give to absent partners.
func (s *selector) owed(mesh int) (links int) {
	s.spend(1 + len(s.partners[mesh]))
	for _, p := range s.partners[mesh] {
		if !s.has(p.mesh) {
			links += p.least(s.full)
		}
	}
	return links
}
