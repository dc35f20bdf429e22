package search

import (
	"cmp"
	"slices"
)

// seating backtracks over a catalog, one mesh at a time.
type seating struct {
	*board
	*catalog
	full bool // accept only what costs nothing

	blocked   []int // by seat: its chips that are taken, plus 1 if it is ruled out
	cover     []int // by chip: open seats that cover it
	uncovered int   // free chips that no open seat covers
	slack     int   // chips that will stay free
	toPlace   int   // chips of the absent meshes
	outlook

	twins    []int           // by mesh: equal for meshes that may trade places
	refuted  map[[2]int]bool // twins and seat, on the current path
	failures []int           // by mesh, over all attempts
	order    []int
	attempts int
	deadline int64

	seenSeats, seenChips marks
	queue                []int
}

func newSeating(b *board, c *catalog, full bool) *seating {
	s := &seating{
		board: b, catalog: c, full: full, blocked: make([]int, len(c.seats)), cover: make([]int, len(b.Host)),
		refuted: map[[2]int]bool{}, failures: make([]int, len(b.Meshes)),
		seenSeats: newMarks(len(c.seats)), seenChips: newMarks(len(b.Host)),
	}
	for _, shape := range b.Meshes {
		s.toPlace += shape.size()
	}
	s.slack, s.uncovered = len(b.Host)-s.toPlace, len(b.Host)
	for id, seat := range c.seats {
		if full && seat.cost > 0 {
			s.blocked[id] = 1
		} else {
			s.reopen(id)
		}
	}
	s.findTwins()
	return s
}

func (s *seating) least(d Demand) int {
	if s.full {
		return d.Want
	}
	return d.Need
}

// run searches for so many steps, and leaves the board as it found it: empty.
// Each attempt starts from the mesh that has failed most, where a proof is shortest.
func (s *seating) run(steps int64) ([]embedding, outcome) {
	if s.uncovered > s.slack {
		return nil, exhausted
	}
	for deadline := s.after(steps); !s.past(deadline); s.attempts++ {
		s.order = s.sequence(func(a, b int) int {
			return cmp.Or(s.failures[b]-s.failures[a], len(s.partners[b])-len(s.partners[a]),
				len(s.classes[s.classOf[a]].seats)-len(s.classes[s.classOf[b]].seats))
		})
		s.prepareOutlook()
		s.deadline = min(deadline, s.after(max(steps>>max(0, 5-s.attempts/4), 20_000*int64(len(s.order)))))
		var found []embedding
		if result := s.extend(0, &found); result != cutShort {
			return found, result
		}
	}
	return nil, cutShort
}

func (s *seating) extend(k int, found *[]embedding) outcome {
	if k == len(s.order) {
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
		id := choices[tried].seat
		s.take(mesh, id)
		if s.past(s.deadline) {
			result = cutShort
		} else if s.uncovered <= s.slack && s.keepsLinks(mesh) {
			result = s.extend(k+1, found)
		}
		s.leave(mesh)
		s.refuted[[2]int{s.twins[mesh], id}] = true // what fails for a mesh fails for its twins
	}
	for _, c := range choices[:tried] {
		delete(s.refuted, [2]int{s.twins[mesh], c.seat})
	}
	return result
}

type choice struct {
	seat   int
	astray int
	cost   cost
	tie    int
}

// choices returns the seats that meet the connections that a mesh completes, best first.
func (s *seating) choices(mesh int) (choices []choice) {
	if !s.survey(mesh) {
		return nil
	}
	for _, id := range s.openSeats(mesh) {
		if s.spend(10); s.refuted[[2]int{s.twins[mesh], id}] {
			continue
		}
		astray, possible := s.astray(s.seats[id].image)
		if !possible {
			continue
		}
		s.put(mesh, s.seats[id].embedding)
		if !slices.ContainsFunc(s.sides[mesh], s.fallsShort) {
			// Hugging what is placed leaves the free chips in one piece.
			tie := 4 * s.freeLinks(mesh)
			if s.attempts > 0 {
				tie += s.pick(4 + tie/4)
			}
			choices = append(choices, choice{id, astray, s.total, tie})
		}
		s.lift(mesh)
	}
	s.spend(30 * len(choices))
	slices.SortFunc(choices, func(a, b choice) int {
		return cmp.Or(a.astray-b.astray, cmp.Compare(a.cost, b.cost), a.tie-b.tie, a.seat-b.seat)
	})
	return choices
}

func (s *seating) fallsShort(side side) bool {
	c := side.connection
	return s.pending[c] == 0 && s.have[c] < s.least(s.Connections[c].Demand)
}

// openSeats returns the open seats of a mesh; if a partner is placed, only those that touch it.
func (s *seating) openSeats(mesh int) []int {
	class, open := s.classOf[mesh], s.queue[:0]
	s.seenSeats.reset()
	gather := func(ids []int) {
		s.spend(len(ids))
		for _, id := range ids {
			if s.blocked[id] == 0 && s.seats[id].class == class && s.seenSeats.add(id) {
				open = append(open, id)
			}
		}
	}
	if i := slices.IndexFunc(s.partners[mesh], func(p partner) bool { return s.has(p.mesh) }); i < 0 {
		gather(s.classes[class].seats)
	} else {
		for _, chip := range s.placed[s.partners[mesh][i].mesh].image {
			for _, edge := range s.Edges[chip] {
				if s.owner[edge.To] == nobody {
					gather(s.onChip[edge.To])
				}
			}
		}
	}
	s.queue = open
	return open
}

func (s *seating) take(mesh, id int) {
	s.put(mesh, s.seats[id].embedding)
	s.toPlace -= len(s.seats[id].image)
	for _, chip := range s.seats[id].image {
		s.uncovered-- // it will count as uncovered below, but it is not free
		s.spend(len(s.onChip[chip]))
		for _, other := range s.onChip[chip] {
			if s.blocked[other]++; s.blocked[other] == 1 {
				s.close(other)
			}
		}
	}
}

func (s *seating) leave(mesh int) {
	image := s.lift(mesh).image
	s.toPlace += len(image)
	for _, chip := range image {
		s.uncovered++
		s.spend(len(s.onChip[chip]))
		for _, other := range s.onChip[chip] {
			if s.blocked[other]--; s.blocked[other] == 0 {
				s.reopen(other)
			}
		}
	}
}

func (s *seating) close(id int) {
	s.spend(len(s.seats[id].image))
	for _, chip := range s.seats[id].image {
		if s.cover[chip]--; s.cover[chip] == 0 {
			s.uncovered++
		}
	}
}

func (s *seating) reopen(id int) {
	s.spend(len(s.seats[id].image))
	for _, chip := range s.seats[id].image {
		if s.cover[chip]++; s.cover[chip] == 1 {
			s.uncovered--
		}
	}
}
