package search

import (
	"cmp"
	"slices"
)

// selector picks a candidate for one mesh at a time, by backtracking.
type selector struct {
	*assignment
	*catalog
	full bool // accept only what costs nothing
	// accept, if set, has the last word on each whole placement.
	accept   func() bool
	rejected int
	// If limited, only so many more ranks may be off their seats, and the fewest are tried first.
	limited  bool
	spareOff int

	blocked   []int // by candidate: its chips that are taken, plus 1 if it is ruled out
	cover     []int // by chip: open candidates that cover it
	uncovered int   // free chips that no open candidate covers
	slack     int   // chips that will stay free
	toPlace   int   // chips of the absent meshes
	bounds

	twins    []int           // by mesh: equal for meshes that are interchangeable
	refuted  map[[2]int]bool // twins and candidate, on the current path
	failures []int           // by mesh, over all attempts
	order    []int
	attempts int
	deadline int64

	seenCandidates, seenChips marks
	queue                     []int
}

func newSelector(b *assignment, c *catalog, full bool) *selector {
	s := &selector{
		assignment: b, catalog: c, full: full, blocked: make([]int, len(c.candidates)), cover: make([]int, len(b.Host)),
		refuted: map[[2]int]bool{}, failures: make([]int, len(b.Meshes)),
		seenCandidates: newMarks(len(c.candidates)), seenChips: newMarks(len(b.Host)),
	}
	s.slack, s.uncovered = b.spareChips(), len(b.Host)
	s.toPlace = len(b.Host) - s.slack
	for id, candidate := range c.candidates {
		if full && candidate.cost > 0 {
			s.blocked[id] = 1
		} else {
			s.reopen(id)
		}
	}
	s.findTwins()
	return s
}

// run searches for so many steps, and leaves the assignment empty.
// Each attempt starts from the mesh that has failed most, where a proof is shortest.
func (s *selector) run(steps int64) ([]embedding, outcome) {
	if s.uncovered > s.slack {
		return nil, exhausted
	}
	for deadline := s.after(steps); !s.past(deadline); s.attempts++ {
		s.order = s.meshOrder(func(a, b int) int {
			return cmp.Or(s.failures[b]-s.failures[a], len(s.partners[b])-len(s.partners[a]),
				len(s.classes[s.classOf[a]].candidates)-len(s.classes[s.classOf[b]].candidates))
		})
		s.prepareBounds()
		s.deadline = min(deadline, s.after(max(steps>>max(0, 5-s.attempts/4), 20_000*int64(len(s.order)))))
		var found []embedding
		if result := s.extend(0, &found); result != cutShort {
			return found, result
		}
	}
	return nil, cutShort
}

func (s *selector) extend(k int, found *[]embedding) outcome {
	if k == len(s.order) {
		if s.accept != nil && !s.accept() {
			s.rejected++
			return exhausted
		}
		*found = slices.Clone(s.placed)
		return satisfied
	}
	mesh, result := s.order[k], exhausted
	choices := s.choices(mesh)
	if len(choices) == 0 {
		s.failures[mesh]++
	}
	tried := 0
	for ; tried < len(choices) && result == exhausted; tried++ {
		id, rejected := choices[tried].candidate, s.rejected
		s.take(mesh, id)
		s.spareOff -= choices[tried].off
		if s.past(s.deadline) {
			result = cutShort
		} else if s.uncovered <= s.slack && s.keepsLinks(mesh) {
			result = s.extend(k+1, found)
		}
		s.leave(mesh)
		s.spareOff += choices[tried].off
		if s.rejected == rejected { // what fails for a mesh fails for its twins, unless ports went by their ids
			s.refuted[[2]int{s.twins[mesh], id}] = true
		}
	}
	for _, c := range choices[:tried] {
		delete(s.refuted, [2]int{s.twins[mesh], c.candidate})
	}
	return result
}

type choice struct {
	candidate int
	off       int
	excess    int
	cost      cost
	tie       int
}

// choices returns the candidates that meet the connections that a mesh completes, best first.
func (s *selector) choices(mesh int) (choices []choice) {
	if !s.roomLeft(mesh) {
		return nil
	}
	for _, id := range s.openCandidates(mesh) {
		s.spend(10)
		off := 0
		if s.limited {
			off = s.candidates[id].off
		}
		if s.refuted[[2]int{s.twins[mesh], id}] || off > s.spareOff {
			continue
		}
		excess, possible := s.excess(s.candidates[id].image)
		if !possible {
			continue
		}
		s.put(mesh, s.candidates[id].embedding)
		if !slices.ContainsFunc(s.sides[mesh], s.fallsShort) {
			// Few links to free chips means close to what is placed, which leaves those in one piece.
			tie := 4 * s.freeLinks(mesh)
			if s.attempts > 0 {
				tie += s.pick(4 + tie/4)
			}
			choices = append(choices, choice{id, off, excess, s.total, tie})
		}
		s.lift(mesh)
	}
	s.spend(30 * len(choices))
	slices.SortFunc(choices, func(a, b choice) int {
		return cmp.Or(a.off-b.off, a.excess-b.excess, cmp.Compare(a.cost, b.cost), a.tie-b.tie, a.candidate-b.candidate)
	})
	return choices
}

func (s *selector) fallsShort(side side) bool {
	c := side.connection
	return s.pending[c] == 0 && s.have[c] < s.Connections[c].least(s.full)
}

// openCandidates returns the open candidates of a mesh; if a partner is placed, only those that touch it.
func (s *selector) openCandidates(mesh int) []int {
	class, open := s.classOf[mesh], s.queue[:0]
	s.seenCandidates.reset()
	gather := func(ids []int) {
		s.spend(len(ids))
		for _, id := range ids {
			if s.blocked[id] == 0 && s.candidates[id].class == class && s.seenCandidates.add(id) {
				open = append(open, id)
			}
		}
	}
	if i := slices.IndexFunc(s.partners[mesh], func(p partner) bool { return s.has(p.mesh) }); i < 0 {
		gather(s.classes[class].candidates)
	} else {
		for _, chip := range s.placed[s.partners[mesh][i].mesh].image {
			for _, edge := range s.Edges[chip] {
				if s.owner[edge.To] == noMesh {
					gather(s.onChip[edge.To])
				}
			}
		}
	}
	s.queue = open
	return open
}

func (s *selector) take(mesh, id int) {
	s.put(mesh, s.candidates[id].embedding)
	s.toPlace -= len(s.candidates[id].image)
	for _, chip := range s.candidates[id].image {
		s.uncovered-- // close will count it, but it is not free
		s.spend(len(s.onChip[chip]))
		for _, other := range s.onChip[chip] {
			s.blocked[other]++
			if s.blocked[other] == 1 {
				s.close(other)
			}
		}
	}
}

func (s *selector) leave(mesh int) {
	image := s.lift(mesh).image
	s.toPlace += len(image)
	for _, chip := range image {
		s.uncovered++
		s.spend(len(s.onChip[chip]))
		for _, other := range s.onChip[chip] {
			s.blocked[other]--
			if s.blocked[other] == 0 {
				s.reopen(other)
			}
		}
	}
}

func (s *selector) close(id int) {
	s.spend(len(s.candidates[id].image))
	for _, chip := range s.candidates[id].image {
		s.cover[chip]--
		if s.cover[chip] == 0 {
			s.uncovered++
		}
	}
}

func (s *selector) reopen(id int) {
	s.spend(len(s.candidates[id].image))
	for _, chip := range s.candidates[id].image {
		s.cover[chip]++
		if s.cover[chip] == 1 {
			s.uncovered--
		}
	}
}
