package show

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// view is a plan as it is drawn. A plan that failed has one too.
type view struct {
	*plan.Plan
	placed bool // false if there is no placement, not even a nearest one
	meshes []meshView
	joins  []*join
	hosts  []string // of the placed chips, in order of appearance
	hostOf map[string]int
}

type meshView struct {
	*mgd.Mesh
	planes   int
	chips    []chipView
	supplies map[mgd.Pair]supply
	state    state // the worst of its chips and pairs
}

type chipView struct {
	fabric.Site
	gone, exit bool
}

// join is all the links that connections count between two meshes, or that a placement uses between two hosts.
type join struct {
	a, b  int // indexes of meshes or hosts, a less than b
	pairs map[[2]fabric.Node]int
	worst supply // of the connections that it serves
}

type state int

const (
	full state = iota
	short
	dead
)

// supply is links found and wanted.
type supply struct {
	have, want int
	state      state
}

// supply sets the links found against those wanted. Without a placement it returns what is wanted.
func (v *view) supply(have int, want mgd.Channels) supply {
	switch {
	case !v.placed:
		return supply{want.Count, want.Count, full}
	case have >= want.Count:
		return supply{have, want.Count, full}
	case have > 0:
		return supply{have, want.Count, short}
	}
	return supply{0, want.Count, dead}
}

func (s supply) String() string {
	if s.state == full {
		return strconv.Itoa(s.have)
	}
	return fmt.Sprintf("%d/%d", s.have, s.want)
}

func newView(p *plan.Plan) *view {
	v := &view{Plan: p, placed: len(p.Report.Meshes) > 0, hostOf: map[string]int{}}
	live := p.LiveLinks()
	for i := range p.Graph.Meshes {
		m := meshView{Mesh: &p.Graph.Meshes[i], supplies: map[mgd.Pair]supply{}}
		m.chips = make([]chipView, m.Chips())
		if v.placed {
			m.planes = p.Report.Meshes[i].Planes
			for chip, site := range p.Report.Meshes[i].Chips {
				m.chips[chip].Site = site
				if _, known := v.hostOf[site.Host]; !known {
					v.hostOf[site.Host], v.hosts = len(v.hosts), append(v.hosts, site.Host)
				}
			}
		}
		for _, pair := range m.Pairs() {
			a, b := fabric.Node{Mesh: m.ID, Chip: pair.A}, fabric.Node{Mesh: m.ID, Chip: pair.B}
			m.supplies[pair] = v.supply(live[a][b], m.Channels)
			m.state = max(m.state, m.supplies[pair].state)
		}
		v.meshes = append(v.meshes, m)
	}
	for _, f := range p.Report.Findings {
		if f.Code == codes.ChipMissing {
			mesh, _ := p.Graph.Index(f.Between[0].Mesh)
			v.meshes[mesh].chips[f.Between[0].Chip].gone, v.meshes[mesh].state = true, dead
		}
	}
	v.findJoins(live)
	return v
}

// joinSet collects joins by their ends.
type joinSet map[[2]int]*join

// note returns the join of a and b, which serves something that has this supply.
func (joins joinSet) note(a, b int, s supply) *join {
	key := [2]int{min(a, b), max(a, b)}
	if joins[key] == nil {
		joins[key] = &join{key[0], key[1], map[[2]fabric.Node]int{}, s}
	}
	if s.state > joins[key].worst.state {
		joins[key].worst = s
	}
	return joins[key]
}

func (joins joinSet) sorted() []*join {
	return slices.SortedFunc(maps.Values(joins), func(x, y *join) int { return cmp.Or(cmp.Compare(x.a, y.a), cmp.Compare(x.b, y.b)) })
}

func (v *view) findJoins(live plan.LiveLinks) {
	joins, counted := joinSet{}, v.countedLinks()
	for _, c := range v.Graph.Connections {
		found := join{pairs: live.Serving(v.Graph, c)}
		have, isShort := counted[[2]fabric.Node{v.firstNode(c.A), v.firstNode(c.B)}]
		if !isShort || len(c.A.Meshes)+len(c.B.Meshes) > 2 {
			have = found.links()
		}
		s := v.supply(have, c.Channels)
		if !v.placed || s.state == dead {
			joins.note(c.A.Meshes[0], c.B.Meshes[0], s)
			continue
		}
		for ends, links := range found.pairs {
			if ends[0].Mesh > ends[1].Mesh {
				slices.Reverse(ends[:])
			}
			a, _ := v.Graph.Index(ends[0].Mesh)
			b, _ := v.Graph.Index(ends[1].Mesh)
			joins.note(a, b, s).pairs[ends] = links
			v.meshes[a].chips[ends[0].Chip].exit, v.meshes[b].chips[ends[1].Chip].exit = true, true
		}
	}
	v.joins = joins.sorted()
}

// countedLinks returns the links of what is short between two meshes or chips, by its ends. Those without a port are left out.
func (v *view) countedLinks() map[[2]fabric.Node]int {
	counted := map[[2]fabric.Node]int{}
	for _, f := range v.Report.Findings {
		if f.Code != codes.LinksShort || len(f.Between[0].Meshes)+len(f.Between[1].Meshes) > 2 {
			continue
		}
		var ends [2]fabric.Node
		for i, end := range f.Between {
			ends[i] = fabric.Node{Mesh: end.Mesh, Chip: end.Chip}
			if len(end.Meshes) > 0 {
				ends[i].Chip = mgd.AnyChip
			}
		}
		counted[ends] = f.Have
	}
	return counted
}

func (v *view) firstNode(e mgd.End) fabric.Node {
	return fabric.Node{Mesh: v.Graph.Meshes[e.Meshes[0]].ID, Chip: e.Chip}
}

func (j *join) links() (total int) {
	for _, links := range j.pairs {
		total += links
	}
	return total
}

// shown returns what a join's label says: its shortfall if it has one, and else all its links.
func (j *join) shown() supply {
	if j.worst.state != full || len(j.pairs) == 0 {
		return j.worst
	}
	return supply{have: j.links()}
}

// shape describes a mesh's grid, as in "8x4 torus XY".
func shape(m *mgd.Mesh) string {
	text := fmt.Sprintf("%dx%d", m.Rows, m.Cols)
	if m.WrapX || m.WrapY {
		text += " torus "
	}
	if m.WrapX {
		text += "X"
	}
	if m.WrapY {
		text += "Y"
	}
	if len(m.Express) > 0 {
		text += " express"
	}
	if m.Switch {
		text += " switch"
	}
	return text
}

// headline is the verdict in one line.
func (v *view) headline() string {
	size := fmt.Sprintf("%s in %s", plural(v.Graph.Chips(), "chip"), plural(len(v.meshes), "mesh"))
	switch {
	case v.Report.Status == fabric.Undecided:
		return fmt.Sprintf("undecided: the search for a place for %s gave up", size)
	case !v.placed:
		return fmt.Sprintf("%s: no place for %s", v.Report.Status, size)
	}
	return fmt.Sprintf("%s: %s on %s%s", v.Report.Status, size, plural(len(v.hosts), "host"), v.faults())
}

// faults sums up what is missing, as in "; 1 chip gone, 2 pairs short of links".
func (v *view) faults() string {
	var chips, deadPairs, shortPairs, connections int
	for _, f := range v.Report.Findings {
		switch {
		case f.Code == codes.ChipMissing:
			chips++
		case f.Code != codes.LinksShort:
		case f.Between[0].Mesh != f.Between[1].Mesh:
			connections++
		case f.Have == 0:
			deadPairs++
		default:
			shortPairs++
		}
	}
	text, separator, without := "", "; ", "dead"
	if lacksShape(v.Report.Findings) {
		without = "not cabled"
	}
	for _, fault := range []struct {
		count      int
		noun, what string
	}{{chips, "chip", "gone"}, {deadPairs, "pair", without}, {shortPairs, "pair", "short"}, {connections, "connection", "short"}} {
		if fault.count > 0 {
			text, separator = text+separator+plural(fault.count, fault.noun)+" "+fault.what, ", "
		}
	}
	return text
}

// lacksShape reports whether the pairs that have no links may never have had any.
func lacksShape(findings []fabric.Finding) bool {
	return slices.ContainsFunc(findings, func(f fabric.Finding) bool { return f.Code == codes.ShapeMismatch })
}

func (v *view) describeCluster() string {
	size := sizeOf(v.Cluster)
	if v.Ideal {
		return "ideal (perfect, made to fit): " + size
	}
	return size
}
