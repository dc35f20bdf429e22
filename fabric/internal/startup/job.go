// Package startup holds the rules by which tt-metal starts a job of several processes, or aborts:
// which links between meshes get a port, which cabling it refuses, and where a Galaxy's corners must be.
//
// The rules were read in tt-metal's source, and never run:
//
//   - tt_metal/fabric/control_plane.cpp at 47db84b9, from gather_intermesh_cables_for_exit_nodes
//     to validate_requested_intermesh_connections: assign.go and faces.go.
//   - tt_metal/fabric/mesh_graph.cpp at 41291b81: the ports in mesh.go.
//   - tools/scaleout/src/generate_rank_bindings.cpp: the corners in mesh.go.
//
// bounds.go has what follows from them for a search, and must change with them.
package startup

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

// Job is a descriptor as start-up sees it. Meshes are indexes into the descriptor's, and chips are logical.
// It serves one goroutine.
type Job struct {
	Graph   *mgd.Graph
	Lanes   int      // of every port
	Borders []Border // by their meshes
	// BorderOf gives each connection's border, or NoBorder if an end is a group of meshes, which tt-metal does not run.
	BorderOf []int

	first   []int  // by mesh: its place in chips
	chips   []chip // of all meshes
	queue   []*Bundle
	waiting []int // borders that have bundles left, while the queue is made
	left    []int // by border: what remains of Count
}

// NoBorder is the border of a connection to which no rule applies.
const NoBorder = -1

// Border is two meshes that the descriptor connects.
type Border struct {
	Meshes [2]int // the low side, and the high
	Count  int    // of its connection between whole meshes, or 0
	OnlyZ  bool   // one of its connections has assign_z_direction

	named [2][]int // by side, ascending: the chips that its other connections name
}

// Bundle is all the live links between two chips of a border.
type Bundle struct {
	Chips [2]int // of the low side, and of the high
	Width int

	// Set by [Job.Assign].
	Links      int // that got a port
	Directions [2]Direction
	Refusal    Refusal

	border  int
	earlier *Bundle // of the same chip, while faces are checked
}

type chip struct {
	ports       Directions
	peers, used [directions]int32 // by port: the mesh that it serves, and its lanes in use
	allowance   int               // the counts of the connections that name it on their low side
	left        int               // what remains of that
	latest      *Bundle
	named       bool
}

// NewJob needs a graph whose connections name only meshes and chips that it has.
func NewJob(g *mgd.Graph) *Job {
	j := &Job{Graph: g, Lanes: cmp.Or(g.Lanes, g.Meshes[0].Channels.Count), BorderOf: make([]int, len(g.Connections))}
	if len(g.Connections) == 0 {
		return j
	}
	j.chips = make([]chip, 0, g.Chips())
	for i := range g.Meshes {
		j.first = append(j.first, len(j.chips))
		for _, ports := range portsOf(&g.Meshes[i]) {
			j.chips = append(j.chips, chip{ports: ports})
		}
	}
	var order []int
	for i, c := range g.Connections {
		j.BorderOf[i] = NoBorder
		if len(c.A.Meshes)+len(c.B.Meshes) == 2 {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		x, _ := j.ends(a)
		y, _ := j.ends(b)
		return slices.Compare(x[:], y[:])
	})
	for _, connection := range order {
		j.add(connection)
	}
	for i := range j.Borders {
		slices.Sort(j.Borders[i].named[0])
		slices.Sort(j.Borders[i].named[1])
	}
	j.left = make([]int, len(j.Borders))
	return j
}

// add takes the connections in the order of their borders.
func (j *Job) add(connection int) {
	c := &j.Graph.Connections[connection]
	meshes, chips := j.ends(connection)
	if len(j.Borders) == 0 || j.Borders[len(j.Borders)-1].Meshes != meshes {
		j.Borders = append(j.Borders, Border{Meshes: meshes})
	}
	j.BorderOf[connection] = len(j.Borders) - 1
	b := &j.Borders[len(j.Borders)-1]
	b.OnlyZ = b.OnlyZ || c.AssignZ
	if chips[0] == mgd.AnyChip {
		b.Count = max(b.Count, c.Channels.Count)
		return
	}
	b.named = [2][]int{append(b.named[0], chips[0]), append(b.named[1], chips[1])}
	j.chip(meshes[0], chips[0]).named, j.chip(meshes[1], chips[1]).named = true, true
	j.chip(meshes[0], chips[0]).allowance += c.Channels.Count
}

// ends returns the meshes and chips of a connection that has a border, the low side first.
func (j *Job) ends(connection int) (meshes, chips [2]int) {
	a, b := j.Graph.Connections[connection].A, j.Graph.Connections[connection].B
	if a.Meshes[0] > b.Meshes[0] {
		a, b = b, a
	}
	return [2]int{a.Meshes[0], b.Meshes[0]}, [2]int{a.Chip, b.Chip}
}

// Border returns the border that has these meshes as its low and its high side.
func (j *Job) Border(low, high int) (int, bool) {
	return slices.BinarySearchFunc(j.Borders, [2]int{low, high}, func(b Border, meshes [2]int) int {
		return cmp.Or(b.Meshes[0]-meshes[0], b.Meshes[1]-meshes[1])
	})
}

func (j *Job) chip(mesh, logical int) *chip { return &j.chips[j.first[mesh]+logical] }

// Ports returns the ports that a chip has for other meshes.
func (j *Job) Ports(mesh, logical int) Directions { return j.chip(mesh, logical).ports }
