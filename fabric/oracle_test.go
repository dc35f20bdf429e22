package fabric

import (
	"cmp"
	"math"
	"slices"

	"github.com/crillab/gophersat/solver"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/mgd"
)

// oracle states a mapping as a SAT problem. It has its own reading of the rules, and shares no code with Map.
type oracle struct {
	chips     []cluster.Chip
	links     map[[2]int]int // by two chips, in both orders
	on        [][][]int      // by mesh, logical chip and chip: the variable for placing it there
	variables int
	rules     []solver.PBConstr
}

// satisfiable says whether g has a valid placement on c. If whole, it may lack no link.
// It is undecided once the ports have ruled out so many solutions.
func satisfiable(g *mgd.Graph, c *cluster.Cluster, whole bool, maxSolutions int) search.Verdict {
	need := func(want mgd.Channels) int {
		if whole || want.Policy == mgd.Strict {
			return want.Count
		}
		return 1
	}
	o := &oracle{chips: c.Chips, links: map[[2]int]int{}, on: make([][][]int, len(g.Meshes))}
	for _, l := range c.Links {
		o.links[[2]int{l.A.Chip, l.B.Chip}]++
		o.links[[2]int{l.B.Chip, l.A.Chip}]++
	}
	for mesh, m := range g.Meshes {
		o.addMesh(mesh, &m, need(m.Channels))
		pins := slices.DeleteFunc(slices.Clone(g.Pinnings), func(pin mgd.Pinning) bool { return pin.Mesh != mesh })
		if len(pins) == 0 {
			o.addCorners(mesh, &m)
		}
		o.addPins(mesh, pins)
	}
	for chip := range c.Chips {
		o.rules = append(o.rules, solver.AtMost(column(slices.Concat(o.on...), chip), 1))
	}
	for _, connection := range g.Connections {
		lanes := math.MaxInt
		if a, b := connection.A.Meshes, connection.B.Meshes; len(a)+len(b) == 2 {
			lanes = cmp.Or(g.Lanes, g.Meshes[0].Channels.Count)
			o.addFaces(a[0], b[0], &g.Meshes[b[0]])
			o.addFaces(b[0], a[0], &g.Meshes[a[0]])
		}
		o.addConnection(connection, need(connection.Channels), lanes)
	}
	// Ports go by a greedy order, so each solution is put to the model, and ruled out if it fails.
	s := solver.New(solver.ParsePBConstrs(o.rules))
	for range maxSolutions {
		if s.Solve() != solver.Sat {
			return search.NoFit
		}
		ports, others := o.portsOf(g, s.Model())
		if ports.gives(need) {
			return search.Fits
		}
		s.AppendClause(solver.NewClause(solver.IntsToLits(others...)))
	}
	return search.Undecided
}

// portsOf returns a solution's ports, and literals of which one holds wherever the connected meshes lie otherwise.
func (o *oracle) portsOf(g *mgd.Graph, model []bool) (ports *portModel, others []int32) {
	at, live := map[slot]int{}, pairLinks{}
	for _, c := range g.Connections {
		for _, mesh := range []int{c.A.Meshes[0], c.B.Meshes[0]} {
			for x, on := range o.on[mesh] {
				if _, known := at[slot{mesh, x}]; !known {
					chip := slices.IndexFunc(on, func(v int) bool { return model[v-1] })
					at[slot{mesh, x}], others = chip, append(others, int32(-on[chip]))
				}
			}
		}
	}
	for x, a := range at {
		for y, b := range at {
			if links := o.links[[2]int{a, b}]; x.mesh < y.mesh && links > 0 {
				live[[2]slot{x, y}] = links
			}
		}
	}
	return modelPorts(g, live), others
}

// addCorners keeps the corners of a mesh of whole Galaxies at location 1.
func (o *oracle) addCorners(mesh int, m *mgd.Mesh) {
	for x, on := range o.on[mesh] {
		if row, col := x/m.Cols, x%m.Cols; m.Rows > 1 && m.Cols > 1 && m.Chips()%32 == 0 && row%(m.Rows-1) == 0 && col%(m.Cols-1) == 0 {
			o.anyOf(where(on, func(chip int) bool { return o.chips[chip].Revision == "" || o.chips[chip].Location == 1 }))
		}
	}
}

// addFaces lets no chip of one mesh have links to two chips of one rank of another.
func (o *oracle) addFaces(near, far int, m *mgd.Mesh) {
	for rank := range m.HostRows * m.HostCols {
		inRank := make([]int, len(o.chips))
		for chip := range inRank {
			inRank[chip] = o.variable()
			for x, on := range o.on[far] {
				if m.Rank(x) == rank {
					o.anyOf([]int{inRank[chip]}, -on[chip])
				}
			}
		}
		for chip := range o.chips {
			faces := where(inRank, func(other int) bool { return o.links[[2]int{chip, other}] > 0 })
			for i, a := range faces {
				for _, b := range faces[:i] {
					for _, v := range column(o.on[near], chip) {
						o.anyOf([]int{-a, -b}, -v)
					}
				}
			}
		}
	}
}

func (o *oracle) variable() int {
	o.variables++
	return o.variables
}

// anyOf requires at least one of all the literals to hold.
func (o *oracle) anyOf(literals []int, more ...int) {
	o.rules = append(o.rules, solver.PropClause(slices.Concat(literals, more)...))
}

// where returns the variables of a logical chip for the chips that pass.
func where(on []int, pass func(chip int) bool) (variables []int) {
	for chip, v := range on {
		if pass(chip) {
			variables = append(variables, v)
		}
	}
	return variables
}

// column returns the variables that put any of some logical chips on a chip.
func column(logical [][]int, chip int) (variables []int) {
	for _, on := range logical {
		variables = append(variables, on[chip])
	}
	return variables
}

func (o *oracle) addMesh(mesh int, m *mgd.Mesh, need int) {
	on := make([][]int, m.Chips())
	for x := range on {
		for range o.chips {
			on[x] = append(on[x], o.variable())
		}
		o.anyOf(on[x])
		o.rules = append(o.rules, solver.AtMost(slices.Clone(on[x]), 1))
	}
	o.on[mesh] = on
	pairs := m.Pairs()
	for x := range on {
		for y := range on {
			paired, together := slices.Contains(pairs, mgd.Pair{A: min(x, y), B: max(x, y)}), x != y && m.Rank(x) == m.Rank(y)
			if !paired && !together {
				continue
			}
			for a, v := range on[x] {
				o.anyOf(where(on[y], func(b int) bool {
					return (!paired || o.links[[2]int{a, b}] >= need) && (!together || o.chips[a].Host == o.chips[b].Host)
				}), -v)
			}
		}
	}
}

// addPins takes pinnings of one chip each.
func (o *oracle) addPins(mesh int, pins []mgd.Pinning) {
	if len(pins) == 0 {
		return
	}
	lists := func(pin mgd.Pinning, chip int) bool {
		return slices.Contains(pin.Positions, mgd.Position{Tray: o.chips[chip].Tray, Location: o.chips[chip].Location})
	}
	obeying := func(pin mgd.Pinning) []int {
		return where(o.on[mesh][pin.Chips[0]], func(chip int) bool { return lists(pin, chip) })
	}
	pins = slices.DeleteFunc(pins, func(pin mgd.Pinning) bool { return obeying(pin) == nil })
	alternatives, obeyingAny := false, []int{}
	for x, on := range o.on[mesh] {
		alternatives = alternatives || where(on, func(chip int) bool {
			return !slices.ContainsFunc(pins, func(pin mgd.Pinning) bool { return pin.Chips[0] == x && !lists(pin, chip) })
		}) == nil
	}
	for _, pin := range pins {
		obeyingAny = append(obeyingAny, obeying(pin)...)
		if !alternatives {
			o.anyOf(obeying(pin))
		}
		for _, on := range o.on[mesh] { // a pinning binds if the mesh covers one of its positions
			for _, v := range where(on, func(chip int) bool { return lists(pin, chip) }) {
				if !slices.Contains(obeying(pin), v) {
					o.anyOf(obeying(pin), -v)
				}
			}
		}
	}
	slices.Sort(obeyingAny)
	o.anyOf(slices.Compact(obeyingAny))
}

func (o *oracle) addConnection(c mgd.Connection, need, lanes int) {
	logical := func(e mgd.End) (on [][]int) {
		if e.Chip != mgd.AnyChip {
			return o.on[e.Meshes[0]][e.Chip : e.Chip+1]
		}
		for _, mesh := range e.Meshes {
			on = append(on, o.on[mesh]...)
		}
		return on
	}
	var counted, weights []int
	for a := range o.chips {
		for b := range o.chips {
			if links := o.links[[2]int{a, b}]; links > 0 {
				v := o.variable()
				o.anyOf(column(logical(c.A), a), -v)
				o.anyOf(column(logical(c.B), b), -v)
				counted, weights = append(counted, v), append(weights, min(links, lanes))
			}
		}
	}
	o.rules = append(o.rules, solver.GtEq(counted, weights, need))
}
