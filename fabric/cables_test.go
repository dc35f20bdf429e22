package fabric

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// linksOn returns the indexes of the links on some channels of some locations in tray 1 of the first host.
func linksOn(c *cluster.Cluster, locations, channels []int) (links []int) {
	for i, link := range c.Links {
		for _, p := range []cluster.Port{link.A, link.B} {
			if chip := c.Chips[p.Chip]; chip.Host == c.Chips[0].Host && chip.Tray == 1 && slices.Contains(locations, chip.Location) && slices.Contains(channels, p.Channel) {
				links = append(links, i)
			}
		}
	}
	return links
}

func unplugged(c *cluster.Cluster, links []int) *cluster.Cluster {
	after := *c
	after.Links = slices.Clone(c.Links)
	for _, i := range slices.Backward(links) {
		after.Links = slices.Delete(after.Links, i, i+1)
	}
	return &after
}

func messagesOf(findings []Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, f.Code+": "+f.Message)
	}
	return strings.Join(lines, "\n")
}

func shortOnes(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Code != codes.LinksShort })
}

func wantOnce(t *testing.T, findings []Finding, words ...string) {
	t.Helper()
	text := messagesOf(findings)
	for _, word := range words {
		if strings.Count(text, word) != 1 {
			t.Errorf("want %q once in\n%s", word, text)
		}
	}
}

func TestFindingsNameTheCable(t *testing.T) {
	g, c := descriptorOf(t, gridText("32, 4", "RING, RING", "4, 1", "2")+rootIsM), corpusCapture(t, onePod)
	for _, x := range []struct {
		location  int
		channels  []int
		connector string
		says      []string
	}{
		{1, []int{0}, "QSFP_DD", []string{"check the cable from ", "bh-glx-d03u02 tray 1 QSFP_DD port 3", "bh-glx-d03u02 tray 3 QSFP_DD port 3"}},
		{5, []int{3}, "QSFP_DD", []string{"bh-glx-d03u02 tray 1 QSFP_DD port 1", "bh-glx-d03u08 tray 2 QSFP_DD port 1"}},
		{6, []int{6, 7}, "LINKING_BOARD_1", []string{"check the linking board", "tray 1 LINKING_BOARD_1 port 2", "tray 3 LINKING_BOARD_1 port 2"}},
		{6, []int{0, 1}, "TRACE", []string{"is a trace in the board, which nobody can reseat"}},
	} {
		findings := shortOnes(mustNotFit(t, g, unplugged(c, linksOn(c, []int{x.location}, x.channels))).Findings)
		wantOnce(t, findings, x.says...)
		if len(findings) != 1 || len(findings[0].Cables) != 2 || findings[0].Cables[1].Connector != x.connector || strings.Contains(findings[0].Message, "cluster_desc") {
			t.Fatalf("got %+v", findings)
		}
		if x.location == 1 {
			text, err := json.Marshal(findings[0])
			expect.NoError(t, err)
			if end := fmt.Sprintf(`{"host":%q,"tray":1,"connector":"QSFP_DD","port":3}`, c.Chips[0].Host); !strings.Contains(string(text), end) {
				t.Errorf("want %s in %s", end, text)
			}
		}
	}
}

func TestACableOfTwoPairsIsNamedOnce(t *testing.T) {
	c := corpusCapture(t, subtorusPod)
	p := mustMap(t, descriptorOf(t, gridText("32, 4", "RING, RING", "4, 1", "2 policy: RELAXED")+rootIsM), c)
	for _, locations := range [][]int{{1, 2}, {5, 6}, {3, 4}, {7, 8}} {
		after := mustExpect(t, unplugged(c, linksOn(c, locations, []int{8})), c)
		if findings := shortOnes(mustConfigure(t, p, after).Report().Findings); len(findings) == 2 {
			wantOnce(t, findings, "check the cable", "on the same cable as M0D")
			if len(findings[0].Cables) != 2 || len(findings[1].Cables) != 2 {
				t.Errorf("got %+v", findings)
			}
			return
		}
	}
	t.Error("the placement uses no cable on ports 7 to 10")
}

func TestCablesBetweenMeshes(t *testing.T) {
	c := corpusCapture(t, onePod)
	g := descriptorOf(t, gridText("8, 4", "LINE, RING", "1, 1", "2")+layoutText(4, "RING", "8 policy: RELAXED"))
	findings := shortOnes(mustMap(t, g, unplugged(c, linksOn(c, []int{5}, []int{2, 3}))).Findings())
	wantOnce(t, findings, "8 links wanted, 6 found", "the candidates", "d03u02 tray 1 QSFP_DD port 1 or 7-14, tray 2", "tray 2 QSFP_DD port 1 or 7-9 or 11-13", "(bh-glx-d03u02)")
}

func TestSwappedCablesSayWhereTheyLead(t *testing.T) {
	c := unplugged(corpusCapture(t, onePod), nil)
	three, four := linksOn(c, []int{1}, []int{0, 1}), linksOn(c, []int{2}, []int{0, 1})
	for lane := range 2 {
		a, b := &c.Links[three[lane]], &c.Links[four[lane]]
		a.B, b.B = b.B, a.B
	}
	wantOnce(t, mustNotFit(t, corpusDescriptor(t, podTorus), c).Findings,
		"tray 1 QSFP_DD port 3 is plugged into bh-glx-d03u02 tray 3 QSFP_DD port 4", "tray 1 QSFP_DD port 4 is plugged into bh-glx-d03u02 tray 3 QSFP_DD port 3")
}

func TestEmptyPortsAreCandidates(t *testing.T) {
	findings := mustNotFit(t, descriptorOf(t, gridText("8, 4", "LINE, RING", "1, 1", "2")+rootIsM), corpusCapture(t, unwrapped)).Findings
	if findings[0].Code != codes.ShapeMismatch || !strings.Contains(findings[0].Message, "write LINE") {
		t.Errorf("got %v first", findings[0])
	}
	corner := shortOnes(findings)[0]
	wantOnce(t, []Finding{corner}, "port 2 or 3 or 7 or 11 at one end")
	if len(corner.Cables) != 8 || slices.ContainsFunc(corner.Cables, func(e cluster.CableEnd) bool { return !e.Candidate }) {
		t.Errorf("got %+v", corner.Cables)
	}
}

func TestTheCauseLeadsAndNoLinkIsInvented(t *testing.T) {
	pod := corpusCapture(t, onePod)
	broken, err := corpusCapture(t, fourPods).Exclude("d03u02", "d05u02", "d07u02", "d09u02")
	expect.NoError(t, err)
	uncaptured := *broken
	uncaptured.Whole = nil
	three, err := pod.Exclude("d04u08")
	expect.NoError(t, err)
	torus := gridText("32, 4", "RING, RING", "4, 1", "2") + rootIsM
	for _, x := range []struct {
		text       string
		cluster    *cluster.Cluster
		code, says string
	}{
		{torus, broken, codes.HostExcluded, "not without the excluded bh-glx-d03u02, bh-glx-d05u02, "},
		{torus, &uncaptured, codes.ShapeMismatch, "is plugged into a chip that is in none of the captures"},
		{torus, three, codes.TooFewChips, "has 96 without the excluded bh-glx-d04u08"},
		{gridText("32, 4", "RING, RING", "1, 4", "2") + rootIsM, pod, codes.HostTopology, "dims [4, 1] fits, and [1, 4] does not"},
		{gridText("16, 8", "RING, RING", "2, 2", "2") + rootIsM, pod, codes.ShapeMismatch, "a mesh of 32x4, but not of 16x8"},
		{gridText("8, 4", "", "1, 1", "2") + rootIsM + pinText(0, 1, 3, ""), corpusCapture(t, unwrapped), codes.PinningUnmet, "cannot be met"},
	} {
		noFit := mustNotFit(t, descriptorOf(t, x.text), x.cluster)
		first := noFit.Findings[0]
		if first.Code != x.code || !isError(first) || !strings.Contains(first.Message, x.says) || len(noFit.Findings) > 2 || len(shortOnes(noFit.Findings)) > 0 || noFit.Nearest != nil {
			t.Errorf("want %s: %s, got\n%s", x.code, x.says, messagesOf(noFit.Findings))
		}
	}
}

func TestOneSidedLinksNameTheirPorts(t *testing.T) {
	c := corpusCapture(t, "clusters/superclusters/blackhole/SC16_32x4_revC_aisleC/SC16_32x4_revC_aisleC_mapping.yaml")
	findings := inputFindings(descriptorOf(t, gridText("1, 2", "", "1, 1", "2")+rootIsM), c)
	if text := messagesOf(findings); strings.Count(text, "one-sided-link: ") != 23 || strings.Count(text, "QSFP_DD port") != 2*23 || strings.Contains(text, "cluster_desc") {
		t.Error(text)
	}
}

func TestAnUnpluggedHostIsNoShape(t *testing.T) {
	c := corpusCapture(t, onePod)
	c.Links = slices.DeleteFunc(c.Links, func(l cluster.Link) bool {
		return (c.Chips[l.A.Chip].Host == c.Chips[0].Host) != (c.Chips[l.B.Chip].Host == c.Chips[0].Host)
	})
	if text := messagesOf(mustNotFit(t, corpusDescriptor(t, podTorus), c).Findings); strings.Count(text, "would be enough") != 8 || strings.Contains(text, "shape") {
		t.Error(text)
	}
}

func TestEveryCableOfAT3000IsNamed(t *testing.T) {
	c := corpusCapture(t, "clusters/wormhole/t3k_cluster_desc")
	for _, descriptor := range []string{"mgd/t3k_mesh_graph_descriptor.textproto", "mgd/t3k_2x2_mesh_graph_descriptor.textproto"} {
		g := corpusDescriptor(t, descriptor)
		for _, link := range c.Links {
			cut := map[idPair]bool{idsOfLink(c, link): true}
			findings := mustNotFit(t, g, withoutPairs(c, cut)).Findings
			if !maps.Equal(shortPairs(findings), cut) || len(findings[0].Cables) < 2 {
				t.Errorf("%s: cut %v, got\n%s", descriptor, link, messagesOf(findings))
			}
		}
	}
}

// Half of this cluster's trays have nothing in port 6, as built.
func TestSparePortsBetweenMeshesAreNoFault(t *testing.T) {
	c := corpusCapture(t, "clusters/superclusters/blackhole/SC20_32x4_revC_subtorus_aisleC/SC20_32x4_revC_subtorus_aisleC_mapping.yaml")
	g := corpusDescriptor(t, "mgd-hard/blitz_decode_mesh_graph_descriptor_supercluster_20.textproto")
	if text := messagesOf(mustMap(t, g, c).Findings()); strings.Contains(text, "check the cable") || !strings.Contains(text, "port 6 at one end") {
		t.Error(text)
	}
}

func TestTheTraceOfALoneCardIsNamed(t *testing.T) {
	g := corpusDescriptor(t, "mgd/n300_mesh_graph_descriptor.textproto")
	noFit := mustNotFit(t, g, unplugged(corpusCapture(t, "clusters/wormhole/n300_cluster_desc"), []int{0, 1}))
	wantOnce(t, noFit.Findings, "2 links wanted, 0 found", "is a trace in the board")
	if noFit.Nearest == nil {
		t.Error("no nearest placement")
	}
}

func sharedCase(t *testing.T, descriptor, capture string) (*mgd.Graph, *cluster.Cluster) {
	t.Helper()
	return corpusDescriptor(t, "../cases/fabric/"+descriptor+".textproto"), corpusCapture(t, "../cases/fabric/"+capture)
}

// Port 7 shows one of its two lanes, and always did.
func TestALaneOfOtherChipsIsNoProof(t *testing.T) {
	g, c := sharedCase(t, "two-pairs", "one-lane")
	findings := checked(t, g, c)
	wantOnce(t, findings, "the candidates for a cable are a tray 1 QSFP_DD port 2-4 or 7 or 11 at one end")
	if named, _ := claims(findings); len(named) > 0 {
		t.Errorf("named %v", named)
	}
}

// The placement that lacks the fewest links joins chips that have no port left.
func TestAPulledCableIsNoShape(t *testing.T) {
	g, c := sharedCase(t, "boxes-3-2", "boxes-3-2")
	findings := checked(t, g, c)
	wantOnce(t, findings, "links-short", "h0 board 0x3e8 (PCIe chip 0) QSFP_DD port 1 at", "h0 board 0x3ea (PCIe chip 2) QSFP_DD port 1 or 2 at")
	if _, candidates := claims(findings); len(findings) != 1 || len(candidates) != 3 {
		t.Error(messagesOf(findings))
	}
}

func TestTheOnlyCableThatWouldFitIsNamed(t *testing.T) {
	g, whole := corpusDescriptor(t, galaxyTorus), corpusCapture(t, wormholeGalaxy)
	wraps := slices.DeleteFunc(cablesOf(whole), cabling.Cable.Fixed)
	if named, _ := claims(checked(t, g, pulled(whole, wraps[0]))); !maps.Equal(named, map[cabling.Cable]bool{wraps[0]: true}) {
		t.Errorf("pulled %v, got %v", wraps[0], named)
	}
}

func TestALinkThatOneEndListsNamesItsCable(t *testing.T) {
	whole := corpusCapture(t, onePod)
	links := linksOn(whole, []int{5}, []int{2, 3})
	c, link := unplugged(whole, links), whole.Links[links[0]]
	c.Loose = append(c.Loose, cluster.LooseLink{Chip: c.Chips[link.A.Chip].UniqueID, Channel: link.A.Channel, FarChip: c.Chips[link.B.Chip].UniqueID, FarChannel: link.B.Channel})
	wantOnce(t, checked(t, corpusDescriptor(t, podTorus), c), "check the cable", "d03u02 tray 1 QSFP_DD port 1", "d03u08 tray 2 QSFP_DD port 1")
}

// The three boxes are a chain, whose last one could as well have hung on the first.
func TestCandidatesCoverOtherPlacements(t *testing.T) {
	g, whole := sharedCase(t, "boxes-3-2", "boxes-3-2-before")
	cables := slices.DeleteFunc(cablesOf(whole), func(c cabling.Cable) bool { return c[0].Connector != "QSFP_DD" })
	for i, one := range cables {
		if testing.Short() && i%3 != 1 {
			continue
		}
		for _, other := range cables[:i+1] {
			findings := checked(t, g, pulled(whole, one, other))
			named, candidates := claims(findings)
			if len(named) > 0 || slices.ContainsFunc(slices.Concat(one[:], other[:]), func(s cabling.Socket) bool { return !candidates[s] }) {
				t.Errorf("pulled %v and %v, got\n%s", one, other, messagesOf(findings))
			}
		}
	}
}

func TestADegradedJobNamesTheOnlyCable(t *testing.T) {
	g := relaxed(corpusDescriptor(t, "mgd/dual_t3k_mesh_graph_descriptor.textproto"))
	whole := corpusCapture(t, "clusters/wormhole/t3k_dual_host")
	cables := cablesOf(whole)
	cable := cables[slices.IndexFunc(cables, func(c cabling.Cable) bool { return c[0].Host != c[1].Host })]
	findings := checked(t, g, pulled(whole, cable))
	if named, _ := claims(findings); statusOf(findings) != Degraded || !maps.Equal(named, map[cabling.Cable]bool{cable: true}) {
		t.Errorf("pulled %v, got\n%s", cable, messagesOf(findings))
	}
}

// The mesh still fits the torus, but only with its corners off location 1.
func TestMissingLinksAreToldBesideTheRuleThatTheyBreak(t *testing.T) {
	c := corpusCapture(t, wormholeGalaxy)
	findings := checked(t, corpusDescriptor(t, galaxyMesh), unplugged(c, linksOn(c, []int{6}, []int{0, 1, 2, 3})))
	wantOnce(t, findings, "corner-off: ", "cable-missing: another placement", "4 links wanted, 0 found", "is a trace in the board")

	c = corpusCapture(t, "clusters/blackhole/bh_galaxy_xyz_cluster_desc")
	findings = checked(t, corpusDescriptor(t, "mgd/express_links_8x4_mesh_graph_descriptor.textproto"), unplugged(c, linksOn(c, []int{3}, []int{0, 1})))
	wantOnce(t, findings, "corner-off: ", "cable-missing: another placement", "tray 1 QSFP_DD port 5")
}
