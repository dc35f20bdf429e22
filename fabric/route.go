package fabric

import (
	"errors"
	"fmt"
)

// ErrNoRoute means that one of two chips is gone, or that no links join their meshes.
var ErrNoRoute = errors.New("no route")

// Direction is the way that a hop leaves a chip.
type Direction string

// The directions.
const (
	Here    Direction = "C" // the chip is the destination
	North   Direction = "N" // to the row before
	South   Direction = "S" // to the row after
	East    Direction = "E" // to the column after
	West    Direction = "W" // to the column before
	Express Direction = "Z" // over an express link
	Exit    Direction = "X" // to another mesh
)

// Hop is one step of a route.
type Hop struct {
	Link
	Direction Direction
	// VC is a virtual channel that keeps all routes together free of deadlock.
	// It is 0 or 1 on a route within a mesh.
	VC int
}

// vcsPerMesh is how many virtual channels the routes within a mesh use.
const vcsPerMesh = 2

// Route returns the hops from one live chip to another, and none from a chip to itself.
// All planes take the same hops, each on its own lane. The error matches [ErrNoRoute]
// unless the descriptor has no such chip.
//
// A whole mesh routes as tt-metal does: to the right row first, over express links where it would,
// then east or west, the shorter way round a ring. With a dead express pair it keeps to the grid,
// and with any other dead pair or chip it routes by breadth-first search.
// Between meshes a route takes the fewest crossings, and leaves each mesh by the nearest exit.
//
// Routes are worked out on demand. Their caches take at most 64 MiB, and a flag for each
// mesh with express routes and each mesh that it sends to.
func (f *Fabric) Route(from, to Node) ([]Hop, error) {
	var hops []Hop
	err := f.walk(from, to, func(h Hop) bool {
		hops = append(hops, h)
		return true
	})
	return hops, err
}

// Next returns an entry of the routing tables: the first hop of [Fabric.Route].
// From a chip to itself that has the direction [Here], and no lanes.
//
// On a torus or over express links, a chip along a route to another mesh may have another exit in
// its own table. Where virtual channels matter, follow Route rather than a chain of Next.
func (f *Fabric) Next(from, to Node) (Hop, error) {
	first := Hop{Link: Link{From: from, To: to}, Direction: Here}
	err := f.walk(from, to, func(h Hop) bool {
		first = h
		return false
	})
	if err != nil {
		return Hop{}, err
	}
	return first, nil
}

// walk visits the hops of a route until visit returns false.
func (f *Fabric) walk(from, to Node, visit func(Hop) bool) error {
	at, end, err := f.endpoints(from, to)
	if err != nil {
		return err
	}
	// Each layer has virtual channels of its own. Even layers cross only to meshes later in
	// order and odd layers only to earlier ones, so no cycle of waits can span meshes.
	// tt-metal uses bubble flow control on rings instead, which does not cover such cycles.
	layer := 0
	for at.mesh != end.mesh {
		exit := f.nearestExit(at, end.mesh)
		if !f.walkMesh(at, exit.from.chip, layer, visit) {
			return nil
		}
		if later := f.meshes[exit.to.mesh].order > f.meshes[at.mesh].order; later != (layer%2 == 0) {
			layer++
		}
		if !visit(Hop{f.link(exit), Exit, layer * vcsPerMesh}) {
			return nil
		}
		at = exit.to
	}
	f.walkMesh(at, end.chip, layer, visit)
	return nil
}

// walkMesh visits the hops to a chip of the same mesh, and reports whether it got there.
func (f *Fabric) walkMesh(at slot, target, layer int, visit func(Hop) bool) bool {
	m, start := &f.meshes[at.mesh], at.chip
	var detours []detourStep
	if m.level != nil && start != target {
		detours = f.detours(slot{at.mesh, target})
	}
	if m.express != nil {
		for row, vc := range m.express.route(start/m.Cols, target/m.Cols) {
			next := row*m.Cols + start%m.Cols
			if !visit(Hop{f.link(m.portTo(start, next)), m.direction(start, next), layer*vcsPerMesh + vc}) {
				return false
			}
			start = next
		}
	}
	for chip := start; chip != target; {
		var p port
		var vc int
		if detours == nil {
			p, vc = m.gridHop(start, chip, target)
		} else {
			p, vc = m.ports[chip][detours[chip].port], detours[chip].vc()
		}
		if !visit(Hop{f.link(p), m.direction(chip, p.to.chip), layer*vcsPerMesh + vc}) {
			return false
		}
		chip = p.to.chip
	}
	return true
}

func (f *Fabric) endpoints(from, to Node) (a, b slot, err error) {
	var ends [2]slot
	for i, n := range [2]Node{from, to} {
		mesh, ok := f.graph.Index(n.Mesh)
		if !ok || n.Chip < 0 || n.Chip >= f.meshes[mesh].Chips() {
			return a, b, fmt.Errorf("the descriptor has no chip %v", n)
		}
		if !f.meshes[mesh].live[n.Chip] {
			return a, b, fmt.Errorf("%w from %v to %v: %v is gone", ErrNoRoute, from, to, n)
		}
		ends[i] = slot{mesh, n.Chip}
	}
	if f.meshes[ends[0].mesh].island != f.meshes[ends[1].mesh].island {
		return a, b, fmt.Errorf("%w from %v to %v: no connections lead from mesh %d to mesh %d", ErrNoRoute, from, to, from.Mesh, to.Mesh)
	}
	return ends[0], ends[1], nil
}
