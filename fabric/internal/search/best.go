package search

import (
	"cmp"
	"slices"
)

// Answer is what [Solve] found.
type Answer struct {
	Verdict   Verdict
	Placement Placement // if it fits
	Proof     Proof
	Steps     int64
}

// Proof says how much is known of the placements that are seated as well as one that lacks links.
type Proof int

// Each proof includes those before it.
const (
	Unproven    Proof = iota
	NoneHealthy       // all lack links
	NoneBetter        // none takes fewer hosts, or lacks fewer links on as many
)

// optimise leaves the best valid placement that it finds in the assignment.
func (s *solver) optimise() Verdict {
	if s.spareChips() < 0 || !s.portsSuffice() {
		return NoFit
	}
	var best ranked
	// One mesh is found sooner than all its places are listed.
	listFirst := !s.takeInOrder() && len(s.Meshes) > 1
	s.load(nil)
	if listFirst && (!s.hostsCanJoin() || s.searchListed(&best) == NoFit) {
		return NoFit
	}
	if best.placed != nil && (best.total == 0 || s.proof >= NoneHealthy) {
		s.load(best.placed)
		return Fits
	}
	verdict := s.solve()
	if verdict != Fits && best.placed == nil {
		return verdict
	}
	fresh := verdict == Fits && best.keep(s.ranked())
	s.load(nil)
	if fresh && best.off > 0 || !listFirst && (best.total > 0 || best.hosts > s.fewestHosts()) {
		s.searchListed(&best)
	}
	if fresh && s.proof < NoneBetter {
		s.gather(&best)
	}
	if best.off > 0 && s.proof < NoneBetter {
		s.reseat(&best)
	}
	if best.total > 0 && s.proof == Unproven && !s.shapesCanFit(true) {
		s.proof = NoneHealthy
	}
	s.load(best.placed)
	return Fits
}

// searchListed improves on best where the meshes are one, a chain or a ring, and their places can be listed.
// Its verdict is NoFit or Undecided.
func (s *solver) searchListed(best *ranked) Verdict {
	order, closed := s.chainOrder()
	if order == nil {
		return Undecided
	}
	c, _ := s.listCandidates(s.shortBudget)
	switch {
	case c == nil:
	case len(order) == 1:
		for _, candidate := range c.candidates {
			s.put(0, candidate.embedding)
			best.keep(s.ranked())
			s.lift(0)
		}
		s.proof = NoneBetter
	case len(c.candidates) <= maxBeamCandidates:
		return s.newBeam(c, order, closed, best).run()
	}
	return Undecided
}

// ranked is a valid placement with what it is judged by. The zero value is none.
type ranked struct {
	placed []embedding
	off    int // ranks that are off their seats
	hosts  int
	total  cost
}

func (s *solver) ranked() ranked {
	r, used := ranked{placed: slices.Clone(s.placed), total: s.total}, &s.embedder.seen
	used.reset()
	for mesh, e := range s.placed {
		s.spend(len(e.image))
		r.off += s.ranksOff(s.Meshes[mesh], e.image)
		for _, chip := range e.image {
			if used.add(s.Host[chip]) {
				r.hosts++
			}
		}
	}
	return r
}

// beats reports whether r is strictly better than another placement.
func (r *ranked) beats(other ranked) bool {
	return cmp.Or(r.off-other.off, cmp.Compare(min(r.total, 1), min(other.total, 1)), r.hosts-other.hosts, cmp.Compare(r.total, other.total)) < 0
}

// keep takes the other placement if that is better, and reports whether it is.
func (r *ranked) keep(other ranked) bool {
	if r.placed != nil && !other.beats(*r) {
		return false
	}
	*r = other
	return true
}
