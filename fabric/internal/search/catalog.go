package search

import (
	"encoding/binary"
	"slices"
)

// maxCatalogChips bounds the memory of a catalog: the chips of all its candidates.
const maxCatalogChips = 1 << 21

// class is the meshes that can take the same candidates.
type class struct {
	pattern    *pattern
	named      []int // logical chips that connections name
	meshes     int
	candidates []int
}

// candidate is an acceptable embedding. It stands for all that cover the same chips
// and put the same chips where connections name one, and under the rule for faces in one rank,
// since no other mesh can tell those apart.
type candidate struct {
	embedding
	class int
	off   int // its ranks that are off their seats
}

// catalog lists candidates.
type catalog struct {
	classes    []class
	classOf    []int // by mesh
	candidates []candidate
	onChip     [][]int // the candidates that cover each chip
	complete   bool    // no candidate is left out, so a search of it is a proof

	known  map[string]int // candidates by class, chips and named chips
	stored int            // counts towards maxCatalogChips
	sorted []int
	key    []byte
}

// emptyCatalog sorts the meshes into classes, which have no candidates yet.
func (s *solver) emptyCatalog() *catalog {
	c := &catalog{onChip: make([][]int, len(s.Host)), known: map[string]int{}}
	type classKey struct {
		shape *Shape
		named string
	}
	ids := map[classKey]int{}
	for mesh, shape := range s.Meshes {
		named := s.namedChips(mesh)
		key := classKey{shape, string(appendInts(nil, named))}
		id, known := ids[key]
		if !known {
			id, ids[key] = len(c.classes), len(c.classes)
			c.classes = append(c.classes, class{pattern: s.patternOf(shape), named: named})
		}
		c.classes[id].meshes++
		c.classOf = append(c.classOf, id)
	}
	return c
}

// listCandidates returns the complete catalog, or nil if the steps do not suffice.
// It also reports whether there are too many candidates ever to list.
func (s *solver) listCandidates(steps int64) (c *catalog, tooMany bool) {
	c = s.emptyCatalog()
	begin, deadline := s.steps, s.after(steps)
	for id, class := range c.classes {
		starts := s.embedder.open(class.pattern, s.everything, class.pattern.Need, false)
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

// sampleCandidates returns a few candidates from each start: the most compact, which tile best.
// A shape that bends freely, such as a line, has far too many to list.
func (s *solver) sampleCandidates(steps int64) *catalog {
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
		starts := e.open(class.pattern, s.everything, class.pattern.Need, false)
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

// outline overwrites chips with all that other meshes can tell of an embedding.
func (s *solver) outline(chips []int, c *class, image []int) []int {
	chips = append(chips[:0], image...)
	if shape := c.pattern; s.Faces && shape.Ranks > 1 { // two faces go by which chips share a rank
		s.spend(12 * len(image))
		least := slices.Repeat([]int{len(s.Host)}, shape.Ranks)
		for x, chip := range image {
			least[shape.Rank[x]] = min(least[shape.Rank[x]], chip)
		}
		for x := range image {
			chips[x] += least[shape.Rank[x]] * len(s.Host)
		}
	}
	slices.Sort(chips)
	for _, x := range c.named {
		chips = append(chips, image[x])
	}
	return chips
}

// offer lists an embedding, unless a candidate that costs no more stands for it.
func (c *catalog) offer(s *solver, class int, image []int) {
	pattern := c.classes[class].pattern
	s.spend(30 + 12*len(image))
	c.sorted = s.outline(c.sorted, &c.classes[class], image)
	c.sorted = append(c.sorted, class)
	if s.seating && pattern.Seated != nil && pattern.Ranks > 1 { // a dearer way to turn it may have fewer ranks off
		s.spend(6 * pattern.pairs)
		c.sorted = append(c.sorted, int(s.priceOf(pattern.Shape, image)))
	}
	c.key = appendInts(c.key[:0], c.sorted)
	at, listed := c.known[string(c.key)]
	if listed && c.candidates[at].cost == 0 && c.candidates[at].off == 0 {
		return
	}
	s.spend(6 * pattern.pairs)
	if price, off := s.priceOf(pattern.Shape, image), s.ranksOff(pattern.Shape, image); !listed {
		id := len(c.candidates)
		c.known[string(c.key)] = id
		c.candidates = append(c.candidates, candidate{embedding{slices.Clone(image), price}, class, off})
		c.stored += len(image) + 8
		c.classes[class].candidates = append(c.classes[class].candidates, id)
		for _, chip := range image {
			c.onChip[chip] = append(c.onChip[chip], id)
		}
	} else if price < c.candidates[at].cost || off < c.candidates[at].off {
		copy(c.candidates[at].image, image)
		c.candidates[at].cost, c.candidates[at].off = price, off
	}
}

func appendInts(key []byte, numbers []int) []byte {
	for _, n := range numbers {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}
