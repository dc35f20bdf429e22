package fabric

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/internal/startup"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

const xyzGalaxy = "clusters/blackhole/bh_galaxy_xyz_cluster_desc"

func startCase(t *testing.T, name string) *mgd.Graph {
	return corpusDescriptor(t, "../cases/fabric/"+name+".textproto")
}

// reportOf maps and configures.
func reportOf(t *testing.T, g *mgd.Graph, c *cluster.Cluster) *Report {
	t.Helper()
	p, err := Map(t.Context(), g, c)
	if noFit, ok := errors.AsType[*NoFitError](err); ok {
		return noFit.Report()
	}
	expect.NoError(t, err)
	return mustConfigure(t, p, c).Report()
}

// startsByModel puts a placement to the tests' own reading of the ports.
func startsByModel(p *Placement, c *cluster.Cluster) bool {
	at, live := map[uint64]slot{}, pairLinks{}
	for mesh, chips := range p.chips {
		for x, chip := range chips {
			at[chip.UniqueID] = slot{mesh, x}
		}
	}
	for _, l := range c.Links {
		a, hasA := at[c.Chips[l.A.Chip].UniqueID]
		if b, hasB := at[c.Chips[l.B.Chip].UniqueID]; hasA && hasB && a.mesh != b.mesh {
			live[lowFirst(a, b)]++
		}
	}
	return modelPorts(p.graph, live).gives(func(want mgd.Channels) int { return want.Count })
}

func TestStartCases(t *testing.T) {
	data, err := os.ReadFile(sharedtest.Path(t, "cases", "fabric", "starts.tsv"))
	expect.NoError(t, err)
	clusters := map[string]string{"bh_galaxy_xyz_cluster_desc.yaml": xyzGalaxy, "6u_cluster_desc.yaml": wormholeGalaxy, filepath.Base(onePod): onePod}
	rows := 0
	for line := range strings.Lines(string(data)) {
		if f := strings.Split(line, "\t"); len(f) == 5 && f[0] != "mgd" {
			rows++
			r := reportOf(t, corpusDescriptor(t, "../cases/fabric/"+f[0]), corpusCapture(t, clusters[f[1]]))
			if string(r.Status) != f[2] || r.Launchable != (f[3] == "yes") || r.Launchable == (len(r.WhyNotLaunchable()) > 0) {
				t.Errorf("%s: %s, launchable: %t\n%s", f[0], r.Status, r.Launchable, messagesOf(r.Findings))
			}
		}
	}
	if rows == 0 {
		t.Fatal("starts.tsv has no rows")
	}
}

func TestAFindingNamesThePort(t *testing.T) {
	c := corpusCapture(t, wormholeGalaxy)
	for name, wants := range map[string][]string{
		"too-wide": {"4 links wanted", "0 with a port", "too narrow", "of 2 lanes each"},
		"z-twice":  {"port Z (taken by mesh ", "mesh 1 has 2 Z ports of 4 lanes for other meshes, and its connections with assign_z_direction take 4"},
	} {
		text := messagesOf(mustNotFit(t, startCase(t, name), c).Findings)
		if strings.Contains(text, "cable") || slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(text, want) }) {
			t.Errorf("%s: want %q and no cable, got\n%s", name, wants, text)
		}
	}
}

func TestConfigureAndRoutesCountOnlyLinksWithAPort(t *testing.T) {
	g, c := startCase(t, "four-trays"), corpusCapture(t, xyzGalaxy)
	p := &Placement{graph: g, chips: make([][]cluster.Chip, 4)}
	for mesh, ids := range [][]int{{12, 16, 26, 19, 24, 30, 20, 28}, {7, 21, 17, 9, 8, 11, 15, 23}, {5, 6, 25, 27, 13, 22, 29, 4}, {0, 18, 31, 3, 14, 10, 1, 2}} {
		for _, id := range ids {
			p.chips[mesh] = append(p.chips[mesh], c.Chips[id])
		}
	}
	if _, err := Configure(p, c); err == nil || !strings.Contains(err.Error(), "8 links wanted, 12 found, 4 with a port") {
		t.Errorf("STRICT: %v", err)
	}
	p.graph = relaxed(g)
	f, links := mustConfigure(t, p, c), map[[2]int]int{}
	for _, l := range f.Links() {
		if l.From.Mesh != l.To.Mesh {
			links[[2]int{l.From.Mesh, l.To.Mesh}] += len(l.Lanes)
		}
	}
	if r := f.Report(); r.Status != Degraded || !r.Launchable || fmt.Sprint(links) != "map[[0 1]:8 [0 3]:4 [1 2]:4 [2 3]:8]" {
		t.Errorf("RELAXED: %s, launchable: %t, with the links %v", r.Status, r.Launchable, links)
	}
}

// Rings of many shapes and counts, on real machines, get a verdict; and what maps starts by the tests' own model.
func TestRingsOnGalaxiesAreDecidedAndStart(t *testing.T) {
	fits, fails := 0, 0
	for _, capture := range []string{wormholeGalaxy, xyzGalaxy} {
		c := corpusCapture(t, capture)
		w, err := newWiring(c)
		expect.NoError(t, err)
		for _, ring := range []struct {
			dims, types string
			meshes      int
		}{{"4, 2", "", 4}, {"4, 2", "RING", 3}, {"2, 2", "", 8}, {"1, 2", "", 6}, {"4, 4", "RING, RING", 2}} {
			for i, count := range []string{"2", "4", "6", "8", "4", "8"} {
				g := descriptorOf(t, gridText(ring.dims, ring.types, "1, 1", "2")+layoutText(ring.meshes, "RING", count))
				g.Arch = c.Chips[0].Arch
				for k := range g.Connections {
					g.Connections[k].AssignZ = i >= 4
				}
				m := newMapper(g, w)
				switch found, verdict := search.SolveBriefly(t.Context(), m.problemUnder(allRules), 0); verdict {
				case search.NoFit:
					fails++
				case search.Fits:
					fits++
					if s, err := m.surveyed(found, false); err != nil || !startsByModel(s.Placement, c) {
						t.Errorf("%v with count %s on %s does not start: %v", ring, count, capture, err)
					}
				case search.Undecided:
					t.Errorf("%v with count %s on %s is undecided", ring, count, capture)
				}
			}
		}
	}
	if min(fits, fails) < 15 {
		t.Errorf("%d fit and %d fail: too few to test anything", fits, fails)
	}
}

// Each of these is undecided without some count of ports or links.
func TestCountingRulesOutWhatPortsCannotServe(t *testing.T) {
	lines := func(lanes string, meshes int, count string) *mgd.Graph {
		g := descriptorOf(t, gridText("8, 1", "", "1, 1", lanes)+layoutText(meshes, "RING", count))
		g.Arch = "wormhole_b0"
		return g
	}
	onlyZ := lines("4", 4, "20")
	for i := range onlyZ.Connections {
		onlyZ.Connections[i].AssignZ = true
	}
	w, err := newWiring(corpusCapture(t, wormholeGalaxy))
	expect.NoError(t, err)
	for what, g := range map[string]*mgd.Graph{
		"all bundles are too wide": lines("2", 4, "4"),
		"too few Z ports":          onlyZ,
	} {
		if _, verdict := search.SolveBriefly(t.Context(), newMapper(g, w).problemUnder(allRules), 0); verdict != search.NoFit {
			t.Errorf("%s: verdict %d", what, verdict)
		}
	}
}

// Where only Z serves, the bound on a connection's links is often out of reach. Each row fails without what it names.
func TestScarcePortsAreSettledWithinFewSteps(t *testing.T) {
	for _, c := range []struct {
		needs, text, cluster string
		want                 search.Verdict
		megaSteps            int64
	}{
		{"the count of a placed mesh's ports", gridText("4, 2", "", "1, 1", "4") + layoutText(3, "RING", "16"), wormholeGalaxy, search.NoFit, 80},
		{"turning one mesh at a time", gridText("2, 2", "", "1, 1", "2") + layoutText(16, "RING", "4"), subtorusPod, search.Fits, 120},
	} {
		g, capture := descriptorOf(t, c.text), corpusCapture(t, c.cluster)
		g.Arch = capture.Chips[0].Arch
		for i := range g.Connections {
			g.Connections[i].AssignZ = true
		}
		w, err := newWiring(capture)
		expect.NoError(t, err)
		m := newMapper(g, w)
		found, err := search.Solve(t.Context(), m.problemUnder(allRules))
		if err != nil || found.Verdict != c.want || found.Steps > c.megaSteps*1e6 {
			t.Errorf("%s: verdict %d after %d million steps: %v", c.needs, found.Verdict, found.Steps/1e6, err)
		} else if s, _ := m.surveyed(found.Placement, false); c.want == search.Fits && (s == nil || s.launchWarnings() != nil) {
			t.Errorf("%s: the placement is not the best", c.needs)
		}
	}
}

// A chip of a torus often has links to two chips of a mesh, which is fine if they are of two ranks.
func TestTwoFacesGoByRank(t *testing.T) {
	halves, single := relaxedGrid(4, 2, false, false), relaxedGrid(1, 1, false, false)
	halves.HostCols = 2
	g := &mgd.Graph{Arch: "blackhole", Meshes: []mgd.Mesh{single, halves, single, single, halves, single}}
	for mesh := range g.Meshes {
		g.Meshes[mesh].ID = mesh
	}
	for _, pair := range [][2]int{{1, 0}, {0, 4}, {4, 5}, {5, 2}, {2, 3}} {
		c := meshLevel(pair[0], pair[1])
		c.Channels.Count = 4
		g.Connections = append(g.Connections, c)
	}
	w, err := newWiring(corpusCapture(t, xyzGalaxy))
	expect.NoError(t, err)
	if _, verdict := search.SolveBriefly(t.Context(), newMapper(g, w).problemUnder(allRules), 0); verdict != search.Fits {
		t.Errorf("verdict %d", verdict)
	}
}

func TestTheNearestToABrokenRuleConfiguresAndIsNotLaunchable(t *testing.T) {
	galaxy := corpusCapture(t, wormholeGalaxy)
	// The mesh fits this torus only if its edge runs along the dead pair, which lies within a tray.
	chipAt := func(location int) uint64 {
		return galaxy.Chips[slices.IndexFunc(galaxy.Chips, func(c cluster.Chip) bool { return c.Tray == 1 && c.Location == location })].UniqueID
	}
	cut := withoutPairs(galaxy, map[idPair]bool{pairOfIDs(chipAt(2), chipAt(3)): true})
	for code, c := range map[string]struct {
		g       *mgd.Graph
		cluster *cluster.Cluster
	}{codes.TwoFaces: {startCase(t, "two-faces"), galaxy}, codes.CornerOff: {corpusDescriptor(t, galaxyMesh), cut}} {
		noFit := mustNotFit(t, c.g, c.cluster)
		if errs, _ := splitErrors(noFit.Findings); len(errs) != 1 || errs[0].Code != code {
			t.Fatalf("want %s alone, got\n%s", code, messagesOf(noFit.Findings))
		}
		r := mustConfigure(t, storedAndRead(t, noFit.Report(), c.g), c.cluster).Report()
		if why := r.WhyNotLaunchable(); r.Status != Healthy || r.Launchable || len(why) != 1 || why[0].Code != code {
			t.Errorf("%s: %s, launchable: %t\n%s", code, r.Status, r.Launchable, messagesOf(r.Findings))
		}
	}
	g := corpusDescriptor(t, galaxyMesh)
	if whole, damaged := satisfiable(g, galaxy, true, 1), satisfiable(g, cut, false, 1); whole != search.Fits || damaged != search.NoFit {
		t.Errorf("SAT says %d of the whole Galaxy, and %d with a dead pair", whole, damaged)
	}
	g.Pinnings = []mgd.Pinning{{Chips: []int{0}, Positions: []mgd.Position{{Tray: 1, Location: 2}}}}
	if r := reportOf(t, g, galaxy); !r.Launchable {
		t.Errorf("a pinned mesh has its own corners:\n%s", messagesOf(r.Findings))
	}
}

func TestCornersAreAtLocationOne(t *testing.T) {
	for _, chips := range mustMap(t, startCase(t, "two-4x16"), corpusCapture(t, onePod)).chips {
		for _, corner := range []int{0, 15, 48, 63} {
			if chips[corner].Location != 1 {
				t.Errorf("chip %d is at location %d", corner, chips[corner].Location)
			}
		}
	}
}

func TestCrossedLanesAreNamed(t *testing.T) {
	c := &cluster.Cluster{}
	for i := range 4 {
		c.Chips = append(c.Chips, cluster.Chip{UniqueID: uint64(i), Host: "ab"[i/2 : i/2+1], ID: i % 2, Arch: "blackhole", Tray: 1, Location: 1 + i%2, Revision: "BH_REV_C"})
	}
	link := func(a, from, b, to int) {
		c.Links = append(c.Links, cluster.Link{A: cluster.Port{Chip: a, Channel: from}, B: cluster.Port{Chip: b, Channel: to}})
	}
	for lane := range 2 {
		link(0, 4+lane, 1, 2+lane)
		link(2, 4+lane, 3, 2+lane)
		link(lane, 8, 2+lane, 8) // port 7
		link(lane, 9, 3-lane, 9) // port 11
	}
	findings := mustNotFit(t, descriptorOf(t, gridText("1, 2", "", "1, 1", "2")+layoutText(2, "RING", "2")), c).Findings
	if f := findings[0]; f.Code != codes.TwoFaces || len(f.Cables) != 2 || f.Cables[0].Port != 11 || f.Cables[1].Port != 11 ||
		!strings.Contains(f.Message, "the lanes of the cable from a tray 1 QSFP_DD port 11 to b tray 1 QSFP_DD port 11 are crossed") {
		t.Error(messagesOf(findings))
	}

	c.Places = map[string]cluster.Place{"b": {Hostname: "b", Aisle: "C", Rack: 3, Shelf: 12}}
	f := mustNotFit(t, descriptorOf(t, gridText("1, 2", "", "1, 1", "2")+layoutText(2, "RING", "2")), c).Findings[0]
	if f.Cables[1].Place != c.Places["b"] || !strings.Contains(f.Message, "b (aisle C, rack 3, shelf 12)") {
		t.Errorf("the host's place is missing: %s: %+v", f.Message, f.Cables)
	}
}

func TestMirrorImagesStartTooOrAreWarnedOf(t *testing.T) {
	c := corpusCapture(t, xyzGalaxy)
	for _, ring := range []struct {
		text   string
		onlyZ  bool
		steady bool
	}{
		{gridText("4, 2", "", "1, 1", "2") + layoutText(4, "RING", "8"), false, true},
		{gridText("4, 2", "", "1, 1", "2") + layoutText(4, "RING", "6"), false, true},
		{gridText("4, 2", "", "1, 1", "2") + layoutText(4, "RING", "8"), true, false},
	} {
		g := descriptorOf(t, ring.text)
		if ring.onlyZ {
			g.Connections = g.Connections[:3]
		}
		for i := range g.Connections {
			g.Connections[i].AssignZ = ring.onlyZ
		}
		p, mirrors, failing := mustMap(t, g, c), startup.NewJob(g).Mirrors(0), 0
		for choice := range 256 {
			turned := &Placement{graph: g}
			for mesh, chips := range p.chips {
				turned.chips = append(turned.chips, slices.Clone(chips))
				if k := choice >> (2 * mesh) & 3; k > 0 {
					for x, y := range mirrors[k-1] {
						turned.chips[mesh][y] = chips[x]
					}
				}
			}
			if !startsByModel(turned, c) {
				failing++
			}
		}
		if warned := countOf(codes.MirrorFails, p.Findings()) > 0; (failing == 0) != ring.steady || warned == ring.steady {
			t.Errorf("%s: %d of 256 mirror images fail; warned: %t", ring.text, failing, warned)
		}
	}
}

// These meshes are cubes, which have more orientations than mirror images, and only some of those are safe.
func TestMeshesAreTurnedForTheirMirrorImages(t *testing.T) {
	g := descriptorOf(t, gridText("4, 2", "RING", "1, 1", "2")+layoutText(4, "ALL_TO_ALL", "4"))
	for i := range g.Connections {
		g.Connections[i].AssignZ = true
	}
	w, err := newWiring(corpusCapture(t, xyzGalaxy))
	expect.NoError(t, err)
	m := newMapper(g, w)
	found, _ := search.SolveBriefly(t.Context(), m.problemUnder(allRules), 0)
	s, err := m.surveyed(found, false)
	expect.NoError(t, err)
	if warnings := s.failingMirror(); warnings != nil {
		t.Error(messagesOf(warnings))
	}
}

func TestWhatOnlyWeftRunsIsNotLaunchable(t *testing.T) {
	single := gridText("1, 1", "", "1, 1", "2")
	boards := descriptorOf(t, single+layoutText(8, "RING", "2"))
	boards.Arch = "wormhole_b0"
	unknownFields := ""
	for i := range 200 {
		unknownFields += fmt.Sprintf("field%d: 1\n", i)
	}
	nested := descriptorOf(t, unknownFields+single+strings.Replace(layoutText(2, "RING", "2"), "FABRIC", "POD", 1))
	for want, r := range map[string]*Report{
		"whole boards":           reportOf(t, boards, corpusCapture(t, t3k)),
		"runtime refuses":        reportOf(t, nested, shuffledIdeal(t, nested, 1)),
		"connection that names ": reportOf(t, startCase(t, "named-chips"), corpusCapture(t, wormholeGalaxy)),
	} {
		if r.Status == Failed || r.Launchable || !strings.Contains(messagesOf(r.WhyNotLaunchable()), want) {
			t.Errorf("%s, launchable: %t; want %q in\n%s", r.Status, r.Launchable, want, messagesOf(r.WhyNotLaunchable()))
		}
	}
}
