package search

import "slices"

// OddCycle returns connections between named chips that, with the pairs of their meshes, close a cycle of an odd number
// of chips where the hardware has none. So nothing fits, which backtracking would be slow to learn. It is nil if there is no such cycle.
func OddCycle(p *Problem) []int {
	if _, even := twoColour(len(p.Host), func(chip int) (next []int) {
		for _, edge := range p.Edges[chip] {
			next = append(next, edge.To)
		}
		return next
	}); !even {
		return nil
	}
	colours := map[*Shape][]int{}
	for _, shape := range p.Meshes {
		if colours[shape] == nil {
			var even bool
			if colours[shape], even = twoColour(shape.size(), func(x int) []int { return shape.Neighbours[x] }); !even {
				return nil // the mesh is at fault
			}
		}
	}
	// A connection fixes on which side each of its meshes lies, given the other.
	sides := newAssignment(nil, &Problem{Meshes: p.Meshes, Connections: p.Connections}).sides
	type visit struct{ side, depth, parent, connection int }
	seen := make([]visit, len(p.Meshes))
	for root := range p.Meshes {
		if seen[root].depth > 0 {
			continue
		}
		seen[root].depth = 1
		for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
			mesh := queue[0]
			for _, s := range sides[mesh] {
				if s.mine.Chip == AnyChip {
					continue
				}
				other := s.other.Meshes[0]
				side := seen[mesh].side ^ colours[p.Meshes[mesh]][s.mine.Chip] ^ colours[p.Meshes[other]][s.other.Chip] ^ 1
				if seen[other].depth == 0 {
					seen[other], queue = visit{side, seen[mesh].depth + 1, mesh, s.connection}, append(queue, other)
				} else if seen[other].side != side {
					cycle := []int{s.connection}
					for mesh != other {
						if seen[mesh].depth < seen[other].depth {
							mesh, other = other, mesh
						}
						cycle, mesh = append(cycle, seen[mesh].connection), seen[mesh].parent
					}
					slices.Sort(cycle)
					return cycle
				}
			}
		}
	}
	return nil
}

// twoColour gives neighbours the colours 0 and 1, and reports whether it could.
func twoColour(n int, neighbours func(int) []int) (colour []int, ok bool) {
	colour = slices.Repeat([]int{-1}, n)
	for root := range n {
		if colour[root] >= 0 {
			continue
		}
		colour[root] = 0
		for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
			for _, next := range neighbours(queue[0]) {
				if colour[next] == colour[queue[0]] {
					return nil, false
				}
				if colour[next] < 0 {
					colour[next], queue = 1-colour[queue[0]], append(queue, next)
				}
			}
		}
	}
	return colour, true
}

// Fuse returns a looser problem with one shape, in which the connections between named chips are pairs, or nil if those
// do not join all meshes. One shape is ruled out far sooner than several, since each of its chips forces the next.
func Fuse(p *Problem) *Problem {
	fused := &Shape{Demand: Demand{1, 1}}
	first, oneSize := make([]int, len(p.Meshes)), true
	for mesh, shape := range p.Meshes {
		first[mesh] = fused.size()
		for x, neighbours := range shape.Neighbours {
			shifted := make([]int, len(neighbours))
			for i, y := range neighbours {
				shifted[i] = first[mesh] + y
			}
			fused.Neighbours, fused.Rank = append(fused.Neighbours, shifted), append(fused.Rank, fused.Ranks+shape.Rank[x])
		}
		fused.Ranks += shape.Ranks
		oneSize = oneSize && shape.size()/shape.Ranks == p.Meshes[0].size()/p.Meshes[0].Ranks
	}
	for _, c := range p.Connections {
		if x, y := first[c.A.Meshes[0]]+c.A.Chip, first[c.B.Meshes[0]]+c.B.Chip; c.A.Chip != AnyChip && !slices.Contains(fused.Neighbours[x], y) {
			fused.Neighbours[x], fused.Neighbours[y] = append(fused.Neighbours[x], y), append(fused.Neighbours[y], x)
		}
	}
	if slices.Contains((&pattern{Shape: fused}).distances(0), -1) {
		return nil
	}
	h := p.Hardware
	if !oneSize {
		h.Host, fused.Rank, fused.Ranks = make([]int, len(h.Host)), make([]int, fused.size()), 1
	}
	return &Problem{Hardware: h, Meshes: []*Shape{fused}}
}
