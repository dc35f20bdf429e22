package search

// place leaves the best placement that it finds in the assignment, with its meshes turned as the rules need.
//
// The search goes by a bound on each connection's links. Some orientation of the meshes usually
// reaches it, and then all that was proven stands. Otherwise the search goes on by the exact cost.
func (s *solver) place() Verdict {
	verdict := s.optimise()
	if verdict != Fits {
		return verdict
	}
	s.prefer()
	if s.Job == nil || len(s.Job.Borders) == 0 {
		return Fits
	}
	x := &exactSearch{solver: s, bound: s.ranked()}
	proof := s.proof
	x.offer(x.bound.total)
	if !x.done() {
		verdict = x.run()
	}
	switch {
	case verdict != Fits:
		return verdict
	case x.done():
		s.proof = proof
	case x.noneHealthy || x.bound.total > 0 && proof >= NoneHealthy:
		s.proof = NoneHealthy
	default:
		s.proof = Unproven
	}
	x.steady()
	s.load(x.best.placed)
	return Fits
}

// steady prefers, among placements as good as the best, the one whose mirror images lose the fewest links.
func (x *exactSearch) steady() {
	x.load(x.best.placed)
	o := x.newOrienter()
	least := o.steady(x.after(x.shortBudget))
	x.best.placed = o.chosen
	if least == 0 || least == unlimited {
		return
	}
	x.selectWith(x.best.total == 0, x.shortBudget, func() bool {
		if x.best.beats(x.ranked()) {
			return false
		}
		o := x.newOrienter()
		if o.descend(x.after(x.shortBudget/16)) > x.best.total {
			return false
		}
		if risk := o.steady(x.after(x.shortBudget / 8)); risk < least {
			least, x.best.placed = risk, o.chosen
		}
		return least == 0
	})
}

// exactSearch looks for a placement whose exact cost reaches that of the best one by the bound.
type exactSearch struct {
	*solver
	bound, best ranked
	noneHealthy bool
}

func (x *exactSearch) done() bool { return x.best.placed != nil && !x.bound.beats(x.best) }

// offer orients the placement in the assignment, and keeps it if it is the best so far.
// It says whether some orientation costs no more than a goal.
func (x *exactSearch) offer(goal cost) outcome {
	o, r, result := x.newOrienter(), x.ranked(), satisfied
	r.total = o.descend(x.after(x.shortBudget))
	copy(r.placed, o.chosen)
	if r.total > goal {
		if result = o.exhaust(goal, x.after(x.shortBudget/4)); result == satisfied {
			r.total, r.placed = o.price(), o.chosen
		}
	}
	if r.total < unacceptable {
		x.best.keep(r)
	}
	return result
}

// run looks for any valid placement if there is none yet, and then for a healthy one if the bound allows that.
func (x *exactSearch) run() Verdict {
	for turn := x.shortBudget; x.best.placed == nil; turn = min(2*turn, (x.limit-x.steps)/2+x.shortBudget) {
		if x.selectUpTo(unacceptable-1, turn) == exhausted {
			return NoFit
		}
		if x.best.placed == nil && x.past(x.limit) {
			return Undecided
		}
	}
	if x.best.total > 0 && x.bound.total == 0 {
		x.noneHealthy = x.selectUpTo(0, 2*x.shortBudget) == exhausted
	}
	return Fits
}

// selectUpTo looks for a placement whose exact cost is within a goal: 0, or any that is valid.
func (x *exactSearch) selectUpTo(goal cost, steps int64) outcome {
	sure := true
	result := x.selectWith(goal == 0, steps, func() bool {
		result := x.offer(goal)
		sure = sure && result != cutShort
		return result == satisfied
	})
	if result == exhausted && (!sure || !x.catalog.complete) {
		return cutShort
	}
	return result
}

// selectWith puts the selector's placements in the assignment, one after another, until one is accepted.
func (x *exactSearch) selectWith(full bool, steps int64, accept func() bool) outcome {
	x.load(nil)
	if x.catalog == nil || !x.catalog.complete {
		if x.catalog, _ = x.listCandidates(steps); x.catalog == nil {
			x.catalog = x.sampleCandidates(steps)
		}
	}
	sel := newSelector(x.assignment, x.catalog, full)
	sel.accept = accept
	_, result := sel.run(steps)
	return result
}
