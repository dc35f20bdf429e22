package search

import (
	"cmp"
	"slices"
)

// zone is a part of the region that one embedding cannot leave: a connected
// component or, where pairs may be short, a host or the whole region.
type zone struct {
	chips                    []int
	damaged                  []int // chips with fewer neighbours than some logical chip; listed only if pairs may be short
	shortage                 int   // ends of pairs that its degrees cannot serve
	deficient, degreeDeficit int   // as in tally, with nothing placed
	bipartite                bool
	coloured                 [2]int
}

// open prepares to embed a shape in a region, and returns the chips worth starting
// from, best first. Pairs with under floor links are short; if tolerant, they may be used.
func (e *embedder) open(p *pattern, region []int, floor int, tolerant bool) (starts []int) {
	for _, chip := range e.region {
		e.holder[chip] = outside
	}
	e.pattern, e.floor, e.tolerant, e.tactics = p, floor, tolerant, tactics{}
	e.region = append(e.region[:0], region...)
	e.image = slices.Grow(e.image[:0], p.size())[:p.size()]
	e.unplaced = slices.Grow(e.unplaced[:0], p.size())[:p.size()]
	e.rankBefore = slices.Grow(e.rankBefore[:0], p.size())[:p.size()]
	e.ranks = append(e.ranks[:0], make([]rankState, p.Ranks)...)
	e.layouts = append(e.layouts[:0], make([]layoutState, len(p.Layouts))...)
	below, _ := slices.BinarySearch(e.levels, floor)
	e.unit = e.penaltyOf(e.levels[below-1])
	e.spend(40*len(region) + 4*p.size() + 50)

	for _, chip := range region {
		e.holder[chip] = free
	}
	e.connect()
	if !tolerant && e.peel() {
		e.connect()
	}
	for _, chip := range e.region {
		e.room[e.Host[chip]] = 0
	}
	for _, chip := range e.region {
		e.room[e.Host[chip]]++
	}
	e.divide()
	for i := range e.zones {
		if z := &e.zones[i]; e.assess(z) {
			starts = e.appendStarts(starts, z)
		}
	}
	e.sortStarts(starts)
	return starts
}

// connect lists the edges that can carry a pair in full.
func (e *embedder) connect() {
	e.usableStore = e.usableStore[:0]
	for _, chip := range e.region {
		first := len(e.usableStore)
		for _, edge := range e.Edges[chip] {
			if edge.Links >= e.floor && e.holder[edge.To] == free && (e.Ranks > 1 || e.Host[edge.To] == e.Host[chip]) {
				e.usableStore = append(e.usableStore, edge.To)
			}
		}
		e.usable[chip] = e.usableStore[first:]
		e.freeDegree[chip], e.reach[chip] = len(e.usable[chip]), len(e.usable[chip])
	}
}

// peel drops the chips with too few neighbours for any logical chip, and reports whether there were any.
func (e *embedder) peel() bool {
	dropped := e.queue[:0]
	drop := func(chip int) {
		if e.holder[chip] == free && e.freeDegree[chip] < e.minDegree {
			e.holder[chip] = outside
			dropped = append(dropped, chip)
		}
	}
	for _, chip := range e.region {
		drop(chip)
	}
	for i := 0; i < len(dropped); i++ {
		for _, next := range e.usable[dropped[i]] {
			e.freeDegree[next]--
			drop(next)
		}
	}
	e.queue = dropped
	e.region = slices.DeleteFunc(e.region, func(chip int) bool { return e.holder[chip] == outside })
	return len(dropped) > 0
}

func (e *embedder) divide() {
	e.zones = e.zones[:0]
	if e.tolerant {
		slices.SortStableFunc(e.region, func(a, b int) int { return e.Host[a] - e.Host[b] })
		first := 0
		for i, chip := range e.region {
			e.zoneOf[chip] = len(e.zones)
			if i+1 == len(e.region) || e.Ranks == 1 && e.Host[e.region[i+1]] != e.Host[chip] {
				e.zones = append(e.zones, zone{chips: e.region[first : i+1]})
				first = i + 1
			}
		}
		return
	}
	e.seen.reset()
	all := slices.Grow(e.zoneStore[:0], len(e.region))
	for _, seed := range e.region {
		if !e.seen.add(seed) {
			continue
		}
		z, first := zone{bipartite: true}, len(all)
		e.colourOf[seed] = 0
		all = append(all, seed)
		for i := first; i < len(all); i++ {
			chip := all[i]
			e.zoneOf[chip] = len(e.zones)
			z.coloured[e.colourOf[chip]]++
			for _, next := range e.usable[chip] {
				if e.seen.add(next) {
					e.colourOf[next] = 1 - e.colourOf[chip]
					all = append(all, next)
				}
				z.bipartite = z.bipartite && e.colourOf[next] != e.colourOf[chip]
			}
		}
		z.chips = all[first:]
		e.zones = append(e.zones, z)
	}
	e.zoneStore = all
}

// assess counts what a zone lacks, and reports whether the shape could lie in it.
func (e *embedder) assess(z *zone) bool {
	if len(z.chips) < e.size() || z.bipartite && !e.bipartite {
		return false
	}
	byDegree := append(e.queue[:0], make([]int, len(e.atLeast))...)
	e.queue = byDegree
	ranks := 0
	e.seen.reset()
	for _, chip := range z.chips {
		byDegree[min(e.reach[chip], len(byDegree)-1)]++
		if e.tolerant && e.reach[chip] < len(byDegree)-1 {
			z.damaged = append(z.damaged, chip)
		}
		if lack := e.minDegree - e.reach[chip]; lack > 0 {
			z.deficient++
			z.degreeDeficit += lack
		}
		if host := e.Host[chip]; e.seen.add(host) {
			ranks += e.room[host] / e.rankSize()
		}
	}
	for d, have := len(byDegree)-1, 0; d > 0; d-- {
		have += byDegree[d]
		z.shortage += max(0, e.atLeast[d]-have)
	}
	return ranks >= e.Ranks && (e.tolerant || z.shortage == 0)
}

func (e *embedder) appendStarts(starts []int, z *zone) []int {
	root := e.order[0]
	feasible := [2]bool{e.coloursFit(z, 0), e.coloursFit(z, 1)}
	for _, chip := range z.chips {
		if feasible[e.colourOf[chip]] && e.allows(root, e.Kind[chip]) && (e.tolerant || e.reach[chip] >= len(e.Neighbours[root])) {
			starts = append(starts, chip)
		}
	}
	return starts
}

// coloursFit checks that a zone has chips enough for the shape and for each set of like pins, with the
// first chip on the given side. In a bipartite zone that fixes the side of every chip,
// which backtracking would take very long to learn.
func (e *embedder) coloursFit(z *zone, side int) bool {
	if z.bipartite && (z.coloured[side] < e.coloured[0] || z.coloured[1-side] < e.coloured[1]) {
		return false
	}
	const enough = 64
	pinned := e.pinned[:min(len(e.pinned), enough)]
	for _, k := range pinned {
		x, rivals := e.order[k], 0
		for _, other := range pinned {
			if y := e.order[other]; slices.Equal(e.Allowed[x], e.Allowed[y]) && (!z.bipartite || e.colour[x] == e.colour[y]) {
				rivals++
			}
		}
		e.spend(len(z.chips) + len(pinned))
		for _, chip := range z.chips {
			if e.allows(x, e.Kind[chip]) && (!z.bipartite || e.colourOf[chip] == side^e.colour[x]) {
				rivals--
			}
		}
		if rivals > 0 {
			return false
		}
	}
	return true
}

// sortStarts puts the tightest fits first: the least damaged zone, and in it corners on corners.
func (e *embedder) sortStarts(starts []int) {
	degree := len(e.Neighbours[e.order[0]])
	for _, chip := range starts {
		local := 0
		for _, next := range e.usable[chip] {
			if e.Host[next] == e.Host[chip] {
				local++
			}
		}
		spare := e.reach[chip] - degree
		if spare < 0 {
			spare = 64 - spare
		}
		e.distance[chip] = min(spare, 1<<10)<<10 + min(local, 1<<10-1)
	}
	e.spend(20 * len(starts))
	slices.SortFunc(starts, func(a, b int) int {
		return cmp.Or(e.zones[e.zoneOf[a]].shortage-e.zones[e.zoneOf[b]].shortage, e.distance[a]-e.distance[b], a-b)
	})
}
