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

// run settles one preference after another: whether no link need be missing, the hosts, and then the links.
// Its verdict is NoFit or Undecided.
func (b *beam) run() Verdict {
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
	return Undecided
}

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
		b.width = 1
		if result := b.widen(hosts, ceiling, steps); result != satisfied {
			low, proven = hosts+1, result == exhausted
		}
	}
}

// widen sweeps ever wider beams, until one finds a placement or leaves nothing out, or the next would take too many steps.
func (b *beam) widen(hosts int, ceiling cost, steps int64) outcome {
	const growth = 3
	for deadline := b.after(steps); ; {
		b.width *= growth
		start := b.steps
		found, whole := b.sweep(hosts, ceiling, deadline)
		if found != nil {
			for i, id := range found {
				b.put(b.order[i], b.candidates[id].embedding)
			}
			b.best.keep(b.ranked())
			b.load(nil)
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
