package fabric

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/search"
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
				addLinks(c, i, j, 1+r.IntN(3))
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
	drawPinnings(r, g)
	drawPorts(r, g)
	return g, c
}

// drawPorts makes ports scarce or narrow in some cases.
func drawPorts(r *rand.Rand, g *mgd.Graph) {
	g.Lanes = r.IntN(4)
	for i, scarce := 0, r.IntN(3) == 0; i < len(g.Connections); i++ {
		g.Connections[i].AssignZ = scarce && r.IntN(3) > 0
	}
}

func drawPinnings(r *rand.Rand, g *mgd.Graph) {
	for range max(0, r.IntN(7)-3) {
		mesh := r.IntN(len(g.Meshes))
		pin := mgd.Pinning{Mesh: mesh, Chips: []int{r.IntN(g.Meshes[mesh].Chips())}}
		for range 1 + r.IntN(2) {
			pin.Positions = append(pin.Positions, mgd.Position{Tray: 1, Location: 1 + r.IntN(4)})
		}
		g.Pinnings = append(g.Pinnings, pin)
	}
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

// midCase draws a grid of 16 to 24 chips with some pairs dead, thin or added, and a chain or ring of meshes that nearly fills it.
func midCase(seed uint64) (*mgd.Graph, *cluster.Cluster) {
	r := rand.New(rand.NewPCG(seed, 5))
	channels := func() mgd.Channels {
		return mgd.Channels{Count: 2, Policy: []mgd.Policy{mgd.Strict, mgd.Relaxed}[r.IntN(2)]}
	}
	c, grid := &cluster.Cluster{}, relaxedGrid(4+r.IntN(3), 4, r.IntN(3) == 0, false)
	chips, hosts := grid.Chips(), 1+r.IntN(2)
	for i := range chips {
		c.Chips = append(c.Chips, cluster.Chip{UniqueID: r.Uint64(), Host: fmt.Sprint("h", i*hosts/chips), Arch: "blackhole", Tray: 1, Location: 1 + i%4})
	}
	for _, pair := range append(grid.Pairs(), mgd.Pair{A: r.IntN(chips / 2), B: chips - 1 - r.IntN(chips/2)}) {
		addLinks(c, pair.A, pair.B, min(r.IntN(12), 2))
	}

	g := &mgd.Graph{Arch: "blackhole"}
	sizes := [][2]int{{2, 2}, {2, 2}, {2, 3}, {1, 3}, {1, 4}, {4, 2}, {6, 1}, {14, 1}}
	for m, room := (mgd.Mesh{}), chips-r.IntN(4); ; {
		if len(g.Meshes) == 0 || r.IntN(3) == 0 {
			size := sizes[r.IntN(len(sizes))]
			m = relaxedGrid(size[0], size[1], r.IntN(4) == 0, false)
			m.Channels, m.HostRows = channels(), 1+r.IntN(2)*(1-m.Rows%2)
		}
		m.ID = len(g.Meshes)
		if m.ID > 0 && g.Chips()+m.Chips() > room {
			break
		}
		g.Meshes = append(g.Meshes, m)
	}
	for a := range g.Meshes {
		if b := (a + 1) % len(g.Meshes); a != b && r.IntN(5) > 0 {
			connection := meshLevel(a, b)
			if r.IntN(6) == 0 {
				connection = chipLevel(a, 0, b, 1)
			}
			connection.Channels = channels()
			g.Connections = append(g.Connections, connection)
		}
	}
	drawPinnings(r, g)
	drawPorts(r, g)
	return g, c
}

func addLinks(c *cluster.Cluster, a, b, count int) {
	for range count {
		n := len(c.Links)
		c.Links = append(c.Links, cluster.Link{A: cluster.Port{Chip: a, Channel: n}, B: cluster.Port{Chip: b, Channel: n}})
	}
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
	const maxSolutions = 1000
	want, whole := Healthy, satisfiable(g, c, true, maxSolutions)
	verdict := whole
	if whole == search.NoFit {
		want, verdict = Degraded, satisfiable(g, c, false, maxSolutions)
	}
	switch verdict {
	case search.NoFit:
		want = Failed
	case search.Undecided:
		return Undecided
	case search.Fits:
	}
	got, findings := mapVerdict(t, g, c)
	if got != want {
		t.Fatalf("seed %d: Map says %s and SAT %s: %v\n%+v", seed, got, want, findings, g)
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

func TestSmallCasesAgreeWithSAT(t *testing.T) {
	const cases = 1500
	verdicts := map[Status]int{}
	for seed := range uint64(cases) {
		verdicts[checkSmallCase(t, seed)]++
	}
	for _, status := range []Status{Healthy, Degraded, Failed} {
		if verdicts[status] < cases/50 || verdicts[Undecided] > cases/100 {
			t.Errorf("too few cases are %s to test anything: %v", status, verdicts)
		}
	}
}

// On these "degraded" is not a proof, and explaining a failure is slow, so only the search's verdict is compared.
func TestMidSizedCasesAgreeWithSAT(t *testing.T) {
	cases := 60
	if testing.Short() {
		cases = 20
	}
	verdicts := map[search.Verdict]int{}
	for seed := range uint64(cases) {
		g, c := midCase(seed)
		w, _ := newWiring(c)
		m, want := newMapper(g, w), satisfiable(g, c, false, 20)
		if want == search.Undecided {
			continue
		}
		if _, got := search.SolveBriefly(t.Context(), m.problemUnder(allRules), 0); got != want {
			t.Errorf("seed %d: the search says %d and SAT %d\n%+v", seed, got, want, g)
		}
		verdicts[want]++
	}
	if min(verdicts[search.Fits], verdicts[search.NoFit]) < cases/5 {
		t.Errorf("one verdict is too rare to test anything: %v", verdicts)
	}
}

func FuzzSmallCases(f *testing.F) {
	f.Add(uint64(1 << 40))
	f.Fuzz(func(t *testing.T, seed uint64) { checkSmallCase(t, seed) })
}
