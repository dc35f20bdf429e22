package search

import (
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// splicer improves a chain or ring by large-neighbourhood search. It lifts a few meshes that lie near each other,
// and backtracks over the ways to join the segments that are left, in any order and direction, through new candidates.
type splicer struct {
	*beam
	tour      []int  // candidates, by place in order
	usable    []bool // by host
	linkPrice cost   // 1 if missing links count beside the ranks that are off, and else 0

	// Of one splice.
	holder   []int          // by atom: the place in the tour that covers it, or noMesh
	lifted   marks          // places
	kept     [][2]int       // by candidate of a segment: its neighbours there, or noMesh
	entries  *bitset.BitSet // the ends of the segments that are still to be joined
	taken    []bool         // by atom
	start    int            // the place from which trial is filled
	trial    []int
	found    []int
	most     cost // that a trial may cost
	deadline int64
}

// offPrice is what a rank that is off its seat costs a splicer: more than all the links that a valid placement may lack.
const offPrice = unacceptable

// splice improves the best placement until it has gained nothing for a while. With a linkPrice
// it keeps to the hosts that are used; without, it stops when no more than least ranks are off.
func (b *beam) splice(least int, linkPrice cost) {
	s := &splicer{
		beam: b, linkPrice: linkPrice, holder: make([]int, len(b.atoms)), lifted: newMarks(len(b.order)), kept: make([][2]int, len(b.spots)),
		entries: bitset.New(uint(len(b.spots))), taken: make([]bool, len(b.atoms)), trial: make([]int, len(b.order)),
		usable: slices.Repeat([]bool{linkPrice == 0}, len(b.room)),
	}
	for _, mesh := range b.order {
		id := b.candidateOf(mesh, b.best.placed[mesh])
		s.tour = append(s.tour, id)
		for _, host := range b.spots[id].hosts {
			s.usable[host] = true
		}
	}
	b.offer(s.tour)
	size, price := 4, s.priceOfTour()
	patience := min(b.shortBudget, 20*int64(len(b.spots))*int64(len(s.tour)*len(s.tour))) // a short tour has few splices
	for end, deadline := b.after(4*patience), b.after(patience); price > cost(least)*offPrice && !b.past(min(end, deadline)); {
		s.liftNear(size)
		s.most, s.found, s.deadline = price, nil, b.after(500*int64(len(s.tour)+50))
		s.rejoin()
		// Lift as many meshes as can just be searched through.
		if b.past(s.deadline) {
			size = max(size-1, 2)
		} else {
			size = min(size+1, len(s.tour))
		}
		if s.found == nil {
			continue
		}
		if s.tour = s.found; s.most+1 < price {
			price, deadline = s.most+1, b.after(patience)
			b.offer(s.tour)
		}
	}
}

// candidateOf returns a candidate that stands for a mesh's embedding.
func (b *beam) candidateOf(mesh int, e embedding) int {
	class, image := b.classOf[mesh], e.image
	chips := b.outline(nil, &b.classes[class], image)
	off, ids := b.ranksOff(b.Meshes[mesh], image), b.onChip[image[0]]
	return ids[slices.IndexFunc(ids, func(id int) bool {
		c := b.candidates[id]
		return c.class == class && c.off <= off && c.cost <= e.cost && slices.Equal(b.outline(nil, &b.classes[class], c.image), chips)
	})]
}

func (s *splicer) priceOfTour() (total cost) {
	for i, id := range s.tour {
		before := s.tour[(i+len(s.tour)-1)%len(s.tour)]
		total += s.priceOfSpot(id) + s.linkPrice*s.jointPrice(i, before, id, s.linksBetween(before, id))
	}
	return total
}

func (s *splicer) priceOfSpot(id int) cost {
	return cost(s.spots[id].off)*offPrice + s.linkPrice*s.candidates[id].cost
}

func (b *beam) linksBetween(from, to int) int {
	for i, edge := range b.spots[from].neighbours {
		if edge.To == to {
			b.spend(6 + i/2)
			return edge.Links
		}
	}
	return 0
}

// liftNear lifts about so many meshes, on random walks through the atlas, and notes the segments that are left.
func (s *splicer) liftNear(size int) {
	n := len(s.tour)
	s.spend(20*n + len(s.atoms))
	for at := range s.holder {
		s.holder[at], s.taken[at] = noMesh, !s.usable[s.atoms[at].host]
	}
	for i, id := range s.tour {
		for _, at := range s.spots[id].atoms {
			s.holder[at] = i
		}
	}
	s.lifted.reset()
	var reached []int
	count := 0
	reach := func(id int) {
		s.spend(20)
		reached = append(reached, id)
		for _, at := range s.spots[id].atoms {
			if i := s.holder[at]; i != noMesh && s.lifted.add(i) {
				count, reached = count+1, append(reached, s.tour[i])
			}
		}
	}
	// Two starts let a mesh move from one place to another. Each favours meshes that are off their seats.
	for range 1 + s.pick(2) {
		seed := s.tour[s.pick(n)]
		for range s.pick(8) {
			if other := s.tour[s.pick(n)]; s.spots[other].off > s.spots[seed].off {
				seed = other
			}
		}
		reach(seed)
	}
	for tries := 8 * size; count < size && tries > 0; tries-- {
		if edges := s.spots[reached[s.pick(len(reached))]].neighbours; len(edges) > 0 {
			reach(edges[s.pick(len(edges))].To)
		}
	}
}

// rejoin looks for another tour through the segments that costs no more than most.
func (s *splicer) rejoin() {
	n, fixed, lifted := len(s.tour), cost(0), 0
	s.entries.ClearAll()
	keptAt := func(i int) int {
		if (s.closed || i >= 0 && i < n) && !s.lifted.has((i+n)%n) {
			return s.tour[(i+n)%n]
		}
		return noMesh
	}
	s.start = 0
	for i, id := range s.tour {
		if s.lifted.has(i) {
			lifted++
			continue
		}
		fixed += s.priceOfSpot(id)
		s.occupy(id, true)
		s.kept[id] = [2]int{keptAt(i - 1), keptAt(i + 1)}
		if s.kept[id][0] == noMesh || s.kept[id][1] == noMesh {
			s.entries.Set(uint(id))
		}
		if s.closed && s.kept[id][0] == noMesh {
			s.start = i
		}
	}
	if !s.lifted.has(s.start) {
		s.enter(0, s.tour[s.start], fixed, lifted)
		return
	}
	offset := s.pick(len(s.spots))
	for id := range s.spots {
		s.enter(0, (id+offset)%len(s.spots), fixed, lifted)
	}
}

func (s *splicer) occupy(id int, taken bool) {
	for _, at := range s.spots[id].atoms {
		s.taken[at] = taken
	}
}

// enter tries a segment or a new candidate as the k-th of the trial, with so many new ones left.
func (s *splicer) enter(k, id int, price cost, left int) {
	s.spend(4)
	switch {
	case s.entries.Test(uint(id)):
		last, before := id, noMesh
		for ; ; k++ {
			if price = s.set(k, last, price); price > s.most {
				return
			}
			next := s.kept[last][0]
			if next == before {
				next = s.kept[last][1]
			}
			if next == noMesh {
				break
			}
			before, last = last, next
		}
		s.entries.Clear(uint(id))
		s.entries.Clear(uint(last))
		s.goOn(k+1, price, left)
		s.entries.Set(uint(id)).Set(uint(last))
	case left > 0 && !slices.ContainsFunc(s.spots[id].atoms, func(at int) bool { return s.taken[at] }):
		if price = s.set(k, id, price+s.priceOfSpot(id)); price <= s.most {
			s.occupy(id, true)
			s.goOn(k+1, price, left-1)
			s.occupy(id, false)
		}
	}
}

// set puts a candidate k-th in the trial, and returns the price with its joint to the one before.
func (s *splicer) set(k, id int, price cost) cost {
	i := (s.start + k) % len(s.trial)
	if price > s.most || s.candidates[id].class != s.classOf[s.order[i]] {
		return unlimited
	}
	if s.trial[i] = id; k == 0 {
		return price
	}
	return s.joined(i, price)
}

// joined adds the price of the i-th joint of the trial.
func (s *splicer) joined(i int, price cost) cost {
	before := s.trial[(i+len(s.trial)-1)%len(s.trial)]
	joint := s.jointPrice(i, before, s.trial[i], s.linksBetween(before, s.trial[i]))
	if joint >= unacceptable {
		return unlimited
	}
	return price + s.linkPrice*joint
}

// goOn completes a trial that has k candidates. Once it has found a tour, it looks only for cheaper ones.
func (s *splicer) goOn(k int, price cost, left int) {
	n := len(s.trial)
	if k == n {
		if price = s.joined(s.start, price); price <= s.most && !slices.Equal(s.trial, s.tour) {
			s.found, s.most = slices.Clone(s.trial), price-1
		}
		return
	}
	edges := s.spots[s.trial[(s.start+k-1)%n]].neighbours
	offset := s.pick(len(edges))
	for i := 0; i < len(edges) && !s.past(s.deadline); i++ {
		s.enter(k, edges[(i+offset)%len(edges)].To, price, left)
	}
}
