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
)

// view is a plan as it is drawn. It comes from the report and the cluster, so a plan that failed has one too.
type view struct {
	*plan.Plan
	placed bool // false if there is no placement, not even a nearest one
	meshes []meshView
	joins  []join
	hosts  []string // of the placed chips, in order of appearance
	hostOf map[string]int
}

type meshView struct {
	*mgd.Mesh
	planes int
	chips  []chipView
	links  map[mgd.Pair]int // live links of every pair that the mesh asks for
	hosts  []int
	state  state // the worst of its chips and pairs
}

type chipView struct {
	fabric.Site
	gone, exit bool
}

// join is all the links that connections count between two meshes.
type join struct {
	a, b  int // mesh indexes, a less than b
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
type supply struct{ have, want int }

func (s supply) state() state {
	switch {
	case s.have >= s.want:
		return full
	case s.have > 0:
		return short
	}
	return dead
}

func (s supply) String() string {
	if s.state() == full {
		return strconv.Itoa(s.have)
	}
	return fmt.Sprintf("%d/%d", s.have, s.want)
}

// spot is a logical chip by the index of its mesh.
type spot struct{ mesh, chip int }

// outLink is a live link from a chip of some mesh to another mesh.
type outLink struct {
	chip int
	to   spot
}

func newView(p *plan.Plan) *view {
	v := &view{Plan: p, placed: len(p.Report.Meshes) > 0, hostOf: map[string]int{}}
	spots := map[uint64]spot{}
	for i := range p.Graph.Meshes {
		m := meshView{Mesh: &p.Graph.Meshes[i], links: map[mgd.Pair]int{}}
		m.chips = make([]chipView, m.Chips())
		for _, pair := range m.Pairs() {
			m.links[pair] = 0
		}
		if v.placed {
			m.planes = p.Report.Meshes[i].Planes
			for chip, site := range p.Report.Meshes[i].Chips {
				m.chips[chip], spots[site.UniqueID] = chipView{Site: site, gone: true}, spot{i, chip}
				m.hosts = append(m.hosts, v.host(site.Host))
			}
			slices.Sort(m.hosts)
			m.hosts = slices.Compact(m.hosts)
		}
		v.meshes = append(v.meshes, m)
	}
	v.findJoins(v.countLinks(spots))
	for i := range v.meshes {
		m := &v.meshes[i]
		for pair := range m.links {
			m.state = max(m.state, v.supply(m, pair).state())
		}
		if slices.ContainsFunc(m.chips, func(c chipView) bool { return c.gone }) {
			m.state = dead
		}
	}
	return v
}

func (v *view) host(name string) int {
	if _, known := v.hostOf[name]; !known {
		v.hostOf[name], v.hosts = len(v.hosts), append(v.hosts, name)
	}
	return v.hostOf[name]
}

// supply returns what a pair has. Without a placement that is what it asks for.
func (v *view) supply(m *meshView, pair mgd.Pair) supply {
	if !v.placed {
		return supply{m.Channels.Count, m.Channels.Count}
	}
	return supply{m.links[pair], m.Channels.Count}
}

func (v *view) node(x spot) fabric.Node { return fabric.Node{Mesh: v.meshes[x.mesh].ID, Chip: x.chip} }

// countLinks marks the live chips, counts the links within meshes, and returns those that leave each mesh.
func (v *view) countLinks(spots map[uint64]spot) [][]outLink {
	for _, chip := range v.Cluster.Chips {
		if x, ok := spots[chip.UniqueID]; ok {
			v.meshes[x.mesh].chips[x.chip].gone = false
		}
	}
	leaving := make([][]outLink, len(v.meshes))
	for _, link := range v.Cluster.Links {
		a, hasA := spots[v.Cluster.Chips[link.A.Chip].UniqueID]
		b, hasB := spots[v.Cluster.Chips[link.B.Chip].UniqueID]
		switch {
		case !hasA || !hasB:
		case a.mesh != b.mesh:
			leaving[a.mesh], leaving[b.mesh] = append(leaving[a.mesh], outLink{a.chip, b}), append(leaving[b.mesh], outLink{b.chip, a})
		default:
			pair, links := mgd.Pair{A: min(a.chip, b.chip), B: max(a.chip, b.chip)}, v.meshes[a.mesh].links
			if _, wanted := links[pair]; wanted {
				links[pair]++
			}
		}
	}
	return leaving
}

func (v *view) findJoins(leaving [][]outLink) {
	joins := map[[2]int]*join{}
	note := func(a, b int, s supply) *join {
		key := [2]int{min(a, b), max(a, b)}
		if joins[key] == nil {
			joins[key] = &join{key[0], key[1], map[[2]fabric.Node]int{}, s}
		}
		if s.state() > joins[key].worst.state() {
			joins[key].worst = s
		}
		return joins[key]
	}
	for _, c := range v.Graph.Connections {
		pairs, have := linksOf(c, leaving)
		if !v.placed {
			have = c.Channels.Count
		}
		if len(pairs) == 0 {
			note(c.A.Meshes[0], c.B.Meshes[0], supply{have, c.Channels.Count})
		}
		for ends, links := range pairs {
			a, b := ends[0], ends[1]
			if a.mesh > b.mesh {
				a, b = b, a
			}
			note(a.mesh, b.mesh, supply{have, c.Channels.Count}).pairs[[2]fabric.Node{v.node(a), v.node(b)}] = links
			v.meshes[a.mesh].chips[a.chip].exit, v.meshes[b.mesh].chips[b.chip].exit = true, true
		}
	}
	for j := range maps.Values(joins) {
		v.joins = append(v.joins, *j)
	}
	slices.SortFunc(v.joins, func(x, y join) int { return cmp.Or(cmp.Compare(x.a, y.a), cmp.Compare(x.b, y.b)) })
}

// linksOf returns the live links that count for a connection, by pair and in all.
func linksOf(c mgd.Connection, leaving [][]outLink) (pairs map[[2]spot]int, total int) {
	pairs = map[[2]spot]int{}
	inB := map[int]bool{}
	for _, mesh := range c.B.Meshes {
		inB[mesh] = true
	}
	for _, mesh := range c.A.Meshes {
		for _, link := range leaving[mesh] {
			if inB[link.to.mesh] && (c.A.Chip == mgd.AnyChip || c.A.Chip == link.chip && c.B.Chip == link.to.chip) {
				pairs[[2]spot{{mesh, link.chip}, link.to}]++
				total++
			}
		}
	}
	return pairs, total
}

// shown returns what a join's label says: its shortfall if it has one, and else all its links.
func (j *join) shown() supply {
	if j.worst.state() != full || len(j.pairs) == 0 {
		return j.worst
	}
	total := supply{}
	for _, links := range j.pairs {
		total.have += links
	}
	return total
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
		case f.Code == "chip-missing":
			chips++
		case f.Code != "links-short":
		case f.Between[0].Mesh != f.Between[1].Mesh:
			connections++
		case f.Have == 0:
			deadPairs++
		default:
			shortPairs++
		}
	}
	text, separator := "", "; "
	for _, fault := range []struct {
		count      int
		noun, what string
	}{{chips, "chip", "gone"}, {deadPairs, "pair", "dead"}, {shortPairs, "pair", "short"}, {connections, "connection", "short"}} {
		if fault.count > 0 {
			text, separator = text+separator+plural(fault.count, fault.noun)+" "+fault.what, ", "
		}
	}
	return text
}

func (v *view) describeCluster() string {
	size := fmt.Sprintf("%s, %s, %s", plural(len(v.Cluster.Hosts()), "host"), plural(len(v.Cluster.Chips), "chip"), plural(len(v.Cluster.Links), "live link"))
	if v.Ideal {
		return "ideal (perfect, made to fit): " + size
	}
	return size
}
