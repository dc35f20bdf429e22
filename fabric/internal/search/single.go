package search

import "slices"

// anyNumber is more pairs than a mesh has.
const anyNumber = 1 << 21

// embedding is one placed mesh. The zero value is none.
type embedding struct {
	image []int
	cost  cost
}

// floors returns, descending, the least links per pair that are worth trying for a demand.
// Each admits more edges than the one before, and the last admits all.
func (e *embedder) floors(d Demand) []int {
	floors := []int{d.Want, d.Need, 1}
	for _, level := range e.levels[1:] {
		if level < d.Want {
			floors = append(floors, level)
		}
	}
	slices.Sort(floors)
	// Of floors that admit the same edges, keep the highest.
	var distinct []int
	for _, floor := range slices.Backward(floors) {
		below, _ := slices.BinarySearch(e.levels, floor)
		if last := len(distinct) - 1; last < 0 || below < len(e.levels) && e.levels[below] < distinct[last] {
			distinct = append(distinct, floor)
		}
	}
	return distinct
}

// exact looks for an embedding in which every pair has floor links.
func (e *embedder) exact(p *pattern, region []int, floor int, steps int64) (found embedding, result outcome) {
	result = e.restarting(e.open(p, region, floor, false), e.after(steps), func(image []int) bool {
		found = embedding{slices.Clone(image), e.priceOf(p.Shape, image)}
		return true
	})
	return found, result
}

// widest returns an embedding whose thinnest pair has as many links as it can find, and at least least.
func (e *embedder) widest(p *pattern, region []int, least int, steps int64) embedding {
	for _, floor := range e.floors(p.Demand) {
		if floor < least {
			break
		}
		if found, result := e.exact(p, region, floor, steps); result == satisfied {
			return found
		}
	}
	return embedding{}
}

// improve looks for a cheaper embedding than best, which may be none. It may miss the cheapest.
func (e *embedder) improve(p *pattern, region []int, best embedding, steps int64) embedding {
	for _, floor := range slices.Backward(e.floors(p.Demand)) {
		best = e.improveAt(p, region, floor, best, steps)
	}
	return best
}

func (e *embedder) improveAt(p *pattern, region []int, floor int, best embedding, steps int64) embedding {
	base := cost(p.pairs) * p.price(floor)
	if best.image != nil && best.cost <= base || floor > e.levels[len(e.levels)-1] && floor > 1 {
		return best
	}
	starts := e.open(p, region, floor, true)
	if len(starts) == 0 {
		return best
	}
	least := e.zoneBound(starts[0])
	ceiling := unlimited
	if best.image != nil {
		ceiling = best.cost - base - 1
	}
	visit := func(image []int) bool {
		if price := e.priceOf(p.Shape, image); best.image == nil || price < best.cost {
			best = embedding{slices.Clone(image), price}
		}
		e.spend(10 * p.pairs)
		ceiling = e.penalty - 1
		e.maxPenalty = ceiling
		return ceiling < least
	}
	if best.image == nil { // any answer at all, however poor
		e.maxPenalty = unlimited
		e.restarting(starts, e.after(steps/2), func(image []int) bool { visit(image); return true })
	}
	// The first passes allow few short pairs, since few missing cables are the common case, and none among
	// the first chips, since part of the hardware is usually whole and a wrong start fails there quickly.
	passes := []struct {
		extra       cost // short pairs beyond the least possible
		exactPrefix int
		greedy      bool
	}{
		{0, 0, false}, {2, p.size() / 2, true}, {3, p.size() / 4, true}, {3, p.size() / 8, true},
		{anyNumber, p.size() / 4, true}, {anyNumber, p.size() / 8, true}, {anyNumber, 0, true}, {anyNumber, 0, false},
	}
	e.depth = lookAheadDepth
	first, deadline := least, e.after(steps)
	for i, pass := range passes {
		if ceiling < least {
			break
		}
		e.maxPenalty, e.exactPrefix, e.greedy = min(first+pass.extra*e.unit, ceiling), pass.exactPrefix, pass.greedy
		if e.restarting(starts, e.after((deadline-e.steps)/int64(min(len(passes)-i, 4))), visit) == exhausted && !pass.greedy {
			least = max(least, e.maxPenalty+1)
		}
	}
	return best
}
