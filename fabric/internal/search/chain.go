package search

import "slices"

// swap gives mesh the chips of a like mesh that touches other. Along a chain of meshes
// it reverses all those between the two, which changes only the connections at the ends.
func (a *annealer) swap(mesh, other int, leeway cost) {
	a.countLinks(a.placed[other].image)
	target := noMesh
	if len(a.near) > 0 {
		target = a.near[a.pick(len(a.near))]
	}
	a.clearLinks()
	if target == noMesh || target == mesh || target == other || a.Meshes[target] != a.Meshes[mesh] {
		return
	}
	beyond, chained := a.findChain(other, mesh, target)
	if !chained || a.pick(8) == 0 {
		a.chain = append(a.chain[:0], mesh, target)
	} else if beyond != noMesh && leeway < brokenEnergy && a.touches(mesh, other) && a.touches(target, beyond) && !a.touches(mesh, beyond) {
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
		a.spend(3)
		if len(partners) > 2 || !a.has(mesh) {
			break
		}
		a.chain = append(a.chain, mesh)
		beyond = noMesh
		if i := slices.IndexFunc(partners, func(p partner) bool { return p.mesh != before }); i >= 0 {
			beyond = partners[i].mesh
		}
		if mesh == last {
			for i, member := range a.chain {
				if a.Meshes[member] != a.Meshes[a.chain[len(a.chain)-1-i]] {
					return noMesh, false
				}
			}
			return beyond, true
		}
		if beyond == noMesh || beyond == first {
			break
		}
		before, mesh = mesh, beyond
	}
	return noMesh, false
}

func (a *annealer) touches(mesh, other int) bool {
	defer a.clearLinks()
	a.countLinks(a.placed[mesh].image)
	return a.toMesh[other] > 0
}

// slide finds mesh new chips next to its old ones. Each mesh along the chain behind it
// takes the chips of the one before, up to a mesh whose own chips the chain can spare.
func (a *annealer) slide(mesh, other int) bool {
	shape := a.Meshes[mesh]
	a.findChain(other, mesh, noMesh)
	if unlike := slices.IndexFunc(a.chain, func(member int) bool { return a.Meshes[member] != shape }); unlike >= 0 {
		a.chain = a.chain[:unlike]
	}
	if len(a.chain) < 2 {
		return false
	}
	last := len(a.chain) - 1
	if a.pick(2) == 0 {
		for last = 1 + a.pick(last); last+1 < len(a.chain); last++ {
			if a.touches(a.chain[last-1], a.chain[last+1]) || !a.touches(a.chain[last], a.chain[last+1]) {
				break
			}
		}
	}
	seed := a.beside(mesh)
	if a.owner[seed] != noMesh && a.owner[seed] != a.chain[last] {
		return false
	}
	for _, member := range a.chain[:last+1] {
		a.evict(member)
	}
	for i, member := range a.chain[1 : last+1] {
		a.put(member, a.undo[i].was)
	}
	a.placeIn(mesh, a.ball(seed, 2*shape.size()+4, shape.Ranks == 1, true), false)
	return true
}
