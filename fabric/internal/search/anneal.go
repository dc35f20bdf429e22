package search

import (
	"math/bits"
)

// annealer improves the placement on a board by local moves, some of them uphill.
type annealer struct {
	*solver
	tolerant bool // a mesh that fits nowhere is placed with pairs short
	widest   cost // the most links that anything asks for

	best       []embedding
	bestAbsent int
	bestTotal  cost
	improvedAt int64

	undo     []lifted
	troubles []int
	chain    []int
	seen     marks // chips
	involved marks // meshes
}

type lifted struct {
	mesh int
	was  embedding
}

func (s *solver) newAnnealer(tolerant bool) *annealer {
	a := &annealer{solver: s, tolerant: tolerant, bestAbsent: len(s.Meshes) + 1, seen: newMarks(len(s.Host)), involved: newMarks(len(s.Meshes))}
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

// refine runs for at most so many steps, and leaves the best placement on the board.
// It stops sooner if a third of them bring nothing.
func (a *annealer) refine(steps int64) {
	a.record()
	for range 3 {
		start := a.steps
		if a.run(steps/3, 0); a.improvedAt <= start {
			break
		}
	}
	a.load(a.best)
}

// run moves meshes for so many steps, or until a whole placement costs no more than goal.
func (a *annealer) run(steps int64, goal cost) {
	a.record()
	var retiling, trading int64 // steps, shared out evenly
	for deadline := a.after(steps); !a.past(deadline) && (a.bestAbsent > 0 || a.bestTotal > goal); {
		before, start := a.energy(), a.steps
		// An uphill move of twice the size is half as likely again.
		ceiling := before + cost(bits.LeadingZeros64(a.random.Uint64()))*brokenEnergy/6
		a.undo = a.undo[:0]
		mesh, other := a.trouble()
		spent := &trading
		if other == nobody || !a.has(mesh) || retiling < trading {
			spent = &retiling
			if other == nobody || !a.has(mesh) || a.pick(2) == 0 || !a.slide(mesh, other) {
				a.retile(mesh, other)
			}
		} else {
			a.trade(mesh, other, ceiling-before)
		}
		if a.energy() <= ceiling {
			a.record()
		} else {
			a.revert()
		}
		*spent += a.steps - start
	}
}

// trouble picks a mesh to move and, if it has one, a placed mesh that it should touch.
// Mostly it picks where the board is worst.
func (a *annealer) trouble() (mesh, other int) {
	threshold := unacceptable
	if a.broken == 0 && a.absent == 0 {
		threshold = 1
	}
	a.troubles = a.troubles[:0]
	a.spend(20)
	if a.pick(4) > 0 {
		a.spend((len(a.Meshes) + len(a.Connections)) / 2)
		for mesh, e := range a.placed {
			if e.image == nil || e.cost >= threshold {
				a.troubles = append(a.troubles, mesh)
			}
		}
		for i := range a.Connections {
			if c := &a.Connections[i]; a.have[i] < c.Want && c.price(a.have[i]) >= threshold && a.pending[i] == 0 {
				a.troubles = append(a.troubles, len(a.Meshes)+i)
			}
		}
	}
	at := a.pick(len(a.Meshes) + len(a.Connections))
	if len(a.troubles) > 0 {
		at = a.troubles[a.pick(len(a.troubles))]
	}
	if at < len(a.Meshes) {
		return at, nobody
	}
	c := &a.Connections[at-len(a.Meshes)]
	mesh, other = c.A.Meshes[a.pick(len(c.A.Meshes))], c.B.Meshes[a.pick(len(c.B.Meshes))]
	if a.pick(2) == 0 {
		mesh, other = other, mesh
	}
	if !a.has(other) {
		return other, nobody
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
