package search

import (
	"math/bits"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// outlook bounds what the rest of a chain or ring must cost. At each level of the atlas the open
// candidates fall into pieces, and a path needs a thin edge to get from one piece to the next, or out
// of a dead end. Hosts that are not used yet count as one piece for each island, which can only flatter.
type outlook struct {
	// Of the meshes that are left.
	chipsLeft            int
	base                 cost           // what they cost in any case
	thinPrice            [][]cost       // by level, and by the number of thin edges: what that adds
	leastWant, leastNeed int            // of their connections
	wanted               *bitset.BitSet // the candidates of their classes
	meshChips            int            // of the largest mesh

	cheapest []cost           // by class
	ofClass  []*bitset.BitSet // the candidates, by class

	// Scratch, for one path.
	toLast, toFirst []int // links, by candidate
	degree          []int
	inner, unseen   *bitset.BitSet
	seenAtoms       marks
	pieces          []piece // first one for each island
	queue, members  []int
}

// piece is open candidates that hang together at one level.
type piece struct {
	inner, outer int // chips on hosts that are used, and on others
	lack         int // over its inner chips: the neighbours, of two, that their best candidate lacks
	ends         int // a set of atLast and atFirst: the ends of the path that it touches
}

const (
	atLast = 1 << iota
	atFirst
)

func (b *beam) prepareOutlook() {
	n := len(b.spots)
	b.outlook = outlook{
		thinPrice: make([][]cost, len(b.levels)), toLast: make([]int, n), toFirst: make([]int, n), degree: make([]int, n),
		wanted: bitset.New(uint(n)), inner: bitset.New(uint(n)), unseen: bitset.New(uint(n)), seenAtoms: newMarks(len(b.atoms)),
	}
	for _, class := range b.classes {
		cheapest := unacceptable
		for _, id := range class.candidates {
			cheapest = min(cheapest, b.candidates[id].cost)
		}
		members := bitset.New(uint(n))
		setAll(members, class.candidates)
		b.ofClass = append(b.ofClass, members)
		b.cheapest, b.meshChips = append(b.cheapest, cheapest), max(b.meshChips, class.pattern.size())
	}
}

// lookFrom prepares for paths of so many meshes. Thin edges are taken to fall on the connections that want the least.
func (b *beam) lookFrom(placed int) {
	b.chipsLeft, b.base = 0, 0
	b.wanted.ClearAll()
	var wants, needs []int
	for i, joint := range b.joints {
		if i >= placed {
			b.chipsLeft += b.Meshes[b.order[i]].size()
			b.wanted.InPlaceUnion(b.ofClass[b.classOf[b.order[i]]])
			b.base += b.cheapest[b.classOf[b.order[i]]]
		}
		if len(joint) > 0 && (i >= placed || i == 0) {
			var d Demand
			for _, side := range joint {
				c := &b.Connections[side.connection]
				d = Demand{max(d.Want, min(c.Want, maxMissing)), max(d.Need, c.Need)}
			}
			wants, needs = append(wants, d.Want), append(needs, d.Need)
		}
	}
	b.spend(len(b.joints) * (10 + 2*len(b.levels) + len(b.wanted.Words())))
	slices.Sort(wants)
	slices.Sort(needs)
	if len(wants) > 0 {
		b.leastWant, b.leastNeed = wants[0], needs[0]
	}
	thickest := 0
	for l, level := range b.levels {
		price := append(b.thinPrice[l][:0], 0)
		for k := 0; k < len(wants) && needs[k] <= level.thin; k++ {
			price = append(price, price[k]+cost(max(0, min(wants[k], level.links)-level.thin)))
		}
		b.thinPrice[l], thickest = price, level.links
	}
	for _, want := range wants {
		b.base += cost(max(0, want-thickest))
	}
}

// leastToEnd returns a cost that no completion of a path stays under.
func (b *beam) leastToEnd(p *path) cost {
	b.markEnds(p, 1)
	defer b.markEnds(p, 0)
	if b.chipsLeft == 0 {
		return b.jointPrice(0, p.last, p.first, b.toLast[p.first])
	}
	p.open.Copy(b.inner)
	b.inner.InPlaceIntersection(p.near)
	least := b.base
	for l := range b.levels {
		if p.cost+least > b.ceiling {
			break
		}
		b.findPieces(p, &b.levels[l])
		thin, possible := b.thinEdges(p)
		if !possible || thin >= len(b.thinPrice[l]) {
			return unacceptable
		}
		least += b.thinPrice[l][thin]
	}
	return least
}

// markEnds sets toLast and toFirst, or clears them if the factor is 0.
func (b *beam) markEnds(p *path, factor int) {
	b.spend(len(b.spots[p.last].neighbours))
	for _, edge := range b.spots[p.last].neighbours {
		b.toLast[edge.To] = factor * edge.Links
	}
	if b.closed {
		for _, edge := range b.spots[p.first].neighbours {
			b.toFirst[edge.To] = factor * edge.Links
		}
	}
}

func (b *beam) findPieces(p *path, l *level) {
	b.pieces = append(b.pieces[:0], make([]piece, l.islands)...)
	b.spend(20 + 3*l.islands + 2*len(b.room))
	if p.hosts < b.maxHosts {
		for host, shares := range l.shares {
			if !p.used.Test(uint(host)) {
				for _, sh := range shares {
					b.pieces[sh.island].outer += sh.chips
				}
			}
		}
		for _, end := range [2]int{p.last, p.first} {
			for _, edge := range b.spots[end].neighbours {
				if p.open.Test(uint(edge.To)) && !p.near.Test(uint(edge.To)) {
					b.pieces[l.island[edge.To]].ends |= b.endsAt(edge.To, l)
				}
			}
		}
	}
	b.inner.Copy(b.unseen)
	b.seenAtoms.reset()
	for seed := range b.inner.EachSet() {
		if !b.unseen.Test(seed) {
			continue
		}
		if found, outward := b.flood(p, l, int(seed)); outward {
			whole := &b.pieces[l.island[seed]]
			*whole = piece{whole.inner + found.inner, whole.outer, whole.lack + found.lack, whole.ends | found.ends}
		} else {
			b.pieces = append(b.pieces, found)
		}
	}
}

func (b *beam) endsAt(id int, l *level) (ends int) {
	if b.toLast[id] >= l.links {
		ends |= atLast
	}
	if b.toFirst[id] >= l.links {
		ends |= atFirst
	}
	return ends
}

// flood returns the piece of the used hosts that holds a seed, and whether it leads on to other hosts.
func (b *beam) flood(p *path, l *level, seed int) (found piece, outward bool) {
	queue, atoms, steps := b.queue[:0], b.members[:0], 0
	reach := func(id int) {
		if b.unseen.Test(uint(id)) {
			b.unseen.Clear(uint(id))
			queue = append(queue, id)
		}
	}
	reach(seed)
	for i := 0; i < len(queue); i++ {
		id := queue[i]
		ends := b.endsAt(id, l)
		found.ends |= ends
		degree := bits.OnesCount(uint(ends))
		for _, edge := range b.spots[id].neighbours {
			if edge.Links < l.links {
				break
			}
			steps++
			if p.open.Test(uint(edge.To)) {
				degree++
				outward = outward || !p.near.Test(uint(edge.To))
				reach(edge.To)
			}
		}
		b.degree[id] = degree
		steps += 6 + len(b.spots[id].atoms)
		for _, at := range b.spots[id].atoms {
			if !p.used.Test(uint(b.atoms[at].host)) {
				outward = true
			} else if b.seenAtoms.add(at) {
				atoms = append(atoms, at)
				for _, other := range b.atoms[at].candidates {
					reach(other)
				}
			}
		}
	}
	for _, at := range atoms {
		lack := 2
		for _, id := range b.atoms[at].candidates {
			if p.open.Test(uint(id)) {
				lack = max(0, min(lack, 2-b.degree[id]))
			}
		}
		steps += 3 + 2*len(b.atoms[at].candidates)
		found.inner += b.atoms[at].chips
		found.lack += lack * b.atoms[at].chips
	}
	b.queue, b.members = queue, atoms
	b.spend(steps)
	return found, outward
}

// thinEdges returns how many edges the rest of a path needs beyond those within the pieces.
func (b *beam) thinEdges(p *path) (thin int, possible bool) {
	inner, outer, reach := 0, 0, (b.maxHosts-p.hosts)*b.largest
	for _, piece := range b.pieces {
		inner, outer = inner+piece.inner, outer+piece.outer
	}
	slack := inner + min(outer, reach) - b.chipsLeft // inner chips that may stay free
	if slack < 0 {
		return 0, false
	}
	// Count the pieces that the path must enter, and the ends of thin edges that those need.
	entered, stubs, lacking, largest := 0, 0, b.chipsLeft, 0
	touched, touching, touchedBySpare := 0, 0, 0
	for _, piece := range b.pieces {
		chips := piece.inner + min(piece.outer, reach)
		touched |= piece.ends
		touching += min(piece.ends, 1)
		if piece.inner > slack {
			entered, lacking = entered+1, lacking-chips
			stubs += max(2-bits.OnesCount(uint(piece.ends)), ceilDiv(piece.lack-2*slack, b.meshChips))
		} else {
			largest, touchedBySpare = max(largest, chips), touchedBySpare|piece.ends
		}
	}
	if lacking > 0 {
		more := ceilDiv(lacking, largest)
		entered, stubs = entered+more, stubs+2*more-bits.OnesCount(uint(touchedBySpare))
	}
	loose := 2 - bits.OnesCount(uint(touched)) // ends of the path that must go on by a thin edge
	if !b.closed {
		return max(entered+loose-2, ceilDiv(stubs+loose-2, 2)), true
	}
	thin = entered - 1 + loose
	if entered > 1 && loose == 0 && touching == 1 { // the path must come back to that piece
		thin++
	}
	return max(thin, ceilDiv(stubs+loose, 2)), true
}

func ceilDiv(n, d int) int { return (max(n, 0) + d - 1) / d }
