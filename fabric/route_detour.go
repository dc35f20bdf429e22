package fabric

import "slices"

// A faulty mesh ranks its chips breadth first from a root, the lowest live one, so that every hop goes
// up (towards the root) or down. Routes that go up and then down cannot deadlock. With two virtual
// channels a route may do that twice, which leaves nearly every shortest path open.
//
// The phases are those four legs, counted back from the destination.
const (
	lastDown = iota
	lastUp
	firstDown
	firstUp
)

// detourStep is one chip's entry for one destination.
type detourStep struct {
	port  int32 // index into the chip's ports
	hops  int32 // to the destination
	phase int8
}

func (s detourStep) vc() int {
	if s.phase >= firstDown {
		return 0
	}
	return 1
}

// detours returns every chip's entry for a live target in a faulty mesh.
func (f *Fabric) detours(target slot) []detourStep {
	return f.detourMemo.get(target, func() []detourStep { return f.meshes[target.mesh].detoursTo(target.chip) })
}

// detoursTo searches outwards from the target, and gives each chip the first legal hop that reaches it.
//
// No chip is left out: the root's shortest paths only go down, and all other chips can at worst go up.
func (m *liveMesh) detoursTo(target int) []detourStep {
	steps := slices.Repeat([]detourStep{{hops: -1}}, m.Chips())
	steps[target].hops = 0
	queue := append(make([]int, 0, m.Chips()), target)
	for i := 0; i < len(queue); i++ {
		via := queue[i]
		for _, back := range m.ports[via] {
			chip, hops, phase := back.to.chip, steps[via].hops+1, steps[via].phase
			if up := m.level[via] < m.level[chip]; up != (phase == lastUp || phase == firstUp) {
				phase++
			}
			switch {
			case phase > firstUp:
				continue
			case steps[chip].hops < 0:
				queue = append(queue, chip)
			case steps[chip].hops != hops:
				continue
			default:
				// Of equally short hops, dimension order's spreads the load best.
				if usual, _ := m.gridStep(chip, chip, target); via != usual {
					continue
				}
			}
			port := slices.IndexFunc(m.ports[chip], func(p port) bool { return p.to.chip == via })
			steps[chip] = detourStep{int32(port), hops, phase}
		}
	}
	return steps
}
