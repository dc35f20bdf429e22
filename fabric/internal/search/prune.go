package search

import "slices"

// pruner closes the candidates that no completion of a path can take, as a solver for Hamiltonian cycles would.
// Unlike the outlook it looks into hosts that are not used yet, so a path that has spoilt a distant pod
// ends at once. Otherwise such paths, which are often the cheapest, crowd all others out of the beam.
type pruner struct {
	pruning bool
	loose   int // a vertex beside every candidate, which closes a chain to a ring

	// The graph of one path: its two ends and its open candidates.
	ends     [2]int
	live     []int   // the candidates; some may have been closed since
	adjacent [][]int // by vertex
	forced   [][]int // by vertex: the neighbours that have no way but through it
	changed  bool

	// Scratch.
	rateOf        []int // by atom: the least of its open candidates
	chipsAt       []int // by rate
	number, block []int
}

func (b *beam) preparePruner() {
	n, chips := len(b.spots)+1, 0
	for _, at := range b.atoms {
		chips += at.chips
	}
	b.pruner = pruner{
		loose: n - 1, adjacent: make([][]int, n), forced: make([][]int, n),
		rateOf: make([]int, len(b.atoms)), chipsAt: make([]int, len(b.rates)), number: make([]int, n),
	}
	// Where a fifth of the chips may stay free, little is forced, and the steps are better spent on a wider beam.
	b.pruning = len(b.rates) > 1 || 5*(len(b.Host)-b.spareChips()) > 4*chips
}

// fewestOff returns a number of ranks off their seats that no placement stays under.
func (b *beam) fewestOff() int {
	b.live = b.live[:0]
	for id := range b.spots {
		b.live = append(b.live, id)
	}
	b.lookFrom(0)
	least, _, _ := b.priceAtoms()
	return ceilDiv(least, offScale)
}

// prune narrows the open candidates of a path, sets its leastOff, and reports whether it can still be completed.
func (b *beam) prune(p *path) bool {
	b.connect(p)
	for b.changed = true; b.changed; {
		b.changed = false
		b.keepBlock(p)
		if !b.cover(p) {
			return false
		}
	}
	return true
}

// slots returns how many more neighbours a vertex needs.
func (b *beam) slots(v int) int {
	if (v == b.ends[0]) != (v == b.ends[1]) {
		return 1
	}
	return 2
}

func (b *beam) isEnd(v int) bool { return v == b.ends[0] || v == b.ends[1] }

// connect builds the graph of the open candidates and the two ends.
func (b *beam) connect(p *path) {
	b.ends = [2]int{p.first, p.last}
	if !b.closed {
		b.ends[0] = b.loose
	}
	minLinks := max(b.leastNeed, b.leastWant-int(min(b.ceiling-p.cost, maxMissing)))
	p.open.InPlaceIntersection(b.wanted)
	b.live = b.live[:0]
	for v := range p.open.EachSet() {
		b.live = append(b.live, int(v))
	}
	for _, v := range b.ends {
		b.adjacent[v], b.forced[v] = b.adjacent[v][:0], b.forced[v][:0]
	}
	for _, v := range b.live {
		adjacent := b.adjacent[v][:0]
		b.spend(4 + len(b.spots[v].neighbours))
		for _, edge := range b.spots[v].neighbours {
			if edge.Links < minLinks {
				break
			}
			if p.open.Test(uint(edge.To)) {
				adjacent = append(adjacent, edge.To)
			} else if b.isEnd(edge.To) {
				adjacent, b.adjacent[edge.To] = append(adjacent, edge.To), append(b.adjacent[edge.To], v)
			}
		}
		if !b.closed {
			adjacent, b.adjacent[b.loose] = append(adjacent, b.loose), append(b.adjacent[b.loose], v)
		}
		b.adjacent[v], b.forced[v] = adjacent, b.forced[v][:0]
	}
}

func (b *beam) unlink(v, from int) {
	list := b.adjacent[from]
	at := slices.Index(list, v)
	b.spend(3 + at/2)
	list[at] = list[len(list)-1]
	b.adjacent[from], b.changed = list[:len(list)-1], true
}

// shut closes a candidate.
func (b *beam) shut(p *path, v int) {
	p.open.Clear(uint(v))
	for _, next := range b.adjacent[v] {
		b.unlink(v, next)
	}
	b.adjacent[v], b.changed = b.adjacent[v][:0], true
}

// keepBlock closes all candidates outside the biconnected component that holds both ends:
// the path could not both reach and leave them.
func (b *beam) keepBlock(p *path) {
	clear(b.number)
	b.spend(len(b.number) / 8)
	b.block = b.block[:0]
	count := 1
	var visit func(v int) (low int)
	visit = func(v int) (low int) {
		count++
		b.number[v], low = count, count
		b.spend(6 + len(b.adjacent[v]))
		for _, next := range b.adjacent[v] {
			if b.number[next] != 0 {
				low = min(low, b.number[next])
				continue
			}
			size := len(b.block)
			b.block = append(b.block, next)
			below := visit(next)
			if low = min(low, below); below >= b.number[v] && v != b.ends[0] {
				b.block = b.block[:size]
			}
		}
		return low
	}
	b.number[b.ends[0]] = 1
	visit(b.ends[1])
	const inBlock = -1
	for _, v := range b.block {
		b.number[v] = inBlock
	}
	for _, v := range b.live {
		if p.open.Test(uint(v)) && (b.number[v] != inBlock || len(b.adjacent[v]) < 2) {
			b.shut(p, v)
		}
	}
}

// offScale is one rank that is off its seat, in the units in which it is shared among a candidate's chips.
const offScale = 1 << 12

// priceAtoms gives each atom the least rate of its live candidates. It returns the price of the cheapest chips
// that hold the meshes that are left, the dearest rate among them, and the number of other chips.
func (b *beam) priceAtoms() (least, dearest, slack int) {
	none := len(b.rates)
	b.spend(3 * len(b.atoms))
	for at := range b.rateOf {
		b.rateOf[at] = none
	}
	for _, v := range b.live {
		b.spend(2 + len(b.spots[v].atoms))
		for _, at := range b.spots[v].atoms {
			b.rateOf[at] = min(b.rateOf[at], b.spots[v].rate)
		}
	}
	clear(b.chipsAt)
	for at, rate := range b.rateOf {
		if rate != none {
			b.chipsAt[rate] += b.atoms[at].chips
		}
	}
	slack = -b.chipsLeft
	for rate, chips := range b.chipsAt {
		if slack < 0 {
			dearest = b.rates[rate]
			least += min(-slack, chips) * dearest
		}
		slack += chips
	}
	return least, dearest, slack
}

// cover checks that the open candidates hold the meshes that are left, within the ranks that may be off.
// It closes those that would put too many off, and follows up those that the path cannot do without.
func (b *beam) cover(p *path) bool {
	b.live = slices.DeleteFunc(b.live, func(v int) bool { return !p.open.Test(uint(v)) })
	least, dearest, slack := b.priceAtoms()
	p.leastOff = p.off + ceilDiv(least, offScale)
	spare := (b.maxOff-p.off)*offScale - least
	if slack < 0 || spare < 0 {
		return false
	}
	for _, v := range b.live {
		if extra := b.spots[v].off * offScale; extra > spare {
			b.spend(2 * len(b.spots[v].atoms))
			for _, at := range b.spots[v].atoms {
				extra -= b.atoms[at].chips * min(b.rates[b.rateOf[at]], dearest)
			}
			if extra > spare {
				b.shut(p, v)
			}
		}
	}
	for at, rate := range b.rateOf {
		if chips := b.atoms[at].chips; rate < len(b.rates) && (chips > slack || chips*(dearest-b.rates[rate]) > spare) {
			if v := b.onlyCandidate(p, at); v >= 0 && !b.require(p, v) {
				return false
			}
		}
	}
	return b.follow(p, b.ends[0]) && b.follow(p, b.ends[1])
}

// onlyCandidate returns the open candidate on an atom, or -1 if there is not just one.
func (b *beam) onlyCandidate(p *path, at int) int {
	only := -1
	for _, v := range b.atoms[at].candidates {
		b.spend(1)
		if p.open.Test(uint(v)) {
			if only >= 0 {
				return -1
			}
			only = v
		}
	}
	return only
}

// require draws the consequences of a candidate that the path must take.
func (b *beam) require(p *path, v int) bool {
	for _, at := range b.spots[v].atoms {
		b.spend(len(b.atoms[at].candidates))
		for _, other := range b.atoms[at].candidates {
			if other != v && p.open.Test(uint(other)) {
				b.shut(p, other)
			}
		}
	}
	return b.follow(p, v)
}

// follow forces the edges of a vertex of the path that has none to spare. A neighbour that is then full loses its others.
func (b *beam) follow(p *path, v int) bool {
	if spare := len(b.adjacent[v]) - b.slots(v); spare != 0 {
		return spare > 0
	}
	for _, next := range b.adjacent[v] {
		if slices.Contains(b.forced[next], v) {
			continue
		}
		b.spend(10)
		b.forced[next] = append(b.forced[next], v)
		if len(b.forced[next]) == b.slots(next) {
			for _, other := range b.adjacent[next] {
				if !slices.Contains(b.forced[next], other) {
					b.unlink(next, other)
				}
			}
			b.adjacent[next] = append(b.adjacent[next][:0], b.forced[next]...)
		}
	}
	return true
}
