package search

import "slices"

// What holds a chip, besides a logical chip.
const (
	free    = -1
	outside = -2 // of the region
)

// tally sums up a partial embedding.
type tally struct {
	penalty       cost // of the short pairs so far
	pairDeficit   int  // pairs of placed chips for which no free neighbour is left
	deficient     int  // free chips that can no longer serve any logical chip in full
	degreeDeficit int  // the neighbours that they lack
}

type rankState struct {
	host, placed    int
	barred          uint64 // groups that some placed chip is not in
	halves, seconds int    // placed chips that lack their mates, and the second chips among those
}

type layoutState struct{ covered, broken int }

func (e *embedder) rankSize() int { return e.size() / e.Ranks }

// penaltyOf returns how much worse than the floor a pair is.
func (e *embedder) penaltyOf(have int) cost { return e.price(min(have, e.floor)) - e.price(e.floor) }

// bound returns the least penalty of any completion.
func (e *embedder) bound() cost {
	unplacedEnds := max(0, e.deficient-e.slack)
	if e.slack == 0 {
		unplacedEnds = e.degreeDeficit
	}
	return e.penalty + e.unit*cost(max(e.pairDeficit, (e.pairDeficit+unplacedEnds+1)/2))
}

// admits checks the hard constraints: host ranks, their seats, and pins.
func (e *embedder) admits(x, chip int) bool {
	if rank := e.ranks[e.Rank[x]]; rank.placed > 0 && rank.host != e.Host[chip] || rank.placed == 0 && e.room[e.Host[chip]] < e.rankSize() {
		return false
	}
	if !e.allows(x, e.Kind[chip]) {
		return false
	}
	if (e.Groups != nil || e.WholeCards) && !e.seats(x, chip) {
		return false
	}
	for i, state := range e.layouts {
		if change := e.layoutChange(i, x, chip); state.covered+change.covered > 0 && state.broken+change.broken > 0 {
			return false
		}
	}
	return true
}

// seats reports whether the rank of x could still end within a group and on whole cards.
func (e *embedder) seats(x, chip int) bool {
	e.spend(3)
	rank := e.rankWith(x, chip)
	left := e.rankSize() - rank.placed
	return ^rank.barred != 0 && rank.seconds <= left && rank.halves <= left+e.rankSize()%2
}

// rankWith returns the state of the rank of x, were x on a chip.
func (e *embedder) rankWith(x, chip int) rankState {
	rank := e.ranks[e.Rank[x]]
	rank.host = e.Host[chip]
	rank.placed++
	if e.Groups != nil {
		rank.barred |= ^e.Groups[e.Kind[chip]]
	}
	if e.WholeCards && e.Cards[chip].Mate != chip {
		half, change := chip, +1
		if mate := e.Cards[chip].Mate; e.holder[mate] >= 0 && e.Rank[e.holder[mate]] == e.Rank[x] {
			half, change = mate, -1
		}
		rank.halves += change
		if e.Cards[half].Second {
			rank.seconds += change
		}
	}
	return rank
}

func (e *embedder) layoutChange(i, x, chip int) (change layoutState) {
	e.spend(2)
	layout, kind := &e.Layouts[i], e.Kind[chip]
	if layout.Listed[kind] {
		change.covered = 1
	} else if _, named := slices.BinarySearch(layout.Chips, x); named && !layout.Allowed[kind] {
		change.broken = 1
	}
	return change
}

func (e *embedder) layoutBinds() bool {
	return len(e.layouts) == 0 || slices.ContainsFunc(e.layouts, func(l layoutState) bool { return l.covered > 0 })
}

// account adds (+1) a chip to the counts of ranks and layouts, or removes (-1) the latest.
func (e *embedder) account(x, chip, sign int) {
	rank := &e.ranks[e.Rank[x]]
	if rank.placed == 0 || rank.placed+sign == 0 {
		e.room[e.Host[chip]] -= sign * e.rankSize()
	}
	if sign > 0 {
		e.rankBefore[x], *rank = *rank, e.rankWith(x, chip)
	} else {
		*rank = e.rankBefore[x]
	}
	for i := range e.layouts {
		change := e.layoutChange(i, x, chip)
		e.layouts[i].covered += sign * change.covered
		e.layouts[i].broken += sign * change.broken
	}
}

// put places the k-th logical chip, whose pairs with earlier ones have the given penalty.
func (e *embedder) put(k, chip int, penalty cost) {
	x := e.order[k]
	e.spend(12 + 4*len(e.usable[chip]))
	e.account(x, chip, +1)
	e.penalty += penalty
	if lack := e.minDegree - e.reach[chip]; lack > 0 {
		e.deficient--
		e.degreeDeficit -= lack
	}
	e.holder[chip], e.image[x] = x, chip
	for _, next := range e.usable[chip] {
		e.freeDegree[next]--
		if y := e.holder[next]; y >= 0 && e.unplaced[y] > e.freeDegree[next] {
			e.pairDeficit++
		}
	}
	for _, y := range e.back[k] {
		if e.unplaced[y] > e.freeDegree[e.image[y]] {
			e.pairDeficit--
		}
		e.unplaced[y]--
		if e.unplaced[y] == 0 {
			e.seal(e.image[y])
		}
	}
	e.unplaced[x] = len(e.Neighbours[x]) - len(e.back[k])
	e.pairDeficit += max(0, e.unplaced[x]-e.freeDegree[chip])
	if e.unplaced[x] == 0 {
		e.seal(chip)
	}
}

// seal takes a placed chip that needs no more neighbours out of their reach.
func (e *embedder) seal(chip int) {
	for _, next := range e.usable[chip] {
		e.reach[next]--
		if e.holder[next] == free && e.reach[next] < e.minDegree {
			e.degreeDeficit++
			if e.reach[next] == e.minDegree-1 {
				e.deficient++
			}
		}
	}
}

func (e *embedder) unseal(chip int) {
	for _, next := range e.usable[chip] {
		e.reach[next]++
	}
}

// lift undoes put, given the tally from before it.
func (e *embedder) lift(k int, before tally) {
	x := e.order[k]
	chip := e.image[x]
	if e.unplaced[x] == 0 {
		e.unseal(chip)
	}
	for _, y := range e.back[k] {
		e.unplaced[y]++
		if e.unplaced[y] == 1 {
			e.unseal(e.image[y])
		}
	}
	for _, next := range e.usable[chip] {
		e.freeDegree[next]++
	}
	e.holder[chip] = free
	e.account(x, chip, -1)
	e.tally = before
}
