package search

import "slices"

const (
	maxEvicted   = 8
	alternatives = 12 // embeddings compared when a mesh is placed
)

// fill places the absent meshes greedily, each beside a partner if it can.
func (a *annealer) fill(deadline int64) {
	cursor := 0
	for _, mesh := range a.meshOrder(func(x, y int) int { return a.Meshes[y].size() - a.Meshes[x].size() }) {
		if a.has(mesh) || a.past(deadline) {
			continue
		}
		shape := a.Meshes[mesh]
		var seeds []int
		for _, p := range a.partners[mesh] {
			if len(seeds) < 4 && a.has(p.mesh) {
				seeds = append(seeds, a.beside(p.mesh), a.beside(p.mesh))
			}
		}
		for cursor < len(a.owner)-1 && a.owner[cursor] != noMesh {
			cursor++
		}
		for _, seed := range append(seeds, cursor) {
			if !a.has(mesh) && a.owner[seed] == noMesh {
				a.placeIn(mesh, a.ball(seed, 4*shape.size()+24, shape.Ranks == 1, true), false)
			}
		}
		if !a.has(mesh) {
			a.placeIn(mesh, a.freeChips(), false)
		}
	}
}

// force places the absent meshes wherever they lack the least.
func (a *annealer) force(steps int64) {
	steps /= int64(max(a.absent, 1))
	for mesh, shape := range a.Meshes {
		if !a.has(mesh) && !a.past(a.limit) {
			if found := a.nearest(shape, a.freeChips(), steps); found.image != nil {
				a.put(mesh, found)
			}
		}
	}
}

// nearest returns the cheapest embedding it can find, acceptable or not.
func (s *solver) nearest(shape *Shape, region []int, steps int64) embedding {
	e, p := s.embedder, s.patternOf(shape)
	steps += 10_000 * int64(p.size())
	best := e.widest(p, region, 1, steps/4)
	if best.image == nil {
		for _, skeleton := range shape.Skeletons {
			e.restarting(e.open(s.patternOf(skeleton), region, 1, false), s.after(steps/16), func(image []int) bool {
				s.spend(6 * p.pairs)
				if price := s.priceOf(shape, image); best.image == nil || price < best.cost {
					best = embedding{slices.Clone(image), price}
				}
				return false
			})
		}
	}
	return e.improve(p, region, best, steps)
}

func (a *annealer) freeChips() (chips []int) {
	a.spend(len(a.owner))
	for chip, owner := range a.owner {
		if owner == noMesh {
			chips = append(chips, chip)
		}
	}
	return chips
}

// beside returns a random chip next to a placed mesh, a free one if it soon finds one.
func (a *annealer) beside(mesh int) int {
	image := a.placed[mesh].image
	found := image[0]
	for range 8 {
		a.spend(8)
		if edges := a.Edges[image[a.pick(len(image))]]; len(edges) > 0 {
			if chip := edges[a.pick(len(edges))].To; a.owner[chip] == noMesh {
				return chip
			} else if a.owner[chip] != mesh {
				found = chip
			}
		}
	}
	return found
}

// ball returns about size chips round a seed.
func (a *annealer) ball(seed, size int, oneHost, onlyFree bool) []int {
	a.seen.reset()
	a.seen.add(seed)
	chips := []int{seed}
	for i := 0; i < len(chips) && len(chips) < size; i++ {
		a.spend(4 + len(a.Edges[chips[i]]))
		for _, edge := range a.Edges[chips[i]] {
			if (!oneHost || a.Host[edge.To] == a.Host[seed]) && (!onlyFree || a.owner[edge.To] == noMesh) && a.seen.add(edge.To) {
				chips = append(chips, edge.To)
			}
		}
	}
	return chips
}

// retile clears a patch, near other if that is a mesh, and places mesh and the evicted anew.
func (a *annealer) retile(mesh, other int) {
	shape, seed := a.Meshes[mesh], a.pick(len(a.owner))
	switch roll := a.pick(8); {
	case other != noMesh && roll < 4:
		seed = a.beside(other)
	case a.has(mesh) && roll < 7:
		seed = a.placed[mesh].image[a.pick(shape.size())]
	case !a.has(mesh) && roll < 7:
		free := a.freeChips()
		seed = free[a.pick(len(free))]
	}
	region := a.ball(seed, 4*shape.size()+24, shape.Ranks == 1, false)
	a.involved.reset()
	a.involved.add(mesh)
	meshes := []int{mesh}
	for most, i := 1+a.pick(maxEvicted), 0; i < len(region) && len(meshes) < most; i++ {
		if owner := a.owner[region[i]]; owner != noMesh && a.involved.add(owner) {
			meshes = append(meshes, owner)
		}
	}
	for _, evicted := range meshes {
		for _, chip := range a.evict(evicted).image {
			if a.seen.add(chip) {
				region = append(region, chip)
			}
		}
	}
	a.shuffle(meshes[a.pick(2):])
	for _, evicted := range meshes {
		region = slices.DeleteFunc(region, func(chip int) bool { return a.owner[chip] != noMesh })
		a.placeIn(evicted, region, a.tolerant)
	}
}

// placeIn puts a mesh on the best of a few random embeddings in a region, if it finds any.
func (a *annealer) placeIn(mesh int, region []int, tolerant bool) {
	shape := a.Meshes[mesh]
	if a.reseating && len(shape.Seated) > 0 && a.pick(8) > 0 {
		a.placeAs(mesh, shape.seat(), region, false)
	}
	if !a.has(mesh) {
		a.placeAs(mesh, shape, region, tolerant)
	}
}

func (a *annealer) placeAs(mesh int, shape *Shape, region []int, tolerant bool) {
	p, e := a.patternOf(shape), a.embedder
	var best embedding
	var bestEnergy cost
	bestTie, seen := 0, 0
	visit := func(image []int) bool {
		a.spend(6 * p.pairs)
		found := embedding{image, a.priceOf(p.Shape, image)}
		a.put(mesh, found)
		energy, tie := a.energy(), a.freeLinks(mesh)
		if a.reseating {
			energy += offEnergy * cost(a.ranksOff(a.Meshes[mesh], image))
		}
		a.lift(mesh)
		seen++
		if best.image == nil || energy < bestEnergy || energy == bestEnergy && tie < bestTie {
			best, bestEnergy, bestTie = embedding{append(best.image[:0], image...), found.cost}, energy, tie
		}
		return true
	}
	floors := e.floors(p.Demand)
	for i, floor := range floors {
		lowest := i+1 == len(floors) || !tolerant && floors[i+1] < p.Need
		if !lowest && a.pick(4) == 0 {
			continue
		}
		starts := e.open(p, region, floor, false)
		e.noisy = true
		a.shuffle(starts)
		perStart := 1000*int64(p.size()) + 2000
		for deadline := a.after(alternatives * perStart); len(starts) > 0 && seen < alternatives && !a.past(deadline); starts = starts[1:] {
			e.from(starts[0], a.after(perStart), visit)
		}
		if best.image != nil || lowest {
			break
		}
	}
	if best.image == nil && tolerant {
		best = e.improveAt(p, region, floors[len(floors)-1], best, 8000*int64(p.size()))
	}
	if best.image != nil {
		a.put(mesh, best)
	}
}
