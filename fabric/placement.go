package fabric

import (
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

// Node is a logical chip.
type Node struct {
	Mesh int // the mesh's id
	Chip int // row by row from 0
}

// String returns a name such as "M0D5".
func (n Node) String() string { return fmt.Sprintf("M%dD%d", n.Mesh, n.Chip) }

// Placement gives every logical chip of a descriptor a physical chip of its own.
// It never changes, so goroutines may share it.
type Placement struct {
	graph    *mgd.Graph
	chips    [][]cluster.Chip // by mesh index and logical chip, as they were when placed
	findings []Finding
	doubts   []Finding // those that no survey can repeat: what the search left unproven
	toHealth repairs
}

// Chip returns the physical chip of a node, or false if the descriptor has no such node.
func (p *Placement) Chip(n Node) (cluster.Chip, bool) {
	mesh, ok := p.graph.Index(n.Mesh)
	if !ok || n.Chip < 0 || n.Chip >= len(p.chips[mesh]) {
		return cluster.Chip{}, false
	}
	return p.chips[mesh][n.Chip], true
}

// Findings returns what [Map] found: links that are short, and warnings about ranks and the inputs.
// A placement from [ReadPlacement] has none.
func (p *Placement) Findings() []Finding { return slices.Clone(p.findings) }
