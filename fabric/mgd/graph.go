// Package mgd reads Tenstorrent's Mesh Graph Descriptors: the .textproto files
// in which a tt-metal job states the meshes it wants and the links between them.
//
// [Load] and [Parse] check a descriptor and flatten it into a [Graph], with nested
// graphs, layouts, express patterns and pinning patterns all expanded.
package mgd

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/fabric/internal/input"
)

// Graph is the logical system that a descriptor asks for.
type Graph struct {
	File        string
	Arch        string // "wormhole_b0", "blackhole" or "quasar"
	Meshes      []Mesh // meshes and switches, by ascending ID
	Connections []Connection
	Pinnings    []Pinning
	Warnings    []Warning
	// Lanes is how many links fit one of the ports by which a chip reaches another mesh. As in tt-metal, it is the
	// count of the file's first mesh descriptor. 0 stands for the count of Meshes[0].
	Lanes int
}

// Mesh is a grid of chips. Chip ids run row by row from 0.
type Mesh struct {
	ID     int    // as in the file; counted depth first where nested graphs repeat an id
	Name   string // of the descriptor it is an instance of
	Switch bool

	Rows, Cols int
	// WrapY joins the last row to the first, and WrapX the last column to the first.
	// A RING of one or two chips is a line, and leaves them false.
	WrapY, WrapX bool
	// HostRows by HostCols equal tiles cover the grid. Each is a host rank, and lies within one host.
	HostRows, HostCols int

	Channels Channels // what each of Pairs asks for
	Express  []Pair   // pairs that are linked beyond the grid's own
}

// Pair is two chips of one mesh, with A less than B.
type Pair struct{ A, B int }

// Policy says what happens when there are fewer links than asked for.
type Policy string

// The policies.
const (
	Strict  Policy = "STRICT"  // all the links are needed
	Relaxed Policy = "RELAXED" // fewer links degrade the fabric
)

// Channels is a number of links and how firmly it is meant.
type Channels struct {
	Count     int
	Policy    Policy
	Defaulted bool // the file gave no policy
}

// Connection asks for links, in total, between two ends that share no mesh.
type Connection struct {
	A, B     End
	Channels Channels
	AssignZ  bool // assign_z_direction
}

// AnyChip is the Chip of an [End] whose links may land on any chip.
const AnyChip = -1

// End is one chip, one mesh, or all the meshes of a nested graph.
type End struct {
	Meshes []int // indexes into Graph.Meshes
	Chip   int   // a chip of the only mesh, or AnyChip
}

// Pinning holds each of some chips of one mesh to any of some positions.
type Pinning struct {
	Mesh      int // index into Graph.Meshes
	Chips     []int
	Positions []Position
	Revision  string // "" on all boards, else only on "BH_REV_AB", "BH_REV_C" or "WH"
	Line      int
}

// Position is the place of a chip within any host.
type Position struct{ Tray, Location int }

// Warning is something in a descriptor that does not stop it from being used.
type Warning struct {
	Code    string // a finding code, such as "unknown-field"
	File    string
	Line    int // 0 for the file as a whole
	Message string
}

// String returns "file:line: message".
func (w Warning) String() string { return input.At(w.File, w.Line, w.Message) }

// Chips returns the number of chips in all meshes.
func (g *Graph) Chips() int {
	total := 0
	for i := range g.Meshes {
		total += g.Meshes[i].Chips()
	}
	return total
}

// Index returns where the mesh with the given ID stands in g.Meshes.
func (g *Graph) Index(id int) (index int, ok bool) {
	return slices.BinarySearchFunc(g.Meshes, id, func(m Mesh, id int) int { return cmp.Compare(m.ID, id) })
}

// Chips returns the number of chips in the mesh.
func (m *Mesh) Chips() int { return m.Rows * m.Cols }

// Rank returns the host rank that a chip belongs to.
func (m *Mesh) Rank(chip int) int {
	return chip/m.Cols/(m.Rows/m.HostRows)*m.HostCols + chip%m.Cols/(m.Cols/m.HostCols)
}

// Pairs returns every pair that must be linked, once: the grid's, then Express.
func (m *Mesh) Pairs() []Pair {
	pairs := make([]Pair, 0, 2*m.Chips()+len(m.Express))
	for chip := range m.Chips() {
		row, col := chip/m.Cols, chip%m.Cols
		if col+1 < m.Cols {
			pairs = append(pairs, Pair{chip, chip + 1})
		}
		if col == 0 && m.WrapX {
			pairs = append(pairs, Pair{chip, chip + m.Cols - 1})
		}
		if row+1 < m.Rows {
			pairs = append(pairs, Pair{chip, chip + m.Cols})
		}
		if row == 0 && m.WrapY {
			pairs = append(pairs, Pair{chip, chip + (m.Rows-1)*m.Cols})
		}
	}
	return append(pairs, m.Express...)
}

// onGrid reports whether the grid itself links the pair.
func (m *Mesh) onGrid(p Pair) bool {
	down, across := p.B/m.Cols-p.A/m.Cols, p.B%m.Cols-p.A%m.Cols
	return down == 0 && (across == 1 || m.WrapX && across == m.Cols-1) ||
		across == 0 && (down == 1 || m.WrapY && down == m.Rows-1)
}
