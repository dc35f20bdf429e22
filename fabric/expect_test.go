package fabric

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/cabling"
	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

// These captures show nine cables in other ports than planned, each on a host that lists channels twice.
func TestAPlanNamesTheCableAndItsRack(t *testing.T) {
	plan, err := cluster.Load(sharedtest.Path(t, "cabling", "16_n300_lb_cluster.textproto"), sharedtest.Path(t, "cabling", "16_lb_deployment.textproto"))
	expect.NoError(t, err)
	g, whole := corpusDescriptor(t, "mgd/16_n300_lb_closetbox_auto_mgd.textproto"), corpusCapture(t, closetbox)
	findings := checked(t, g, mustExpect(t, whole, plan))
	if text := messagesOf(findings); statusOf(findings) != Healthy || strings.Count(text, "cable-missing: ") != 9 || strings.Count(text, "is plugged into") < 9 ||
		strings.Count(text, "lists some channels twice") != 9 {
		t.Error(text)
	}

	cables := cablesOf(whole)
	cable := cables[slices.IndexFunc(cables, func(c cabling.Cable) bool {
		return c[0].Connector == "WARP100" && whole.Hostname(c[0].Host) == "metal-wh-03"
	})]
	short := shortOnes(checked(t, g, mustExpect(t, pulled(whole, cable), plan)))
	wantOnce(t, short, "check the cable from", "metal-wh-03 (hall SC_Floor_5, aisle A, rack 1, shelf 12)")
	want := cluster.Place{Hostname: "metal-wh-03", Hall: "SC_Floor_5", Aisle: "A", Rack: 1, Shelf: 12}
	if len(short) != 1 || len(short[0].Cables) != 2 || strings.Contains(short[0].Message, "twice") || short[0].Cables[1].Place != want || short[0].Cables[1].Port != cable[0].Port {
		t.Errorf("pulled %v, got %+v", cable, short)
	}
}

// So many are out that the descriptor seems to be of another shape.
func TestExpectedCablesAreNamedHoweverMany(t *testing.T) {
	whole := corpusCapture(t, onePod)
	cables := slices.DeleteFunc(cablesOf(whole), func(c cabling.Cable) bool { return c[0].Connector != "QSFP_DD" })
	findings := checked(t, corpusDescriptor(t, podTorus), mustExpect(t, pulled(whole, cables...), whole))
	if named, candidates := claims(findings); len(shortOnes(findings)) != len(cables) || len(findings) != len(cables) || len(named) != len(cables) || len(candidates) > 0 {
		t.Errorf("pulled %d cables, got\n%s", len(cables), messagesOf(findings))
	}
}

func TestCrossedLanesAreAsExpected(t *testing.T) {
	whole := corpusCapture(t, onePod)
	c, lanes := unplugged(whole, nil), linksOn(whole, []int{1}, []int{0, 1})
	a, b := &c.Links[lanes[0]], &c.Links[lanes[1]]
	a.B, b.B = b.B, a.B
	if findings := checked(t, corpusDescriptor(t, podTorus), mustExpect(t, c, whole)); len(findings) > 0 {
		t.Error(messagesOf(findings))
	}
}

func TestNothingIsInferredBesideWhatIsExpected(t *testing.T) {
	g, c := sharedCase(t, "two-pairs", "one-lane")
	findings := checked(t, g, mustExpect(t, c, c))
	wantOnce(t, findings, "the expected cluster lacks 1 link there too")
	if named, candidates := claims(findings); len(named)+len(candidates) > 0 {
		t.Error(messagesOf(findings))
	}
}

func TestExpectedHostsThatAreLeftOut(t *testing.T) {
	g, whole := descriptorOf(t, gridText("1, 2", "", "1, 1", "2")+rootIsM), corpusCapture(t, onePod)
	cables := cablesOf(whole)
	first, last := cables[0], cables[len(cables)-1]
	c := pulled(whole, first, last)

	excluded, err := mustExpect(t, c, whole).Exclude(first[0].Host)
	expect.NoError(t, err)
	findings := checked(t, g, excluded)
	if named, _ := claims(findings); !maps.Equal(named, map[cabling.Cable]bool{last: true}) || hasCode(findings, codes.NotCompared) {
		t.Error(messagesOf(findings))
	}

	uncaptured, err := whole.Exclude("d03u02", "d03u08:5")
	expect.NoError(t, err)
	wantOnce(t, checked(t, g, mustExpect(t, uncaptured, whole)), "bh-glx-d03u02: expected and not in the cluster", "bh-glx-d03u08 tray 1 location 6: expected and")

	if _, err := Expect(whole, corpusCapture(t, closetbox)); err == nil {
		t.Error("a cluster with no host in common was taken")
	}
}
