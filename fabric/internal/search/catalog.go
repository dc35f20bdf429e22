package search

import (
	"encoding/binary"
	"slices"
)

// maxCatalogChips bounds the memory of a catalog: the chips of all its seats.
const maxCatalogChips = 1 << 21

// class is the meshes that can take the same seats.
type class struct {
	plan   *plan
	ports  []int // logical chips that connections name
	meshes int
	seats  []int
}

// seat is an acceptable embedding. It stands for all that cover the same chips
// and put the same chips at the ports, since no other mesh can tell those apart.
type seat struct {
	embedding
	class int
}

// catalog lists seats.
type catalog struct {
	classes  []class
	classOf  []int // by mesh
	seats    []seat
	onChip   [][]int // the seats that cover each chip
	complete bool    // no seat is left out, so a search of it is a proof

	known  map[string]int // seats by class, chips and ports
	stored int            // counts towards maxCatalogChips
	sorted []int
	key    []byte
}

func (s *solver) emptyCatalog() *catalog {
	c := &catalog{onChip: make([][]int, len(s.Host)), known: map[string]int{}}
	c.classify(s)
	return c
}

// listSeats returns the complete catalog, or nil if the steps do not suffice.
// It also reports whether there are too many seats ever to list.
func (s *solver) listSeats(steps int64) (c *catalog, tooMany bool) {
	c = s.emptyCatalog()
	begin, deadline := s.steps, s.after(steps)
	for id, class := range c.classes {
		starts := s.embedder.open(class.plan, s.everything, class.plan.Need, false)
		for i, start := range starts {
			result := s.embedder.from(start, deadline, func(image []int) bool {
				c.offer(s, id, image)
				return c.stored > maxCatalogChips
			})
			// Give up early if the pace so far shows that the end is out of reach.
			spent := s.steps - begin
			if result != exhausted || spent > steps/8 && spent/int64(i+1) > 2*steps/int64(len(starts)) {
				return nil, result == satisfied
			}
		}
		if s.past(deadline) {
			return nil, false
		}
	}
	c.complete, c.known = true, nil
	return c, false
}

// sampleSeats returns a few seats from each start: the most compact, which tile best.
// A shape that bends freely, such as a line, has far too many to list.
func (s *solver) sampleSeats(steps int64) *catalog {
	const perStart = 6
	type sample struct {
		image []int
		inner int
	}
	c, e, deadline := s.emptyCatalog(), s.embedder, s.after(steps)
	for id, class := range c.classes {
		if s.past(deadline) {
			break
		}
		starts := e.open(class.plan, s.everything, class.plan.Need, false)
		for _, start := range starts {
			var best []sample
			e.from(start, s.after(steps/int64(len(c.classes))/int64(len(starts))), func(image []int) bool {
				inner := e.innerEdges()
				at := slices.IndexFunc(best, func(other sample) bool { return other.inner < inner })
				if at < 0 {
					at = len(best)
				}
				if at < perStart {
					best = slices.Insert(best[:min(len(best), perStart-1)], at, sample{slices.Clone(image), inner})
				}
				return false
			})
			for _, kept := range best {
				if c.stored <= maxCatalogChips {
					c.offer(s, id, kept.image)
				}
			}
		}
	}
	c.known = nil
	return c
}

// innerEdges counts, twice, the edges among the chips of a finished embedding.
func (e *embedder) innerEdges() (ends int) {
	e.spend(10 + len(e.image))
	for _, chip := range e.image {
		ends += len(e.usable[chip]) - e.freeDegree[chip]
	}
	return ends
}

// offer lists an embedding, unless a seat that is no dearer stands for it.
func (c *catalog) offer(s *solver, class int, image []int) {
	plan := c.classes[class].plan
	s.spend(30 + 12*len(image))
	c.sorted = append(c.sorted[:0], image...)
	slices.Sort(c.sorted)
	for _, port := range c.classes[class].ports {
		c.sorted = append(c.sorted, image[port])
	}
	c.sorted = append(c.sorted, class)
	c.key = appendInts(c.key[:0], c.sorted)
	at, listed := c.known[string(c.key)]
	if listed && c.seats[at].cost == 0 {
		return
	}
	s.spend(6 * plan.pairs)
	if price := s.priceOf(plan.Shape, image); !listed {
		c.known[string(c.key)] = len(c.seats)
		c.add(seat{embedding{slices.Clone(image), price}, class})
	} else if price < c.seats[at].cost {
		copy(c.seats[at].image, image)
		c.seats[at].cost = price
	}
}

func appendInts(key []byte, numbers []int) []byte {
	for _, n := range numbers {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}

func (c *catalog) classify(s *solver) {
	type classKey struct {
		shape *Shape
		ports string
	}
	ids := map[classKey]int{}
	for mesh, shape := range s.Meshes {
		var ports []int
		for _, side := range s.sides[mesh] {
			if side.mine.Chip != AnyChip {
				ports = append(ports, side.mine.Chip)
			}
		}
		slices.Sort(ports)
		ports = slices.Compact(ports)
		key := classKey{shape, string(appendInts(nil, ports))}
		id, known := ids[key]
		if !known {
			id, ids[key] = len(c.classes), len(c.classes)
			c.classes = append(c.classes, class{plan: s.planOf(shape), ports: ports})
		}
		c.classes[id].meshes++
		c.classOf = append(c.classOf, id)
	}
}

func (c *catalog) add(s seat) {
	id := len(c.seats)
	c.seats = append(c.seats, s)
	c.stored += len(s.image) + 8
	c.classes[s.class].seats = append(c.classes[s.class].seats, id)
	for _, chip := range s.image {
		c.onChip[chip] = append(c.onChip[chip], id)
	}
}
