package search

import (
	"cmp"
	"slices"
)

// hostSizes returns the chips of each host.
func (h *Hardware) hostSizes() []int {
	sizes := make([]int, slices.Max(h.Host)+1)
	for _, host := range h.Host {
		sizes[host]++
	}
	return sizes
}

// hostRoom returns how many chips of each host the ranks could fill.
func (p *Problem) hostRoom() []int {
	unit := 0
	for _, shape := range p.Meshes {
		for size := shape.size() / shape.Ranks; size > 0; {
			unit, size = size, unit%size
		}
	}
	room := p.hostSizes()
	for host := range room {
		room[host] -= room[host] % unit
	}
	return room
}

// fewestHosts returns a number of hosts below which the meshes have no room.
func (p *Problem) fewestHosts() (hosts int) {
	chips := len(p.Host) - p.spareChips()
	for _, room := range slices.Backward(slices.Sorted(slices.Values(p.hostRoom()))) {
		if chips > 0 {
			chips -= room
			hosts++
		}
	}
	return hosts
}

// gather tries to move any placement onto fewer hosts, by solving the problem anew on sets of them:
// first on as few as have room, and failing that on one host fewer at a time.
func (s *solver) gather(best *ranked) {
	fewest := s.fewestHosts()
	if best.hosts > fewest+1 && s.gatherOn(fewest, best, s.after(2*s.shortBudget)) {
		return
	}
	for deadline := s.after(2 * s.shortBudget); best.hosts > fewest && s.gatherOn(best.hosts-1, best, deadline); {
	}
}

// gatherOn grows a set of so many hosts from each host in turn, until one holds a better placement.
func (s *solver) gatherOn(hosts int, best *ranked, deadline int64) bool {
	room, used := s.hostRoom(), make([]int, len(s.Host))
	for _, e := range best.placed {
		for _, chip := range e.image {
			used[s.Host[chip]]++
		}
	}
	seeds := slices.Clone(s.everything[:len(room)])
	slices.SortStableFunc(seeds, func(a, b int) int { return used[b] - used[a] })
	tried := map[string]bool{}
	for _, seed := range seeds {
		if s.past(deadline) {
			break
		}
		chips := s.growHosts(seed, hosts, room, used)
		if key := string(appendInts(nil, chips)); !tried[key] {
			tried[key] = true
			if found := s.solveOn(chips); found.placed != nil && best.keep(found) {
				return true
			}
		}
	}
	return false
}

// growHosts returns the chips of a seed and of further hosts, each the one with the most links to those before.
// Where links do not tell, it takes the host with the most room, and then the most used.
func (s *solver) growHosts(seed, hosts int, room, used []int) (chips []int) {
	const taken = -1
	links, byHost := make([]int, len(room)), make([][]int, len(room))
	s.spend(20*len(s.Host) + 3*hosts*len(room))
	for chip, host := range s.Host {
		byHost[host] = append(byHost[host], chip)
	}
	for next := seed; hosts > 0; hosts-- {
		chips, links[next] = append(chips, byHost[next]...), taken
		for _, chip := range byHost[next] {
			for _, edge := range s.Edges[chip] {
				if other := s.Host[edge.To]; links[other] != taken {
					links[other] += edge.Links
				}
			}
		}
		for host := range links {
			if cmp.Or(links[host]-links[next], room[host]-room[next], used[host]-used[next]) > 0 {
				next = host
			}
		}
	}
	slices.Sort(chips)
	return chips
}

// solveOn briefly solves the problem on the chips of some hosts.
func (s *solver) solveOn(chips []int) ranked {
	s.spend(100*len(chips) + 100*len(s.Connections) + len(s.Host))
	index, hosts := slices.Repeat([]int{outside}, len(s.Host)), map[int]int{}
	for i, chip := range chips {
		index[chip] = i
		if _, known := hosts[s.Host[chip]]; !known {
			hosts[s.Host[chip]] = len(hosts)
		}
	}
	var h Hardware
	for _, chip := range chips {
		var edges []Edge
		for _, edge := range s.Edges[chip] {
			if index[edge.To] != outside {
				edges = append(edges, Edge{index[edge.To], edge.Links})
			}
		}
		h.Host, h.Kind, h.Edges = append(h.Host, hosts[s.Host[chip]]), append(h.Kind, s.Kind[chip]), append(h.Edges, edges)
		if s.Cards != nil {
			h.Cards = append(h.Cards, Card{index[s.Cards[chip].Mate], s.Cards[chip].Second})
		}
	}
	part := s.variant(&Problem{h, s.Meshes, s.Connections, s.Rules}, s.shortBudget/4, 1)
	if part.solve() != Fits {
		return ranked{}
	}
	found := part.ranked()
	for mesh, e := range found.placed {
		image := make([]int, len(e.image))
		for x, chip := range e.image {
			image[x] = chips[chip]
		}
		found.placed[mesh].image = image
	}
	return found
}
