package fabric

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

// smallCase draws a descriptor and a cluster of at most 8 chips, with every feature that constrains a placement.
func smallCase(seed uint64) (*mgd.Graph, *cluster.Cluster) {
	r := rand.New(rand.NewPCG(seed, 3))
	channels := func() mgd.Channels {
		return mgd.Channels{Count: 1 + r.IntN(3)/2 + r.IntN(8)/7, Policy: []mgd.Policy{mgd.Strict, mgd.Relaxed}[r.IntN(2)]}
	}
	c := &cluster.Cluster{}
	chips, hosts, density := 3+r.IntN(6), 1+r.IntN(5)/2, 3+r.IntN(6)
	for i := range chips {
		c.Chips = append(c.Chips, cluster.Chip{
			UniqueID: r.Uint64(), Host: fmt.Sprint("h", i*hosts/chips), ID: i, Arch: "blackhole", Tray: 1, Location: 1 + r.IntN(4)})
		for j := range i {
			if r.IntN(10) < density {
				for range 1 + r.IntN(3) {
					n := len(c.Links)
					c.Links = append(c.Links, cluster.Link{A: cluster.Port{Chip: i, Channel: n}, B: cluster.Port{Chip: j, Channel: n}})
				}
			}
		}
	}

	g := &mgd.Graph{Arch: "blackhole"}
	sizes := [][2]int{{1, 1}, {1, 1}, {1, 2}, {1, 2}, {1, 2}, {3, 1}, {2, 2}, {1, 4}, {1, 5}, {2, 3}, {3, 2}, {6, 1}, {1, 7}, {2, 4}, {1, 8}}
	for range 1 + r.IntN(6) {
		size := sizes[r.IntN(len(sizes))]
		m := mgd.Mesh{Rows: size[0], Cols: size[1], HostRows: 1, HostCols: 1, Channels: channels()}
		m.WrapY, m.WrapX = m.Rows > 2 && r.IntN(2) == 0, m.Cols > 2 && r.IntN(2) == 0
		if r.IntN(3) == 0 {
			m.HostRows, m.HostCols = []int{1, m.Rows}[r.IntN(2)], []int{2 - m.Cols%2, m.Cols}[r.IntN(2)]
		}
		if m.Chips() > 3 && m.Cols != 2 && m.Rows != 3 && r.IntN(6) == 0 && !slices.Contains(m.Pairs(), mgd.Pair{A: 0, B: 2}) {
			m.Express = []mgd.Pair{{A: 0, B: 2}}
		}
		if len(g.Meshes) > 0 && r.IntN(2) == 0 {
			m = g.Meshes[0]
		}
		m.ID = len(g.Meshes)
		if m.ID == 0 || g.Chips()+m.Chips() <= chips {
			g.Meshes = append(g.Meshes, m)
		}
	}
	drawConnections(r, g, channels)
	for range max(0, r.IntN(7)-3) {
		mesh := r.IntN(len(g.Meshes))
		pin := mgd.Pinning{Mesh: mesh, Chips: []int{r.IntN(g.Meshes[mesh].Chips())}}
		for range 1 + r.IntN(2) {
			pin.Positions = append(pin.Positions, mgd.Position{Tray: 1, Location: 1 + r.IntN(4)})
		}
		g.Pinnings = append(g.Pinnings, pin)
	}
	return g, c
}

func drawConnections(r *rand.Rand, g *mgd.Graph, channels func() mgd.Channels) {
	allToAll, same := r.IntN(5) == 0, channels()
	for a := range g.Meshes {
		for b := range a {
			c := mgd.Connection{A: mgd.End{Meshes: []int{a}, Chip: mgd.AnyChip}, B: mgd.End{Meshes: []int{b}, Chip: mgd.AnyChip}, Channels: same}
			if !allToAll {
				c.Channels = channels()
				switch r.IntN(6) {
				case 0, 1, 2:
					continue
				case 3:
					c.A.Chip, c.B.Chip = r.IntN(g.Meshes[a].Chips()), r.IntN(g.Meshes[b].Chips())
				case 4:
					if b > 0 {
						c.B.Meshes = []int{0, b}
					}
				}
			}
			g.Connections = append(g.Connections, c)
		}
	}
}

// bruteForce tries every assignment, with its own reading of the rules, and returns the best verdict.
func bruteForce(g *mgd.Graph, c *cluster.Cluster) Status {
	var links [8][8]int
	for _, l := range c.Links {
		links[l.A.Chip][l.B.Chip]++
		links[l.B.Chip][l.A.Chip]++
	}
	worst := func(s Status, want mgd.Channels, have int) Status {
		switch {
		case s == Failed || have == 0 || have < want.Count && want.Policy == mgd.Strict:
			return Failed
		case have < want.Count:
			return Degraded
		}
		return s
	}
	at := make([][]int, len(g.Meshes))
	chipsOf := func(e mgd.End) (chips []int) {
		for _, mesh := range e.Meshes {
			chips = append(chips, at[mesh]...)
		}
		if e.Chip != mgd.AnyChip {
			return chips[e.Chip : e.Chip+1]
		}
		return chips
	}
	best := Failed
	var assign func(mesh, used int, status Status)
	assign = func(mesh, used int, status Status) {
		if status == Failed || best == Healthy {
			return
		}
		if mesh == len(g.Meshes) {
			for _, connection := range g.Connections {
				have := 0
				for _, a := range chipsOf(connection.A) {
					for _, b := range chipsOf(connection.B) {
						have += links[a][b]
					}
				}
				status = worst(status, connection.Channels, have)
			}
			if status != Failed {
				best = status
			}
			return
		}
		m := &g.Meshes[mesh]
		if len(at[mesh]) == m.Chips() {
			for _, pair := range m.Pairs() {
				status = worst(status, m.Channels, links[at[mesh][pair.A]][at[mesh][pair.B]])
			}
			if status != Failed && ranksKept(m, at[mesh], c) && pinsKept(pinningsByMesh(g)[mesh], at[mesh], c) {
				assign(mesh+1, used, status)
			}
			return
		}
		for chip := range c.Chips {
			if used&(1<<chip) == 0 {
				at[mesh] = append(at[mesh], chip)
				assign(mesh, used|1<<chip, status)
				at[mesh] = at[mesh][:len(at[mesh])-1]
			}
		}
	}
	assign(0, 0, Healthy)
	return best
}

func ranksKept(m *mgd.Mesh, at []int, c *cluster.Cluster) bool {
	for a := range at {
		for b := range a {
			if m.Rank(a) == m.Rank(b) && c.Chips[at[a]].Host != c.Chips[at[b]].Host {
				return false
			}
		}
	}
	return true
}

func pinsKept(pins []mgd.Pinning, at []int, c *cluster.Cluster) bool {
	if len(pins) == 0 {
		return true
	}
	lists := func(pin mgd.Pinning, chip cluster.Chip) bool {
		return slices.Contains(pin.Positions, mgd.Position{Tray: chip.Tray, Location: chip.Location})
	}
	pins = slices.DeleteFunc(pins, func(pin mgd.Pinning) bool {
		return !slices.ContainsFunc(c.Chips, func(chip cluster.Chip) bool { return lists(pin, chip) })
	})
	for logical := range at {
		satisfiable := slices.ContainsFunc(c.Chips, func(chip cluster.Chip) bool {
			return !slices.ContainsFunc(pins, func(pin mgd.Pinning) bool { return pin.Chips[0] == logical && !lists(pin, chip) })
		})
		if !satisfiable { // alternatives: only those that the mesh covers are left
			pins = slices.DeleteFunc(pins, func(pin mgd.Pinning) bool {
				return !slices.ContainsFunc(at, func(i int) bool { return lists(pin, c.Chips[i]) })
			})
			break
		}
	}
	return len(pins) > 0 && !slices.ContainsFunc(pins, func(pin mgd.Pinning) bool { return !lists(pin, c.Chips[at[pin.Chips[0]]]) })
}

func relaxed(g *mgd.Graph) *mgd.Graph {
	out := *g
	out.Meshes, out.Connections = slices.Clone(g.Meshes), slices.Clone(g.Connections)
	for i := range out.Meshes {
		out.Meshes[i].Channels.Policy = mgd.Relaxed
	}
	for i := range out.Connections {
		out.Connections[i].Channels.Policy = mgd.Relaxed
	}
	return &out
}

// checkSmallCase tests every property on one case, and returns its verdict.
func checkSmallCase(t *testing.T, seed uint64) Status {
	g, c := smallCase(seed)
	want := bruteForce(g, c)
	got, findings := mapVerdict(t, g, c)
	if got != want {
		t.Fatalf("seed %d: Map says %s and brute force %s: %v\n%+v", seed, got, want, findings, g)
	}
	p, err := Map(t.Context(), g, reordered(c, seed))
	if noFit, ok := errors.AsType[*NoFitError](err); ok {
		if !slices.ContainsFunc(noFit.Findings, isError) {
			t.Fatalf("seed %d: a failure gives no reason", seed)
		}
		return got
	} else if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	if fmt.Sprint(p.Findings()) != fmt.Sprint(findings) {
		t.Fatalf("seed %d: the order of the chips changed the findings", seed)
	}
	if lenient, _ := mapVerdict(t, relaxed(g), c); lenient != got && lenient != Healthy {
		t.Fatalf("seed %d: %s as written, but %s as RELAXED", seed, got, lenient)
	}

	// What maps also configures, even from its stored report.
	f, err := Configure(p, c)
	if err != nil || f.Report().Status != got {
		t.Fatalf("seed %d: maps as %s, but does not configure so: %v", seed, got, err)
	}
	if _, err := Configure(storedAndRead(t, f.Report(), g), c); err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	return got
}

func TestSmallCasesAgreeWithBruteForce(t *testing.T) {
	const cases = 1500
	verdicts := map[Status]int{}
	for seed := range uint64(cases) {
		verdicts[checkSmallCase(t, seed)]++
	}
	for _, status := range []Status{Healthy, Degraded, Failed} {
		if verdicts[status] < cases/50 {
			t.Errorf("too few cases are %s to test anything: %v", status, verdicts)
		}
	}
}

func FuzzSmallCases(f *testing.F) {
	f.Add(uint64(1 << 40))
	f.Fuzz(func(t *testing.T, seed uint64) { checkSmallCase(t, seed) })
}
