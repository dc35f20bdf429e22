package fabric

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/search"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

// sitsWell has its own reading of tt-metal's rules for one rank, and shares no code with Map.
func sitsWell(m *mgd.Mesh, chips []cluster.Chip) bool {
	if chips[0].Revision == "" {
		boards := map[uint64]bool{}
		for _, chip := range chips {
			boards[chip.BoardID] = true
		}
		return chips[0].BoardType != "n300" || len(boards) == (len(chips)+1)/2
	}
	byTray := map[int][]int{}
	for _, chip := range chips {
		byTray[chip.Tray] = append(byTray[chip.Tray], chip.Location)
	}
	layout := "" // such as "1:1256 2:1256 "
	for _, tray := range slices.Sorted(maps.Keys(byTray)) {
		slices.Sort(byTray[tray])
		layout += fmt.Sprintf("%d:%s ", tray, strings.NewReplacer(" ", "", "[", "", "]", "").Replace(fmt.Sprint(byTray[tray])))
	}
	side, end := "1:%[1]s 2:%[1]s|3:%[1]s 4:%[1]s", "1:%[1]s 3:%[1]s|2:%[1]s 4:%[1]s"
	if chips[0].Revision == "BH_REV_AB" {
		side, end = end, side
	}
	rows, cols := m.Rows/m.HostRows, m.Cols/m.HostCols
	allowed := map[int]string{
		12: ".:(12|34|56|78|15|26|37|48)",
		22: ".:(1256|3478)",
		24: ".:12345678|" + fmt.Sprintf(side, "1256") + "|" + fmt.Sprintf(side, "3478"),
		44: fmt.Sprintf(side, "12345678"),
		28: fmt.Sprintf(end, "12345678"),
	}[10*min(rows, cols)+max(rows, cols)]
	if m.Rows == 4 && m.Cols == 4 && len(chips) == 16 {
		allowed += "|1:.... 2:.... 3:.... 4:...."
	}
	return allowed == "" || max(rows, cols) > 9 || regexp.MustCompile("^("+allowed+") $").MatchString(layout)
}

// misplacedRanks names the ranks that sitsWell refuses, and checks that the findings name just those.
func misplacedRanks(t *testing.T, p *Placement, findings []Finding) (ranks []string) {
	t.Helper()
	for mesh, m := range p.graph.Meshes {
		byRank := make([][]cluster.Chip, m.HostRows*m.HostCols)
		for chip, physical := range p.chips[mesh] {
			byRank[m.Rank(chip)] = append(byRank[m.Rank(chip)], physical)
		}
		for rank, chips := range byRank {
			if !sitsWell(&m, chips) {
				ranks = append(ranks, fmt.Sprintf("mesh %d host rank %d", m.ID, rank))
			}
		}
	}
	var warned []string
	for _, f := range findings {
		if f.Code == codes.RankOffGroup || f.Code == codes.BoardSplit {
			rank, _, _ := strings.Cut(f.Message, ",")
			warned = append(warned, rank)
		}
	}
	if !slices.Equal(warned, ranks) {
		t.Errorf("the findings name %q, want %q", warned, ranks)
	}
	return ranks
}

func countOf(code string, findings []Finding) int {
	return len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Code != code }))
}

// solved returns the placement that the search finds under some rules, and the steps that it took.
func solved(t *testing.T, g *mgd.Graph, c *cluster.Cluster, kept rules) (*survey, int64) {
	t.Helper()
	w, err := newWiring(c)
	expect.NoError(t, err)
	m := newMapper(g, w)
	found, err := search.Solve(t.Context(), m.problemUnder(kept))
	expect.NoError(t, err)
	if found.Verdict != search.Fits {
		t.Fatalf("verdict %d", found.Verdict)
	}
	s, err := m.surveyed(found.Placement, kept == rules{})
	expect.NoError(t, err)
	return s, found.Steps
}

// checkRing wants a launchable placement on so many hosts, within some millions of steps.
func checkRing(t *testing.T, g *mgd.Graph, c *cluster.Cluster, kept rules, hosts, short int, megaSteps int64) {
	t.Helper()
	s, steps := solved(t, g, c, kept)
	misplaced, gotHosts, gotShort := misplacedRanks(t, s.Placement, s.launchWarnings()), len(s.hostUse().Used), countOf(codes.LinksShort, s.findings)
	if misplaced != nil || gotHosts != hosts || gotShort > short || steps > megaSteps*1e6 {
		t.Errorf("%d hosts, %d short and %q misplaced after %d million steps; want %d hosts, and at most %d and %d",
			gotHosts, gotShort, misplaced, steps/1e6, hosts, short, megaSteps)
	}
}

type launchableCase struct {
	name, descriptor, cluster string
	hosts, short              int
}

func launchableCases(tb testing.TB) (cases []launchableCase) {
	for _, name := range []string{"launchable.tsv", "launchable-rev-ab.tsv"} {
		cases = append(cases, launchableCasesOf(tb, name)...)
	}
	return cases
}

func launchableCasesOf(tb testing.TB, name string) (cases []launchableCase) {
	data, err := os.ReadFile(sharedtest.Path(tb, "cases", name))
	expect.NoError(tb, err)
	for line := range strings.Lines(string(data)) {
		if f := strings.Split(line, "\t"); len(f) == 5 && f[0] != "mgd" {
			hosts, _ := strconv.Atoi(f[2])
			short, _ := strconv.Atoi(f[3])
			cases = append(cases, launchableCase{"mgd=" + filepath.Base(f[0]) + "/cluster=" + filepath.Base(f[1]), "../" + f[0], "../" + f[1], hosts, short})
		}
	}
	if len(cases) == 0 {
		tb.Fatal(name, " has no rows")
	}
	return cases
}

func TestLaunchableCases(t *testing.T) {
	for _, c := range launchableCases(t) {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && (strings.Contains(c.name, "ring-32") || c.hosts >= 16) {
				t.Skip("slow")
			}
			checkRing(t, corpusDescriptor(t, c.descriptor), corpusCapture(t, c.cluster), allRules, c.hosts, c.short, 250)
		})
	}
}

const (
	fivePods   = "clusters/superclusters/blackhole/SC20_32x4_revC_subtorus_aisleC/SC20_32x4_revC_subtorus_aisleC_mapping.yaml"
	ninePods   = "clusters/superclusters/blackhole/SC36_32x4_revC_subtorus_aisleD/SC36_32x4_revC_subtorus_aisleD_mapping.yaml"
	joinedPods = "clusters/superclusters/blackhole/SC16_32x4_revC_aisleC/SC16_32x4_revC_aisleC_mapping.yaml"
	squarePods = "clusters/superclusters/blackhole/SP3_16x8_revAB_aisleC/SP3_16x8_revAB_aisleC_3pod_mapping.yaml"
	t3k        = "clusters/wormhole/t3k_cluster_desc/t3k_cluster_desc.yaml"
)

func ringText(stages int, dims, types, links string) string {
	return gridText(dims, types, "1, 1", "2 policy: RELAXED") + layoutText(stages, "RING", links+" policy: RELAXED")
}

// The limits leave about twice the steps that the beam needs, so the start-up rules are left out.
func TestOtherRingsAreLaunchable(t *testing.T) {
	for _, c := range []struct {
		what, text, cluster string
		hosts, short        int
		megaSteps           int64
	}{
		{"every chip of nine pods", ringText(144, "4, 2", "RING", "8"), ninePods, 36, 9, 70},
		{"a host that is half used", ringText(30, "4, 2", "RING", "8"), ninePods, 8, 2, 16},
		{"healthy before few hosts", ringText(20, "4, 2", "RING", "8"), joinedPods, 6, 0, 24},
		{"few hosts before few missing links", ringText(20, "4, 2", "RING", "8"), fivePods, 5, 5, 40},
		{"more hosts than the chips need", ringText(24, "4, 2", "RING", "8"), fourPods, 7, 3, 24},
		{"hosts that a path owes", ringText(20, "4, 2", "RING", "8"), ninePods, 5, 4, 300},
		{"a share of the beam for dearer paths", ringText(48, "4, 2", "", "8"), squarePods, 12, 8, 300},
	} {
		t.Run(c.what, func(t *testing.T) {
			if testing.Short() && c.megaSteps > 20 {
				t.Skip("slow")
			}
			checkRing(t, descriptorOf(t, c.text), corpusCapture(t, c.cluster), rules{}, c.hosts, c.short, c.megaSteps)
		})
	}
}

func TestEveryShapeOfRankFindsItsGroup(t *testing.T) {
	for _, capture := range []string{onePod, subtorusPod, wormholeGalaxy} {
		c := renumbered(corpusCapture(t, capture), 3)
		for _, mesh := range [][2]string{{"1, 2", "1, 1"}, {"4, 4", "4, 2"}, {"4, 4", "2, 2"}, {"8, 4", "4, 1"}, {"4, 4", "1, 1"}, {"2, 8", "1, 1"}, {"8, 4", "1, 2"}} {
			g := descriptorOf(t, gridText(mesh[0], "", mesh[1], "2")+rootIsM)
			g.Arch = c.Chips[0].Arch
			p := mustMap(t, g, c)
			if ranks := misplacedRanks(t, p, p.Findings()); ranks != nil {
				t.Errorf("%s on %s: %q", mesh, capture, ranks)
			}
		}
	}
}

func TestRanksGetWholeBoards(t *testing.T) {
	single := gridText("1, 1", "", "1, 1", "2")
	for seed := range uint64(4) {
		c := renumbered(corpusCapture(t, t3k), seed)
		for _, row := range []struct {
			g     *mgd.Graph
			split bool
		}{
			{corpusDescriptor(t, "../cases/four-boards.textproto"), false},
			{descriptorOf(t, gridText("2, 2", "", "1, 1", "2")+rootIsM), false},
			{descriptorOf(t, gridText("2, 4", "", "1, 2", "2")+rootIsM), false},
			{descriptorOf(t, single+layoutText(4, "RING", "2")), false},
			{descriptorOf(t, single+layoutText(8, "RING", "2")), true},
		} {
			row.g.Arch = "wormhole_b0"
			p := mustMap(t, row.g, c)
			if got := countOf(codes.BoardSplit, p.Findings()) > 0; got != row.split || !got && misplacedRanks(t, p, nil) != nil {
				t.Errorf("%d meshes of %d chips: %v", len(row.g.Meshes), row.g.Chips(), p.Findings())
			}
		}
	}
}

func TestAPinningWinsAndOnlyItsRankIsWarnedOf(t *testing.T) {
	// Locations 2 and 3 lie in different halves of a tray.
	g, c := descriptorOf(t, ringText(3, "2, 2", "", "2")), corpusCapture(t, onePod)
	for chip, location := range []int{2, 3} {
		g.Pinnings = append(g.Pinnings, mgd.Pinning{Mesh: 1, Chips: []int{chip}, Positions: []mgd.Position{{Tray: 1, Location: location}}})
	}
	p := mustMap(t, g, c)
	if ranks := misplacedRanks(t, p, p.Findings()); !slices.Equal(ranks, []string{"mesh 1 host rank 0"}) {
		t.Errorf("misplaced: %q", ranks)
	}
	stored := storedAndRead(t, mustConfigure(t, p, c).Report(), g)
	misplacedRanks(t, p, mustConfigure(t, stored, c).Report().Findings)
}

func TestWhatFitsOnlyOutsideTheGroupsStillFits(t *testing.T) {
	c := corpusCapture(t, unwrapped)
	for i := len(c.Chips) - 1; i >= 0; i-- { // leaves four half trays whole, and room for six squares
		if chip := c.Chips[i]; chip.Location%4 == 1 {
			c, _ = c.Exclude(fmt.Sprint(chip.Host, ":", chip.ID))
		}
	}
	p := mustMap(t, descriptorOf(t, ringText(6, "2, 2", "", "2")), c)
	if misplacedRanks(t, p, p.Findings()) == nil {
		t.Error("six squares cannot all lie in four half trays")
	}
}

func TestOnlyAnUnprovenPlacementIsDoubted(t *testing.T) {
	for text, want := range map[string]int{
		gridText("4, 4", "", "1, 1", "3 policy: RELAXED") + rootIsM:                          0,
		ringText(4, "2, 2", "", "5"):                                                         0,
		gridText("2, 2", "", "1, 1", "2") + layoutText(4, "ALL_TO_ALL", "5 policy: RELAXED"): 1,
	} {
		g := descriptorOf(t, text)
		c := shuffledIdeal(t, relaxedTo(g, 2), 1)
		r := mustConfigure(t, mustMap(t, g, c), c).Report()
		if r.Status != Degraded || countOf(codes.NotProvenBest, r.Findings) != want {
			t.Errorf("%s: %s: %v", text, r.Status, r.Findings)
		}
	}
}

// relaxedTo returns g with one count of links for everything.
func relaxedTo(g *mgd.Graph, count int) *mgd.Graph {
	g = relaxed(g)
	for i := range g.Meshes {
		g.Meshes[i].Channels.Count = count
	}
	for i := range g.Connections {
		g.Connections[i].Channels.Count = count
	}
	return g
}

func TestANewTrayIsToldFromOneThatIsGone(t *testing.T) {
	g, c := relaxed(corpusDescriptor(t, podTorus)), corpusCapture(t, onePod)
	stored := storedAndRead(t, mustConfigure(t, mustMap(t, g, c), c).Report(), g)
	host := c.Chips[0].Host
	var tray []string
	for i, chip := range c.Chips {
		if chip.Host == host {
			c.Chips[i].Host = "renamed"
		}
		if chip.Host == host && chip.Tray == 2 {
			c.Chips[i].UniqueID, tray = uint64(i), append(tray, fmt.Sprint("renamed:", chip.ID))
		}
	}
	findings := mustConfigure(t, stored, c).Report().Findings
	if countOf(codes.TrayReplaced, findings) != 1 || !strings.Contains(findings[0].Message, "tray 2 of renamed is new") {
		t.Errorf("got %v", findings)
	}
	c, _ = c.Exclude(tray...)
	if findings := mustConfigure(t, stored, c).Report().Findings; countOf(codes.TrayReplaced, findings) != 0 {
		t.Errorf("got %v", findings)
	}
}
