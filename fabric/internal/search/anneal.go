package search

import (
	"math/bits"
	"slices"
)

// annealer improves the placement on a board by local moves, some of them uphill.
type annealer struct {
	*solver
	tolerant bool // a mesh that fits nowhere is placed with pairs short
	widest   cost // the most links that anything asks for

	best       []embedding
	bestAbsent int
	bestTotal  cost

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
	}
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
			a.retile(mesh, other)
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

// trade gives mesh the chips of a like mesh that touches other. Along a chain of meshes
// it reverses all those between the two, which changes only the connections at the ends.
func (a *annealer) trade(mesh, other int, leeway cost) {
	a.countLinks(a.placed[other].image)
	target := nobody
	if len(a.near) > 0 {
		target = a.near[a.pick(len(a.near))]
	}
	a.clearLinks()
	if target == nobody || target == mesh || target == other || a.Meshes[target] != a.Meshes[mesh] {
		return
	}
	beyond, chained := a.findChain(other, mesh, target)
	if !chained || a.pick(8) == 0 {
		a.chain = append(a.chain[:0], mesh, target)
	} else if beyond != nobody && leeway < brokenEnergy && a.touches(mesh, other) && a.touches(target, beyond) && !a.touches(mesh, beyond) {
		return // it would break a connection and mend none
	}
	for _, member := range a.chain {
		a.evict(member)
	}
	for i, member := range a.chain {
		a.put(member, a.undo[len(a.chain)-1-i].was)
	}
}

// findChain walks from first, away from its partner before, up to last.
// It also returns the partner beyond last, if there is one.
func (a *annealer) findChain(before, first, last int) (beyond int, ok bool) {
	a.chain = a.chain[:0]
	for mesh := first; len(a.chain) < len(a.Meshes); {
		partners := a.partners[mesh]
		if a.spend(3); len(partners) > 2 || !a.has(mesh) {
			break
		}
		a.chain = append(a.chain, mesh)
		beyond = nobody
		if i := slices.IndexFunc(partners, func(p partner) bool { return p.mesh != before }); i >= 0 {
			beyond = partners[i].mesh
		}
		if mesh == last {
			for i, member := range a.chain {
				if a.Meshes[member] != a.Meshes[a.chain[len(a.chain)-1-i]] {
					return nobody, false
				}
			}
			return beyond, true
		}
		if beyond == nobody || beyond == first {
			break
		}
		before, mesh = mesh, beyond
	}
	return nobody, false
}

func (a *annealer) touches(mesh, other int) bool {
	defer a.clearLinks()
	a.countLinks(a.placed[mesh].image)
	return a.toMesh[other] > 0
}
