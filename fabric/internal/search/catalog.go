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

// catalog lists every seat of every class.
type catalog struct {
	classes []class
	classOf []int // by mesh
	seats   []seat
	onChip  [][]int // the seats that cover each chip
}

// newCatalog returns nil if the steps do not suffice, or if there are too many seats ever to list.
func (s *solver) newCatalog(steps int64) (c *catalog, tooMany bool) {
	c = &catalog{onChip: make([][]int, len(s.Host))}
	c.classify(s)
	deadline, stored := s.after(steps), 0
	for id := range c.classes {
		class := &c.classes[id]
		known := map[string]int{}
		var sorted []int
		var key []byte
		visit := func(image []int) bool {
			s.spend(30 + 12*len(image))
			sorted = append(sorted[:0], image...)
			slices.Sort(sorted)
			for _, port := range class.ports {
				sorted = append(sorted, image[port])
			}
			key = appendInts(key[:0], sorted)
			at, listed := known[string(key)]
			if listed && c.seats[at].cost == 0 {
				return false
			}
			s.spend(6 * class.plan.pairs)
			price := s.priceOf(class.plan.Shape, image)
			if !listed {
				known[string(key)] = len(c.seats)
				c.add(seat{embedding{slices.Clone(image), price}, id})
				stored += len(image) + 8
			} else if price < c.seats[at].cost {
				copy(c.seats[at].image, image)
				c.seats[at].cost = price
			}
			return stored > maxCatalogChips
		}
		for _, start := range s.embedder.open(class.plan, s.everything, class.plan.Need, false) {
			if result := s.embedder.from(start, deadline, visit); result != exhausted {
				return nil, result == satisfied
			}
		}
		if s.past(deadline) {
			return nil, false
		}
	}
	return c, false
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
	c.classes[s.class].seats = append(c.classes[s.class].seats, id)
	for _, chip := range s.image {
		c.onChip[chip] = append(c.onChip[chip], id)
	}
}
