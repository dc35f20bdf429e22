package search

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// maxBeamCandidates bounds the tables that are square in the candidates.
const maxBeamCandidates = 2048

// beam lays a chain or ring of meshes over an atlas, one mesh after another. Of all the paths of one
// length it keeps those that can end the cheapest. A sweep that never had to drop one is exact.
type beam struct {
	*solver
	*atlas
	best   *ranked
	order  []int // of the meshes
	closed bool
	joints [][]side // by place in order: the connections to the mesh before, which for the first is the last
	width  int

	// Of one sweep.
	maxOff   int
	maxHosts int
	ceiling  cost
	salt     uint64

	outlook
	homeward
	pruner
}

// path is a placement of the first meshes.
type path struct {
	first, last int // candidates
	cost        cost
	key         uint64 // of its chips
	hosts       int
	off         int            // ranks that are off their seats
	leastOff    int            // that it can end with
	used        *bitset.BitSet // hosts
	open        *bitset.BitSet // candidates that share no chip with it
	near        *bitset.BitSet // candidates with a chip on a used host
}

// stride extends a path by one candidate.
type stride struct {
	from, to      int32 // an index into the paths before, and a candidate
	off, leastOff int   // as in path, but the second is known only of the path before
	cost          cost
	least         cost // that it can end with
	hosts         int  // how far it is bound to new hosts: on the way home, and by what it owes
	tie           uint64
	turn          int64 // to be kept
}

func (s *solver) newBeam(c *catalog, order []int, closed bool, best *ranked) *beam {
	b := &beam{solver: s, best: best, order: order, closed: closed, maxOff: len(s.Host), joints: make([][]side, len(order))}
	most := 0
	for i, mesh := range order {
		for _, side := range s.sides[mesh] {
			if side.other.Meshes[0] == order[(i+len(order)-1)%len(order)] && (i > 0 || closed) {
				b.joints[i] = append(b.joints[i], side)
				most = max(most, s.Connections[side.connection].Want)
			}
		}
	}
	b.atlas = s.newAtlas(c, most)
	b.prepareOutlook()
	b.prepareHomeward()
	b.preparePruner()
	return b
}

// sweep returns the candidates of the cheapest placement that it finds, and whether it left no path out.
func (b *beam) sweep(hosts int, ceiling cost, deadline int64) (found []int, whole bool) {
	b.maxHosts, b.ceiling, b.salt, whole = hosts, ceiling, b.random.Uint64(), true
	paths := b.newPaths(nil, 1)
	for id := range b.spots {
		paths[0].open.Set(uint(id))
	}
	var history [][]stride
	var spare []path
	for i := range b.order {
		b.lookFrom(i + 1)
		strides := b.rate(paths, b.strides(paths, i), i, deadline)
		b.spend(40 * len(strides))
		slices.SortFunc(strides, func(x, y stride) int {
			return cmp.Or(x.leastOff-y.leastOff, cmp.Compare(x.least, y.least), x.hosts-y.hosts, cmp.Compare(x.tie, y.tie), cmp.Compare(x.from, y.from), cmp.Compare(x.to, y.to))
		})
		if len(strides) > b.width {
			b.share(strides)
		}
		spare = b.newPaths(spare, min(b.width, len(strides)))
		kept, all := b.takeStrides(spare, paths, strides, i, deadline)
		whole = whole && all
		if b.past(deadline) {
			return nil, false
		}
		if len(kept) == 0 {
			return nil, whole
		}
		paths, spare, history = spare[:len(kept)], paths, append(history, kept)
	}
	found = make([]int, len(b.order))
	at := int32(0)
	for i, strides := range slices.Backward(history) {
		found[i], at = int(strides[at].to), strides[at].from
	}
	return found, whole
}

// takeStrides fills next with the first paths that survive pruning. It returns their strides, and whether it left out no other.
func (b *beam) takeStrides(next, paths []path, strides []stride, i int, deadline int64) (kept []stride, all bool) {
	for _, st := range strides {
		if len(kept) == len(next) || b.past(deadline) {
			return kept, false
		}
		p := &next[len(kept)]
		if b.advance(p, &paths[st.from], st, i); b.chipsLeft == 0 || !b.pruning || b.prune(p) {
			kept = append(kept, st)
		}
	}
	return kept, true
}

// share orders sorted strides by their turn to be kept. The n-th cheapest cost gets a share of one in n, since
// the cheapest paths may all be bound for a dead end that is still out of sight.
func (b *beam) share(strides []stride) {
	b.spend(30 * len(strides))
	class, place := 0, 0
	for i := range strides {
		if i == 0 || strides[i].least != strides[i-1].least || strides[i].leastOff != strides[i-1].leastOff {
			class, place = class+1, 0
		}
		place++
		strides[i].turn = int64(class) * int64(place)
	}
	slices.SortStableFunc(strides, func(x, y stride) int { return cmp.Compare(x.turn, y.turn) })
}

// newPaths returns n paths, and uses the memory of old ones.
func (b *beam) newPaths(old []path, n int) []path {
	paths := slices.Grow(old[:cap(old)], max(0, n-cap(old)))[:n]
	for i := range paths {
		if paths[i].open == nil {
			b.spend(60)
			paths[i] = path{used: bitset.New(uint(len(b.room))), open: bitset.New(uint(len(b.spots))), near: bitset.New(uint(len(b.spots)))}
		}
	}
	return paths
}

// strides lists the ways to place the i-th mesh. Of those with one future, it keeps the cheapest.
func (b *beam) strides(paths []path, i int) (strides []stride) {
	class := b.classOf[b.order[i]]
	if i == 0 {
		for _, id := range b.classes[class].candidates {
			strides = append(strides, stride{to: int32(id), off: b.spots[id].off, leastOff: b.spots[id].off, cost: b.candidates[id].cost, tie: b.tieOf(b.spots[id].key, id, id)})
		}
		return strides
	}
	known := make(map[uint64]int, 4*len(paths))
	for k := range paths {
		p := &paths[k]
		b.spend(2 * len(b.spots[p.last].neighbours))
		for _, edge := range b.spots[p.last].neighbours {
			if !p.open.Test(uint(edge.To)) || b.candidates[edge.To].class != class {
				continue
			}
			b.spend(30)
			st := stride{from: int32(k), to: int32(edge.To), off: p.off + b.spots[edge.To].off}
			key := p.key ^ b.spots[edge.To].key
			if b.best.placed != nil { // only then is there a limit on the ranks that are off
				key += uint64(st.off) << 32
			}
			st.leastOff, st.tie = max(st.off, p.leastOff), b.tieOf(key, p.first, edge.To)
			st.cost = p.cost + b.candidates[edge.To].cost + b.jointPrice(i, p.last, edge.To, edge.Links)
			if at, listed := known[st.tie]; listed && cmp.Or(st.off-strides[at].off, cmp.Compare(st.cost, strides[at].cost)) < 0 {
				strides[at] = st
			} else if !listed && st.cost <= b.ceiling {
				known[st.tie], strides = len(strides), append(strides, st)
			}
		}
	}
	return strides
}

// tieOf hashes all that a path's future depends on. It also breaks ties, anew in each sweep.
func (b *beam) tieOf(chips uint64, first, last int) uint64 {
	if !b.closed {
		first = 0
	}
	h := (chips ^ b.salt + uint64(first*maxBeamCandidates+last)) * 0x9e3779b97f4a7c15
	return h ^ h>>32
}

// jointPrice returns the cost of the connections from the i-th mesh, on a candidate, to the mesh before.
func (b *beam) jointPrice(i, before, id, links int) (total cost) {
	for _, side := range b.joints[i] {
		have := 0
		if side.mine.Chip == AnyChip {
			have = b.contacts.mostFor(side.connection, links, b.spots[before].wide.Test(uint(id)))
		} else if links > 0 {
			have = b.contacts.mostOnPair(side.connection, b.candidates[id].image[side.mine.Chip], b.candidates[before].image[side.other.Chip])
		}
		total += b.Connections[side.connection].price(have)
	}
	return total
}

// rate sets the least cost of the strides, and drops those that cannot end within the limits.
func (b *beam) rate(paths []path, strides []stride, i int, deadline int64) []stride {
	kept, p := strides[:0], &b.newPaths(nil, 1)[0]
	for _, st := range strides {
		if b.past(deadline) {
			break
		}
		b.advance(p, &paths[st.from], st, i)
		if b.rateOne(p, &st, len(b.order)-i-1) {
			kept = append(kept, st)
		}
	}
	return kept
}

// rateOne rates the last stride of a path that has so many meshes left.
func (b *beam) rateOne(p *path, st *stride, left int) (possible bool) {
	spareHosts, ring := b.maxHosts-p.hosts, b.closed && left > 0
	if ring {
		st.hosts = b.hostsToHome(p, min(spareHosts, left*b.meshHosts))
	}
	if st.off > b.maxOff || spareHosts < 0 || st.hosts == noWay {
		return false
	}
	st.least = st.cost + b.leastToEnd(p)
	if st.least > b.ceiling {
		return false
	}
	owed := 0
	if ring && spareHosts > 0 && b.maxHosts < len(b.room) {
		owed = b.hostsOwed(p)
	}
	st.hosts += owed
	return owed <= spareHosts
}

// advance sets p to a path with one more stride, which places the i-th mesh.
func (b *beam) advance(p, from *path, st stride, i int) {
	spot := &b.spots[st.to]
	b.spend(15 + 2*len(p.open.Words()))
	p.first, p.last, p.cost, p.key, p.hosts = from.first, int(st.to), st.cost, from.key^spot.key, from.hosts
	p.off, p.leastOff = st.off, st.leastOff
	if i == 0 {
		p.first = p.last
	}
	from.used.Copy(p.used)
	from.near.Copy(p.near)
	for _, host := range spot.hosts {
		if !p.used.Test(uint(host)) {
			p.used.Set(uint(host))
			p.hosts++
			p.near.InPlaceUnion(b.onHost[host])
		}
	}
	from.open.Copy(p.open)
	p.open.InPlaceDifference(spot.overlaps)
	if p.hosts == b.maxHosts {
		p.open.InPlaceIntersection(p.near)
	}
}
