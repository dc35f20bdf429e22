package search

import "math/bits"

// annealer improves the placement of a solver by local moves, some of them uphill.
type annealer struct {
	*solver
	tolerant  bool // a mesh that fits nowhere is placed with pairs short
	reseating bool // meshes are placed on their seats where they can be
	widest    cost // the most links that anything asks for

	best       []embedding
	bestAbsent int
	bestTotal  cost
	improvedAt int64

	retiling, swapping int64 // steps, shared out evenly

	undo      []lifted
	conflicts []int
	chain     []int
	seen      marks // chips
	involved  marks // meshes
}

type lifted struct {
	mesh int
	was  embedding
}

func (s *solver) newAnnealer() *annealer {
	a := &annealer{solver: s, bestAbsent: len(s.Meshes) + 1, seen: newMarks(len(s.Host)), involved: newMarks(len(s.Meshes))}
	for _, shape := range s.Meshes {
		a.widest = max(a.widest, shape.price(0)/unacceptable)
	}
	for _, c := range s.Connections {
		a.widest = max(a.widest, c.price(0)/unacceptable)
	}
	return a
}

func (a *annealer) valid() bool { return a.bestAbsent == 0 && a.bestTotal < unacceptable }

// brokenEnergy is what one broken connection weighs.
const brokenEnergy = 1 << 10

// energy is what moves are judged by. Until a placement is valid, only validity counts.
func (a *annealer) energy() cost {
	energy := brokenEnergy * cost(a.broken+4*a.absent)
	energy += a.total / unacceptable * brokenEnergy / a.widest / 2
	if a.valid() {
		energy += a.total % unacceptable * brokenEnergy / a.widest
	}
	return energy
}

func (a *annealer) record() {
	if a.absent < a.bestAbsent || a.absent == a.bestAbsent && a.total < a.bestTotal {
		a.best, a.bestAbsent, a.bestTotal = append(a.best[:0], a.placed...), a.absent, a.total
		a.spend(len(a.placed))
		a.improvedAt = a.steps
	}
}

// refine runs for at most so many steps, and loads the best placement.
// It stops sooner if a third of them bring nothing.
func (a *annealer) refine(steps int64) {
	a.record()
	for range 3 {
		start := a.steps
		a.run(steps/3, 0)
		if a.improvedAt <= start {
			break
		}
	}
	a.load(a.best)
}

// run moves meshes for so many steps, or until a whole placement costs no more than goal.
func (a *annealer) run(steps int64, goal cost) {
	a.record()
	a.retiling, a.swapping = 0, 0
	for deadline := a.after(steps); !a.past(deadline) && (a.bestAbsent > 0 || a.bestTotal > goal); {
		start, leeway := a.steps, a.leeway()
		ceiling := a.energy() + leeway
		mesh, other := a.pickConflict()
		spent := a.move(mesh, other, leeway)
		if a.energy() <= ceiling {
			a.record()
		} else {
			a.revert()
		}
		*spent += a.steps - start
	}
}

// leeway returns how far uphill the next move may go. The chance falls exponentially with the size.
func (a *annealer) leeway() cost {
	return cost(bits.LeadingZeros64(a.random.Uint64())) * brokenEnergy / 6
}

// move moves a mesh, towards other if that is one. It returns the count to which its steps are to be added.
func (a *annealer) move(mesh, other int, leeway cost) (spent *int64) {
	a.undo = a.undo[:0]
	if other != noMesh && a.has(mesh) && a.retiling >= a.swapping {
		a.swap(mesh, other, leeway)
		return &a.swapping
	}
	if other == noMesh || !a.has(mesh) || a.pick(2) == 0 || !a.slide(mesh, other) {
		a.retile(mesh, other)
	}
	return &a.retiling
}

// pickConflict picks a mesh to move and, if it has one, a placed mesh that it should touch.
// Three times in four it picks from what is absent or lacks links.
func (a *annealer) pickConflict() (mesh, other int) {
	threshold := unacceptable
	if a.broken == 0 && a.absent == 0 {
		threshold = 1
	}
	a.conflicts = a.conflicts[:0]
	a.spend(20)
	if a.pick(4) > 0 {
		a.spend((len(a.Meshes) + len(a.Connections)) / 2)
		for mesh, e := range a.placed {
			if e.image == nil || e.cost >= threshold {
				a.conflicts = append(a.conflicts, mesh)
			}
		}
		for i := range a.Connections {
			if c := &a.Connections[i]; a.have[i] < c.Want && c.price(a.have[i]) >= threshold && a.pending[i] == 0 {
				a.conflicts = append(a.conflicts, len(a.Meshes)+i)
			}
		}
	}
	at := a.pick(len(a.Meshes) + len(a.Connections))
	if len(a.conflicts) > 0 {
		at = a.conflicts[a.pick(len(a.conflicts))]
	}
	if at < len(a.Meshes) {
		return at, noMesh
	}
	c := &a.Connections[at-len(a.Meshes)]
	mesh, other = c.A.Meshes[a.pick(len(c.A.Meshes))], c.B.Meshes[a.pick(len(c.B.Meshes))]
	if a.pick(2) == 0 {
		mesh, other = other, mesh
	}
	if !a.has(other) {
		return other, noMesh
	}
	return mesh, other
}

func (a *annealer) evict(mesh int) embedding {
	was := a.lift(mesh)
	a.undo = append(a.undo, lifted{mesh, was})
	return was
}

func (a *annealer) revert() {
	for _, l := range a.undo {
		a.lift(l.mesh)
	}
	for _, l := range a.undo {
		if l.was.image != nil {
			a.put(l.mesh, l.was)
		}
	}
}
