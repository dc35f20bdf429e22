package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestPolicyTable(t *testing.T) {
	for _, c := range []struct {
		have int
		want [4]Status // mapping STRICT and RELAXED, then configuring
	}{
		{4, [4]Status{Healthy, Healthy, Healthy, Healthy}},
		{3, [4]Status{Healthy, Healthy, Healthy, Healthy}},
		{1, [4]Status{Failed, Degraded, Failed, Degraded}},
		{0, [4]Status{Failed, Failed, Failed, Degraded}},
	} {
		strict, lenient := mgd.Channels{Count: 3, Policy: mgd.Strict}, mgd.Channels{Count: 3, Policy: mgd.Relaxed}
		got := [4]Status{judge(strict, c.have, mapping), judge(lenient, c.have, mapping), judge(strict, c.have, configuring), judge(lenient, c.have, configuring)}
		if got != c.want {
			t.Errorf("%d of 3 links: got %v, want %v", c.have, got, c.want)
		}
	}
}

func TestShuffledPerfectClustersMap(t *testing.T) {
	for _, text := range []string{
		gridText("64, 64", "RING, RING", "1, 1", "2") + rootIsM,
		gridText("64, 32", "RING, RING", "8, 8", "1") + rootIsM,
		gridText("40, 50", "", "1, 1", "1") + rootIsM,
		gridText("1, 1000", "LINE, RING", "1, 125", "1") + rootIsM,
		gridText("1, 2", "", "1, 2", "2") + layoutText(2, "RING", "8"), // each chip faces both ranks
		gridText("2, 4", "", "1, 1", "2") + layoutText(200, "RING", "3"),
		gridText("2, 4", "", "1, 2", "2") + layoutText(13, "ALL_TO_ALL", "1"),
	} {
		g := descriptorOf(t, text)
		if status, findings := mapVerdict(t, g, shuffledIdeal(t, g, 7)); status != Healthy {
			t.Errorf("%.150s: %s: %v", text, status, findings)
		}
	}
}

func TestOtherRingsOfMeshesFit(t *testing.T) {
	c := renumbered(corpusCapture(t, fourPods), 1)
	for _, ring := range []struct {
		dims, types string
		meshes      int
	}{{"4, 2", "RING", 64}, {"4, 2", "", 48}, {"2, 2", "", 96}, {"1, 8", "", 64}} {
		g := descriptorOf(t, gridText(ring.dims, ring.types, "1, 1", "2")+layoutText(ring.meshes, "RING", "2"))
		if status, _ := mapVerdict(t, g, c); status != Healthy {
			t.Errorf("%+v: %s", ring, status)
		}
	}
}

func TestAPlacementFollowsTheChips(t *testing.T) {
	g, c := corpusDescriptor(t, "mgd-hard/blitz_decode_single_pod_mesh_graph_descriptor.textproto"), corpusCapture(t, fourPods)
	renamed := reordered(c, 1)
	for i := range renamed.Chips {
		name := []byte(renamed.Chips[i].Host)
		slices.Reverse(name)
		renamed.Chips[i].Host, renamed.Chips[i].ID = string(name), 31-renamed.Chips[i].ID
	}
	first, second := slices.Concat(mustMap(t, g, c).chips...), slices.Concat(mustMap(t, g, renamed).chips...)
	if !slices.EqualFunc(first, second, func(a, b cluster.Chip) bool { return a.UniqueID == b.UniqueID }) {
		t.Error("the names or the order of the hosts changed the placement")
	}
}

func positionOf(p *Placement, chip int) string {
	physical, _ := p.Chip(Node{0, chip})
	return fmt.Sprint(physical.Tray, physical.Location)
}

func TestAGalaxyLiesAsInTTMetal(t *testing.T) {
	for _, descriptor := range []string{galaxyMesh, galaxyTorus} {
		p := mustMap(t, corpusDescriptor(t, descriptor), corpusCapture(t, wormholeGalaxy))
		if got := []string{positionOf(p, 0), positionOf(p, 1), positionOf(p, 4)}; !slices.Equal(got, []string{"1 1", "1 5", "1 2"}) {
			t.Errorf("%s: chips 0, 1 and 4 are at %q", descriptor, got)
		}
	}
}

func TestPinningsAreObeyed(t *testing.T) {
	ring := gridText("1, 32", "LINE, RING", "1, 1", "2") + rootIsM
	g := descriptorOf(t, ring+pinText(9, 3, 6, "")+pinText(10, 3, 7, "board_revision: BH_REV_AB")+pinText(10, 1, 1, "board_revision: BH_REV_C")+pinText(0, 9, 9, ""))
	p := mustMap(t, g, corpusCapture(t, onePod))
	if positionOf(p, 9) != "3 6" || positionOf(p, 10) != "3 7" {
		t.Errorf("chips 9 and 10 are at %s and %s", positionOf(p, 9), positionOf(p, 10))
	}
	if f := p.Findings(); len(f) != 1 || f[0].Code != codes.PinningIgnored || !strings.Contains(f[0].Message, "M0D0 to tray 9 location 9") {
		t.Errorf("want one warning, of tray 9: %v", f)
	}
	g.Pinnings = g.Pinnings[:3]
	if p := mustMap(t, g, shuffledIdeal(t, g, 1)); positionOf(p, 9) != "3 6" {
		t.Errorf("on the perfect cluster chip 9 is at %s", positionOf(p, 9))
	}
}

func TestRelaxedPrefersWholeLinks(t *testing.T) {
	g := descriptorOf(t, gridText("4, 4", "", "1, 1", "2 policy: RELAXED")+rootIsM)
	whole := corpusCapture(t, unwrapped)
	for i, l := range whole.Links {
		if whole.Chips[l.A.Chip].Tray != whole.Chips[l.B.Chip].Tray { // a fault within a tray leaves the other half whole
			continue
		}
		c := &cluster.Cluster{Chips: whole.Chips, Links: slices.Delete(slices.Clone(whole.Links), i, i+1)}
		if findings := mustMap(t, g, c).Findings(); len(findings) > 0 {
			t.Fatalf("a whole placement exists, but: %v", findings)
		}
	}
}

// expiring is a context that ends after so many looks at it.
type expiring struct {
	context.Context
	looks int
}

func (c *expiring) Err() error {
	c.looks--
	if c.looks < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestTheClockOnlyAborts(t *testing.T) {
	g, c := descriptorOf(t, gridText("4, 2", "", "1, 1", "2")+layoutText(16, "RING", "9 policy: RELAXED")), corpusCapture(t, onePod)
	for _, looks := range []int{0, 1, 3, 10} {
		if _, err := Map(&expiring{t.Context(), looks}, g, c); !errors.Is(err, ErrUndecided) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after %d looks: %v", looks, err)
		}
	}
}

func TestInputsBuiltWronglyAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*mgd.Graph, *cluster.Cluster){
		"no meshes":      func(g *mgd.Graph, _ *cluster.Cluster) { g.Meshes = nil },
		"must ascend":    func(g *mgd.Graph, _ *cluster.Cluster) { g.Meshes[1].ID = 0 },
		"not a size":     func(g *mgd.Graph, _ *cluster.Cluster) { g.Meshes[0].Cols = 0 },
		"do not divide":  func(g *mgd.Graph, _ *cluster.Cluster) { g.Meshes[0].HostRows = 0 },
		"can wrap":       func(g *mgd.Graph, _ *cluster.Cluster) { g.Meshes[0].WrapX = true },
		"positive count": func(g *mgd.Graph, _ *cluster.Cluster) { g.Meshes[0].Channels.Policy = "" },
		"express pair":   func(g *mgd.Graph, _ *cluster.Cluster) { g.Meshes[0].Express = []mgd.Pair{{A: 0, B: 4}} },
		"connection 0":   func(g *mgd.Graph, _ *cluster.Cluster) { g.Connections[0].B = g.Connections[0].A },
		"pinning 0":      func(g *mgd.Graph, _ *cluster.Cluster) { g.Pinnings = []mgd.Pinning{{Chips: []int{4}}} },
		"same unique id": func(_ *mgd.Graph, c *cluster.Cluster) { c.Chips[0] = c.Chips[1] },
		"link 0":         func(_ *mgd.Graph, c *cluster.Cluster) { c.Links[0].A.Chip = 8 },
	} {
		g := descriptorOf(t, gridText("2, 2", "", "1, 1", "1")+layoutText(2, "RING", "1"))
		c := shuffledIdeal(t, g, 1)
		spoil(g, c)
		_, err := Map(t.Context(), g, c)
		expect.Error(t, err, nil, want)
	}
}

func TestTheVerifierSeesEachKindOfFault(t *testing.T) {
	for want, spoil := range map[string]func(placed []cluster.Chip, c *cluster.Cluster){
		"no chip of its own": func(placed []cluster.Chip, _ *cluster.Cluster) { placed[1] = placed[2] },
		codes.LinksShort:     func(placed []cluster.Chip, _ *cluster.Cluster) { placed[2], placed[3] = placed[3], placed[2] },
		codes.PinningUnmet:   func(placed []cluster.Chip, _ *cluster.Cluster) { slices.Reverse(placed) },
		codes.HostRankSplit:  func(_ []cluster.Chip, c *cluster.Cluster) { c.Chips[3].Host = "other" },
		codes.ArchMismatch:   func(_ []cluster.Chip, c *cluster.Cluster) { c.Chips[3].Arch = "quasar" },
	} {
		g := descriptorOf(t, gridText("1, 4", "", "1, 1", "1")+rootIsM+pinText(0, 1, 1, ""))
		c, _ := Ideal(g)
		p := mustMap(t, g, c)
		spoil(p.chips[0], c)
		s, _ := p.survey(c)
		if findings, err := s.verify(); !strings.Contains(fmt.Sprint(findings, err), want) {
			t.Errorf("got %v and %v, want %s", findings, err, want)
		}
	}
}
