package search

import (
	"context"
	"math/rand/v2"
	"slices"
)

// Verdict says whether a problem has a valid placement.
type Verdict int

// The verdicts.
const (
	Undecided Verdict = iota
	Fits
	NoFit
)

// Placement gives the chip of each logical chip of each mesh.
type Placement [][]int

// A glance is the steps of a short try, roughly a tenth of a second on small hardware.
const (
	glance        = 30_000_000
	glancePerChip = 5_000
	glancesToGive = 128 // up, in Solve
)

type solver struct {
	*board
	embedder   *embedder
	catalog    *catalog // the latest, if any was needed
	plans      map[*Shape]*plan
	kindSizes  []int
	everything []int
	glance     int64
	limit      int64 // the deadline of the whole search
}

func newSolver(ctx context.Context, p *Problem, glances int64) *solver {
	m := &meter{ctx: ctx, random: rand.NewPCG(1, 2)}
	s := &solver{board: newBoard(m, p), embedder: newEmbedder(m, &p.Hardware), plans: map[*Shape]*plan{}}
	s.kindSizes = make([]int, len(p.Kind))
	for chip, kind := range p.Kind {
		s.everything = append(s.everything, chip)
		s.kindSizes[kind]++
	}
	s.glance = glance + glancePerChip*int64(len(p.Host))
	s.limit = glances * s.glance
	return s
}

func (s *solver) planOf(shape *Shape) *plan {
	if s.plans[shape] == nil {
		s.plans[shape] = newPlan(shape, s.kindSizes)
		s.spend(200 * shape.size())
	}
	return s.plans[shape]
}

// Solve looks for a valid placement that lacks as few links as it can manage.
// The error is the context's, if that ended first.
func Solve(ctx context.Context, p *Problem) (Placement, Verdict, error) {
	s := newSolver(ctx, p, glancesToGive)
	verdict := s.decide()
	if verdict == Fits {
		s.polish()
		s.prefer()
	}
	if s.err != nil {
		return nil, Undecided, s.err
	}
	if verdict != Fits {
		return nil, verdict, nil
	}
	return s.placement(), Fits, nil
}

// Probe is a brief Solve that gives only the verdict.
func Probe(ctx context.Context, p *Problem) Verdict {
	return newSolver(ctx, p, 1).decide()
}

// Nearest returns the placement that lacks the fewest links of those it tries, or nil
// if it finds none that keeps to ranks and pins. It also reports whether that one is valid.
func Nearest(ctx context.Context, p *Problem) (Placement, bool) {
	s := newSolver(ctx, p, glancesToGive)
	if !s.enoughChips() {
		return nil, false
	}
	a := s.newAnnealer(false)
	if len(p.Meshes) > 1 {
		a.fill(s.after(s.glance + 200_000*int64(len(p.Meshes))))
		a.refine(s.annealing())
	}
	a.tolerant = true
	a.force(s.glance)
	if len(p.Meshes) > 1 {
		a.refine(s.annealing())
	}
	if s.absent > 0 || s.err != nil {
		return nil, false
	}
	return s.placement(), s.total < unacceptable
}

// annealing returns the steps to spend on an improvement. A small problem has few placements to try.
func (s *solver) annealing() int64 {
	chips := int64(min(len(s.Host), 1<<10))
	return min(2*s.glance, 1000*chips*chips*int64(len(s.Meshes)))
}

func (s *solver) placement() (chips Placement) {
	for _, e := range s.placed {
		chips = append(chips, e.image)
	}
	return chips
}

func (s *solver) enoughChips() bool {
	need := 0
	for _, shape := range s.Meshes {
		need += shape.size()
	}
	return need <= len(s.Host)
}

// decide leaves a valid placement on the board, if it finds one.
func (s *solver) decide() Verdict {
	if !s.enoughChips() {
		return NoFit
	}
	if s.takeInOrder() {
		return Fits
	}
	if len(s.Meshes) == 1 {
		return s.decideOne()
	}
	return s.decideMany()
}

// takeInOrder tries the chips as they are numbered, which is how generated hardware is meant.
func (s *solver) takeInOrder() bool {
	rest := s.everything
	for mesh, shape := range s.Meshes {
		image := rest[:shape.size()]
		rest = rest[shape.size():]
		if s.priceOf(shape, image) > 0 || !s.keepsRules(shape, image) {
			break
		}
		s.put(mesh, embedding{image: slices.Clone(image)})
	}
	if s.absent > 0 || s.total > 0 {
		s.load(nil)
	}
	return s.absent == 0
}

func (s *solver) keepsRules(shape *Shape, image []int) bool {
	e := s.embedder
	e.open(s.planOf(shape), image, 1, true)
	booked := 0
	for ; booked < len(image) && e.admits(booked, image[booked]); booked++ {
		e.book(booked, image[booked], +1)
	}
	return booked == len(image) && e.layoutBinds()
}

func (s *solver) decideOne() Verdict {
	p := s.planOf(s.Meshes[0])
	found, result := s.embedder.exact(p, s.everything, p.Need, s.limit)
	switch result {
	case exhausted:
		return NoFit
	case cutShort:
		return Undecided
	}
	s.put(0, found)
	return Fits
}

// decideMany tries a greedy fill, and then gives the seating and the annealer turns of growing length.
func (s *solver) decideMany() Verdict {
	if !s.hostsCanJoin() || !s.shapesCanFit() {
		return NoFit
	}
	a := s.newAnnealer(false)
	if a.fill(s.after(s.glance / 4)); s.absent == 0 && s.total == 0 {
		return Fits
	}
	s.load(nil)

	var seats *seating
	var resume []embedding
	tooMany := false
	for turn := s.glance; !s.past(s.limit); turn = min(2*turn, (s.limit-s.steps)/2+s.glance) {
		if seats == nil || !seats.complete && !tooMany {
			if s.catalog, tooMany = s.listSeats(2 * turn); s.catalog == nil {
				s.catalog = s.sampleSeats(turn)
			}
			seats = newSeating(s.board, s.catalog, false)
			if seats.complete && !seats.canPack(turn/2) {
				return NoFit
			}
		}
		found, result := seats.run(turn)
		if result == satisfied {
			s.load(found)
			return Fits
		}
		if result == exhausted && seats.complete {
			return NoFit
		}

		if s.pick(2) == 0 {
			s.load(resume)
		}
		a.fill(s.after(turn))
		if a.run(turn, unacceptable-1); a.valid() {
			s.load(a.best)
			return Fits
		}
		resume = slices.Clone(s.placed)
		s.load(nil)
	}
	return Undecided
}

// shapesCanFit looks for a shape that would not fit even alone.
func (s *solver) shapesCanFit() bool {
	checked := map[*Shape]bool{}
	deadline := s.after(s.glance)
	for _, shape := range s.Meshes {
		if !checked[shape] && !s.past(deadline) {
			checked[shape] = true
			if _, result := s.embedder.exact(s.planOf(shape), s.everything, shape.Need, s.glance/2); result == exhausted {
				return false
			}
		}
	}
	return true
}

// polish tries to make the valid placement on the board lack fewer links.
func (s *solver) polish() {
	if s.total == 0 {
		return
	}
	if len(s.Meshes) == 1 {
		p, best := s.planOf(s.Meshes[0]), s.lift(0)
		if wide := s.embedder.widest(p, s.everything, p.Need+1, 2*s.glance); wide.image != nil && wide.cost < best.cost {
			best = wide
		}
		s.put(0, s.embedder.improve(p, s.everything, best, s.glance))
		return
	}
	valid := slices.Clone(s.placed)
	if s.catalog != nil {
		s.load(nil)
		if found, result := newSeating(s.board, s.catalog, true).run(s.glance / 2); result == satisfied {
			s.load(found)
			return
		}
		s.load(valid)
	}
	s.newAnnealer(false).refine(s.annealing())
}

// prefer turns each mesh on its own chips to meet preferred pins, where that costs nothing.
func (s *solver) prefer() {
	for mesh, shape := range s.Meshes {
		limit := s.total
		for _, preferred := range shape.Preferred {
			best := s.lift(mesh)
			starts := s.embedder.open(s.planOf(preferred), best.image, shape.Need, false)
			result := s.embedder.restarting(starts, s.after(50_000*int64(shape.size())), func(image []int) bool {
				s.spend(6 * s.embedder.pairs)
				s.put(mesh, embedding{image, s.priceOf(shape, image)})
				free := s.total <= limit
				if turned := s.lift(mesh); free {
					best = embedding{slices.Clone(image), turned.cost}
				}
				return free
			})
			if s.put(mesh, best); result == satisfied {
				break
			}
		}
	}
}
