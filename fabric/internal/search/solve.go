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

// A short budget is roughly a tenth of a second on small hardware.
const (
	baseBudget        = 30_000_000
	baseBudgetPerChip = 5_000
	solveBudgets      = 128 // the short budgets after which Solve gives up
)

type solver struct {
	*assignment
	embedder    *embedder
	catalog     *catalog // the latest, if any was needed
	patterns    map[*Shape]*pattern
	kindSizes   []int
	everything  []int
	shortBudget int64
	limit       int64 // the deadline of the whole search
	proof       Proof
	seating     bool // ranks that are off their seats count
}

func newSolver(ctx context.Context, p *Problem, budgets int64) *solver {
	b := &budget{ctx: ctx, random: rand.NewPCG(1, 2)}
	s := &solver{assignment: &assignment{budget: b}, patterns: map[*Shape]*pattern{}, kindSizes: make([]int, len(p.Kind))}
	for _, kind := range p.Kind {
		s.kindSizes[kind]++
	}
	return s.variant(p, baseBudget+baseBudgetPerChip*int64(len(p.Host)), budgets)
}

// variant returns a solver for a problem with the same kinds of chips. The two share their count of steps.
func (s *solver) variant(p *Problem, shortBudget, budgets int64) *solver {
	v := &solver{
		assignment: newAssignment(s.budget, p), embedder: newEmbedder(s.budget, &p.Hardware), patterns: s.patterns,
		kindSizes: s.kindSizes, everything: make([]int, len(p.Host)), shortBudget: shortBudget, limit: s.after(budgets * shortBudget),
		seating: s.seating,
	}
	for chip := range v.everything {
		v.everything[chip] = chip
	}
	return v
}

func (s *solver) patternOf(shape *Shape) *pattern {
	if s.patterns[shape] == nil {
		s.patterns[shape] = newPattern(shape, s.kindSizes)
		s.spend(200 * shape.size())
	}
	return s.patterns[shape]
}

// solve finds a valid placement, and then one that lacks as few links as it can manage.
func (s *solver) solve() Verdict {
	verdict := s.decide()
	if verdict == Fits {
		s.polish()
	}
	return verdict
}

// Probe is a brief Solve that gives only the verdict.
func Probe(ctx context.Context, p *Problem) Verdict {
	return newSolver(ctx, p, 1).decide()
}

// SolveBriefly is a Solve that seats no shape, and gives up far sooner: after a short budget, or about
// so many steps if that is more. There is a placement if it fits.
func SolveBriefly(ctx context.Context, p *Problem, steps int64) (Placement, Verdict) {
	s := newSolver(ctx, p, 1)
	s.limit, s.shortBudget = max(s.limit, steps), min(max(steps/2, s.shortBudget/4), s.shortBudget)
	verdict := s.place()
	if s.err != nil {
		return nil, Undecided
	}
	return s.placement(), verdict
}

// Nearest returns the placement that lacks the fewest links of those it tries, or nil
// if it finds none that keeps to ranks and pins. It also reports whether that one is valid.
func Nearest(ctx context.Context, p *Problem) (Placement, bool) {
	s := newSolver(ctx, p, solveBudgets)
	if s.spareChips() < 0 || !s.approximate() {
		return nil, false
	}
	return s.placement(), s.total < unacceptable
}

// approximate reports whether it placed every mesh, with links missing or not.
func (s *solver) approximate() bool {
	a := s.newAnnealer()
	if len(s.Meshes) > 1 {
		a.fill(s.after(s.shortBudget + 200_000*int64(len(s.Meshes))))
		a.refine(s.annealing())
	}
	a.tolerant = true
	a.force(s.shortBudget)
	if len(s.Meshes) > 1 {
		a.refine(s.annealing())
	}
	return s.absent == 0 && s.err == nil
}

// annealing returns the steps to spend on an improvement. A small problem has few placements to try.
func (s *solver) annealing() int64 {
	chips := int64(min(len(s.Host), 1<<10))
	return min(2*s.shortBudget, 1000*chips*chips*int64(len(s.Meshes)))
}

func (s *solver) placement() (chips Placement) {
	for _, e := range s.placed {
		chips = append(chips, e.image)
	}
	return chips
}

// decide leaves a valid placement in the assignment, if it finds one.
func (s *solver) decide() Verdict {
	if s.spareChips() < 0 || !s.portsSuffice() {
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

// takeInOrder tries the chips as they are numbered, since generated hardware is numbered in the order of the meshes.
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
	e.open(s.patternOf(shape), image, 1, true)
	placed := 0
	for ; placed < len(image) && e.admits(placed, image[placed]); placed++ {
		e.account(placed, image[placed], +1)
		e.holder[image[placed]] = placed
	}
	return placed == len(image) && e.layoutBinds()
}

func (s *solver) decideOne() Verdict {
	p := s.patternOf(s.Meshes[0])
	found, result := s.embedder.exact(p, s.everything, p.Need, s.limit)
	switch result {
	case satisfied:
		s.put(0, found)
		return Fits
	case exhausted:
		return NoFit
	case cutShort:
	}
	return Undecided
}

// decideMany tries a greedy fill, and then gives the selector and the annealer turns of growing length.
func (s *solver) decideMany() Verdict {
	if !s.hostsCanJoin() || !s.shapesCanFit(false) {
		return NoFit
	}
	a := s.newAnnealer()
	a.fill(s.after(s.shortBudget / 4))
	if s.absent == 0 && s.total == 0 {
		return Fits
	}
	s.load(nil)

	var sel *selector
	var resume []embedding
	tooMany := false
	for turn := s.shortBudget; !s.past(s.limit); turn = min(2*turn, (s.limit-s.steps)/2+s.shortBudget) {
		if sel == nil || !sel.complete && !tooMany {
			s.catalog, tooMany = s.listCandidates(2 * turn)
			if s.catalog == nil {
				s.catalog = s.sampleCandidates(turn)
			}
			sel = newSelector(s.assignment, s.catalog, false)
			if sel.complete && !sel.canPack(turn/2) {
				return NoFit
			}
		}
		found, result := sel.run(turn)
		if result == satisfied {
			s.load(found)
			return Fits
		}
		if result == exhausted && sel.complete {
			return NoFit
		}

		if s.pick(2) == 0 {
			s.load(resume)
		}
		a.fill(s.after(turn))
		a.run(turn, unacceptable-1)
		if a.valid() {
			s.load(a.best)
			return Fits
		}
		resume = slices.Clone(s.placed)
		s.load(nil)
	}
	return Undecided
}

// shapesCanFit looks for a shape that would not fit even alone. If full, it may lack no link.
func (s *solver) shapesCanFit(full bool) bool {
	checked := map[*Shape]bool{}
	deadline := s.after(s.shortBudget)
	for _, shape := range s.Meshes {
		if !checked[shape] && !s.past(deadline) {
			checked[shape] = true
			if _, result := s.embedder.exact(s.patternOf(shape), s.everything, shape.least(full), s.shortBudget/2); result == exhausted {
				return false
			}
		}
	}
	return true
}

// polish tries to make the valid placement in the assignment lack fewer links.
func (s *solver) polish() {
	if s.total == 0 {
		return
	}
	if len(s.Meshes) == 1 {
		p, best := s.patternOf(s.Meshes[0]), s.lift(0)
		if wide := s.embedder.widest(p, s.everything, p.Need+1, 2*s.shortBudget); wide.image != nil && wide.cost < best.cost {
			best = wide
		}
		s.put(0, s.embedder.improve(p, s.everything, best, s.shortBudget))
		return
	}
	valid := slices.Clone(s.placed)
	if s.catalog != nil {
		s.load(nil)
		found, result := newSelector(s.assignment, s.catalog, true).run(s.shortBudget / 2)
		if result == satisfied {
			s.load(found)
			return
		}
		if result == exhausted && s.catalog.complete {
			s.proof = max(s.proof, NoneHealthy)
		}
		s.load(valid)
	}
	s.newAnnealer().refine(s.annealing())
}

// prefer turns each mesh on its own chips to meet preferred pins, where that costs nothing.
func (s *solver) prefer() {
	for mesh, shape := range s.Meshes {
		limit := s.total
		for _, preferred := range shape.Preferred {
			best := s.lift(mesh)
			starts := s.embedder.open(s.patternOf(preferred), best.image, shape.Need, false)
			result := s.embedder.restarting(starts, s.after(50_000*int64(shape.size())), func(image []int) bool {
				s.spend(6 * s.embedder.pairs)
				s.put(mesh, embedding{image, s.priceOf(shape, image)})
				free := s.total <= limit && s.ranksOff(shape, image) <= s.ranksOff(shape, best.image)
				if turned := s.lift(mesh); free {
					best = embedding{slices.Clone(image), turned.cost}
				}
				return free
			})
			s.put(mesh, best)
			if result == satisfied {
				break
			}
		}
	}
}
