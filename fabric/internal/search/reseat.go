package search

// offEnergy is what a rank that is off its seat weighs with the annealer.
const offEnergy = brokenEnergy / 2

// reseat improves a placement that has ranks off their seats, whatever its connections.
// The annealer gains most on large problems, and the selector settles small ones.
func (s *solver) reseat(best *ranked) {
	s.load(best.placed)
	s.newAnnealer().runSeating(best)
	s.load(nil)
	if c, _ := s.listCandidates(s.shortBudget / 2); c != nil {
		for deadline := s.after(s.shortBudget); best.off > 0 && s.selectSeated(c, best, best.off-1, false, deadline-s.steps); {
		}
		if best.total > 0 {
			s.selectSeated(c, best, best.off, true, s.shortBudget/2)
		}
	}
	if best.total > 0 {
		s.load(best.placed)
		a := s.newAnnealer()
		a.record() // from now on missing links count
		a.runSeating(best)
		s.load(nil)
	}
}

// selectSeated reports whether the selector finds a better placement with at most so many ranks off. If full, it may lack no link.
func (s *solver) selectSeated(c *catalog, best *ranked, off int, full bool, steps int64) bool {
	sel := newSelector(s.assignment, c, full)
	sel.limited, sel.spareOff = true, off
	found, result := sel.run(steps)
	if result != satisfied {
		return false
	}
	s.load(found)
	defer s.load(nil)
	return best.keep(s.ranked())
}

// runSeating is run with the ranks that are off their seats in the energy. It stops when half an annealing brings nothing.
func (a *annealer) runSeating(best *ranked) {
	a.reseating = true
	off, patience := best.off, a.annealing()/2
	for end, deadline := a.after(8*patience), a.after(patience); !a.past(min(end, deadline)) && (best.off > 0 || a.valid() && best.total > 0); {
		start, leeway := a.steps, a.leeway()
		ceiling := a.energy() + leeway
		mesh, other := a.pickConflict()
		spent := a.move(mesh, other, leeway)
		change := 0
		for _, l := range a.undo {
			change += a.ranksOff(a.Meshes[l.mesh], a.placed[l.mesh].image) - a.ranksOff(a.Meshes[l.mesh], l.was.image)
		}
		if a.energy()+offEnergy*cost(change) > ceiling {
			a.revert()
		} else if off += change; off <= best.off && a.absent == 0 && a.total < unacceptable && best.keep(a.ranked()) {
			deadline = a.after(patience)
		}
		*spent += a.steps - start
	}
}
