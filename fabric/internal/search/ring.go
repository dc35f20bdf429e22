package search

import "slices"

// chainOrder returns the meshes in order if their connections make one chain or one ring, and else nil.
// A ring is cut at the connection that wants the fewest links.
func (s *solver) chainOrder() (order []int, closed bool) {
	if slices.ContainsFunc(s.Connections, func(c Connection) bool { return len(c.A.Meshes)+len(c.B.Meshes) > 2 }) ||
		slices.ContainsFunc(s.partners, func(partners []partner) bool { return len(partners) > 2 }) {
		return nil, false
	}
	first, before := slices.IndexFunc(s.partners, func(partners []partner) bool { return len(partners) < 2 }), noMesh
	closed = first < 0
	if closed {
		least := 0
		for mesh, partners := range s.partners {
			for _, p := range partners {
				if first < 0 || p.Want < least {
					first, before, least = mesh, p.mesh, p.Want
				}
			}
		}
	}
	for mesh := first; len(order) == 0 || mesh != first; {
		order = append(order, mesh)
		i := slices.IndexFunc(s.partners[mesh], func(p partner) bool { return p.mesh != before })
		if i < 0 {
			break
		}
		before, mesh = mesh, s.partners[mesh][i].mesh
	}
	if len(order) < len(s.Meshes) {
		return nil, false
	}
	return order, closed
}

// run settles one preference after another: the ranks that are off their seats, whether no link need be missing,
// the hosts, and then the links. Its verdict is NoFit or Undecided.
func (b *beam) run() Verdict {
	if len(b.rates) > 1 {
		if b.best.placed == nil && b.widenAnew(len(b.room), unacceptable-1, 2*b.shortBudget) == exhausted {
			return NoFit
		}
		if b.best.placed == nil {
			return Undecided
		}
		b.withFewestOff()
	}
	healthSettled := b.onFewestHosts(0, b.shortBudget)
	if b.best.placed != nil && b.best.total == 0 {
		if healthSettled {
			b.proof = NoneBetter
		}
		return Undecided
	}
	if healthSettled {
		b.proof = NoneHealthy
	}
	hostsSettled := b.onFewestHosts(unacceptable-1, 2*b.shortBudget)
	if b.best.placed == nil {
		if hostsSettled {
			return NoFit
		}
		return Undecided
	}
	result, deadline := satisfied, b.after(4*b.shortBudget)
	for result == satisfied && b.best.total > 0 {
		result = b.widen(b.best.hosts, b.best.total-1, deadline-b.steps)
	}
	if result == exhausted && healthSettled && hostsSettled {
		b.proof = NoneBetter
	}
	if result == cutShort {
		b.splice(b.bestOff(), 1)
	}
	return Undecided
}

// withFewestOff improves the best placement until as few ranks are off their seats as it can manage,
// and holds later sweeps to that number. Splices mend a tour locally; only a sweep finds another way through the pods.
func (b *beam) withFewestOff() {
	low := b.fewestOff()
	b.splice(low, 0)
	for tried, deadline := false, b.after(6*b.shortBudget); low < b.bestOff() && !b.past(deadline); tried = true {
		// The bound is often met, and prunes the most. Failing that, the gap is halved.
		if b.maxOff = low; tried {
			b.maxOff = (low + b.bestOff()) / 2
		}
		if b.widenAnew(len(b.room), unacceptable-1, 2*b.shortBudget) == satisfied {
			b.splice(low, 0)
		} else {
			low = b.maxOff + 1
		}
	}
	b.maxOff = b.bestOff()
}

// bestOff returns the ranks of the best placement that are off their seats, less those that are so on every candidate.
func (b *beam) bestOff() int { return b.best.off - b.alwaysOff }

// onFewestHosts looks for a placement that costs no more than a ceiling, on as few hosts as it can.
// It reports whether it ruled out all on fewer, or all if it has none.
func (b *beam) onFewestHosts(ceiling cost, steps int64) (proven bool) {
	// The fewest are tried first, with the given steps, then all, and then the gap is halved.
	low, high := b.fewestHosts(), len(b.room)
	hosts := low
	for proven = true; ; hosts, steps = high, b.shortBudget {
		if b.best.placed != nil && b.best.total <= ceiling {
			high = b.best.hosts - 1
			if hosts > low {
				hosts = (low + high) / 2
			}
		}
		if low > high {
			return proven
		}
		if result := b.widenAnew(hosts, ceiling, steps); result != satisfied {
			low, proven = hosts+1, result == exhausted
		}
	}
}

// offer keeps the placement on some candidates, if it is the best so far.
func (b *beam) offer(tour []int) {
	for i, id := range tour {
		b.put(b.order[i], b.candidates[id].embedding)
	}
	b.best.keep(b.ranked())
	b.load(nil)
}

func (b *beam) widenAnew(hosts int, ceiling cost, steps int64) outcome {
	b.width = 1
	return b.widen(hosts, ceiling, steps)
}

// widen sweeps ever wider beams, until one finds a placement or leaves nothing out, or the next would take too many steps.
func (b *beam) widen(hosts int, ceiling cost, steps int64) outcome {
	const growth = 3
	for deadline := b.after(steps); ; {
		b.width *= growth
		start := b.steps
		found, whole := b.sweep(hosts, ceiling, deadline)
		if found != nil {
			b.offer(found)
			b.maxOff = b.bestOff()
			b.width /= growth
			return satisfied
		}
		if whole {
			return exhausted
		}
		if b.past(deadline - (b.steps-start)*growth*2/3) {
			return cutShort
		}
	}
}
