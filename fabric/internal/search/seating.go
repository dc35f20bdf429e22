package search

import (
	"cmp"
	"fmt"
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
	connected bool  // partners join all the meshes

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

// findTwins groups meshes of one class that have the same connections, such as
// none. Meshes that are also connected to each other differ only in naming themselves.
func (s *seating) findTwins() {
	s.twins = make([]int, len(s.Meshes))
	first := map[string]int{}
	for mesh := range s.Meshes {
		s.twins[mesh] = mesh
		var plain, clique []string
		uniform := len(s.sides[mesh]) > 0
		for _, side := range s.sides[mesh] {
			demand := s.Connections[side.connection].Demand
			s.spend(200)
			if len(side.mine.Meshes)+len(side.other.Meshes) > 2 {
				plain, uniform = append(plain, fmt.Sprint("group", side.connection, side.mine.Meshes[0])), false
				continue
			}
			plain = append(plain, fmt.Sprint(demand, side.mine.Chip, side.other))
			uniform = uniform && side.mine.Chip == AnyChip && demand == s.Connections[s.sides[mesh][0].connection].Demand
		}
		slices.Sort(plain)
		keys := [][]string{plain}
		if uniform {
			clique = append(clique, fmt.Sprint(mesh), fmt.Sprint(s.partners[mesh][0].Demand))
			for _, p := range s.partners[mesh] {
				clique = append(clique, fmt.Sprint(p.mesh))
			}
			slices.Sort(clique)
			keys = append(keys, clique)
		}
		for i, parts := range keys {
			key := fmt.Sprintf("%d %d %q", i, s.classOf[mesh], parts)
			if twin, known := first[key]; known {
				s.twins[mesh] = s.twins[twin]
			} else {
				first[key] = mesh
			}
		}
	}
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
		s.connected = !slices.ContainsFunc(s.order[1:], s.startsGroup())
		s.deadline = min(deadline, s.after(steps>>max(0, 4-s.attempts/2)))
		var found []embedding
		if result := s.extend(0, &found); result != cutShort {
			return found, result
		}
	}
	return nil, cutShort
}

// startsGroup returns a test for a mesh that comes before all its partners.
func (s *seating) startsGroup() func(mesh int) bool {
	position := make([]int, len(s.order))
	for i, mesh := range s.order {
		position[mesh] = i
	}
	return func(mesh int) bool {
		return !slices.ContainsFunc(s.partners[mesh], func(p partner) bool { return position[p.mesh] < position[mesh] })
	}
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
		} else if s.uncovered <= s.slack && s.canConnect(mesh) {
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
	seat int
	cost cost
	tie  int
}

// choices returns the seats that meet the connections that a mesh completes, best first.
func (s *seating) choices(mesh int) (choices []choice) {
	for _, id := range s.openSeats(mesh) {
		if s.spend(10); s.refuted[[2]int{s.twins[mesh], id}] {
			continue
		}
		s.put(mesh, s.seats[id].embedding)
		if !slices.ContainsFunc(s.sides[mesh], s.fallsShort) {
			// Hugging what is placed leaves the free chips in one piece.
			tie := 4 * s.freeLinks(mesh)
			if s.attempts > 0 {
				tie += s.pick(4 + tie/4)
			}
			choices = append(choices, choice{id, s.total, tie})
		}
		s.lift(mesh)
	}
	s.spend(30 * len(choices))
	slices.SortFunc(choices, func(a, b choice) int { return cmp.Or(cmp.Compare(a.cost, b.cost), a.tie-b.tie, a.seat-b.seat) })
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

// canConnect checks that the meshes round a newly placed one keep enough links for
// their absent partners, and that the absent meshes have enough chips within reach.
func (s *seating) canConnect(newest int) bool {
	s.countLinks(s.placed[newest].image)
	s.queue = append(append(s.queue[:0], s.near...), newest)
	s.clearLinks()
	for _, mesh := range s.queue {
		if owed := s.owed(mesh); owed > 0 && owed > s.freeLinks(mesh) {
			return false
		}
	}
	if !s.connected || s.toPlace == 0 {
		return true
	}
	s.seenChips.reset()
	s.queue = s.queue[:0]
	for _, mesh := range s.order[:len(s.order)-s.absent] {
		if s.owed(mesh) > 0 {
			s.queue = append(s.queue, s.placed[mesh].image...)
		}
	}
	goal := len(s.queue) + s.toPlace
	for i := 0; i < len(s.queue) && len(s.queue) < goal; i++ {
		s.spend(2 + len(s.Edges[s.queue[i]]))
		for _, edge := range s.Edges[s.queue[i]] {
			if s.cover[edge.To] > 0 && s.seenChips.add(edge.To) {
				s.queue = append(s.queue, edge.To)
			}
		}
	}
	return len(s.queue) >= goal
}

// owed returns the links that a mesh must still give to absent partners.
func (s *seating) owed(mesh int) (links int) {
	s.spend(1 + len(s.partners[mesh]))
	for _, p := range s.partners[mesh] {
		if !s.has(p.mesh) {
			links += s.least(p.Demand)
		}
	}
	return links
}
