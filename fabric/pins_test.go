package fabric

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

func TestAPinningThatFailsForWantOfTraysSaysWhy(t *testing.T) {
	const t3k, galaxy = "clusters/wormhole/t3k_cluster_desc/t3k_cluster_desc.yaml", "clusters/wormhole/6u_cluster_desc/6u_cluster_desc.yaml"
	for _, c := range []struct {
		capture, cutAt string
		tray           int
		want           string
	}{
		{galaxy, "chip_to_bus_id:", 1, noBusID},
		{galaxy, "harvesting:", 1, noBoards},
		{t3k, "", 1, notGalaxy},
		{t3k, "", 0, "is there"},
		{galaxy, "", 5, "is there"},
	} {
		text, err := os.ReadFile(sharedtest.Path(t, "corpus", c.capture))
		expect.NoError(t, err)
		if c.cutAt != "" {
			text, _, _ = bytes.Cut(text, []byte(c.cutAt))
			text = bytes.Replace(text, []byte("\nchips:\n  {}"), nil, 1) // as if written by hand, and so not cut short
		}
		capture, err := cluster.Parse("f", text)
		expect.NoError(t, err)
		g := descriptorOf(t, gridText("1, 2", "", "1, 1", "2")+rootIsM+pinText(0, c.tray, 2, ""))
		g.Arch = "wormhole_b0"
		if status, findings := mapVerdict(t, g, capture); status != Failed || !strings.HasSuffix(findings[0].Message, c.want) {
			t.Errorf("%+v: %s: %v", c, status, findings)
		}
	}
}

// eachPinnedApart is a mesh with every chip at a position of its own.
func eachPinnedApart(rows, cols int) *mgd.Graph {
	g := &mgd.Graph{Arch: "blackhole", Meshes: []mgd.Mesh{relaxedGrid(rows, cols, false, false)}}
	for chip := range g.Chips() {
		g.Pinnings = append(g.Pinnings, mgd.Pinning{Chips: []int{chip}, Positions: []mgd.Position{{Tray: 1 + chip/cols, Location: chip % cols}}})
	}
	return g
}

func TestIdealRefusesPinningsThatWouldFillMemory(t *testing.T) {
	_, err := Ideal(eachPinnedApart(100, 100))
	expect.NoError(t, err)
	_, err = Ideal(eachPinnedApart(120, 100))
	expect.Error(t, err, nil, "12000 pinnings")
}

func TestPinKeysTellPinningsApart(t *testing.T) {
	kinds := []chipKind{{Position: mgd.Position{Tray: 1}}, {Position: mgd.Position{Tray: 2}}}
	key := func(trays ...int) string {
		var pinnings []mgd.Pinning
		for chip, tray := range trays {
			pinnings = append(pinnings, mgd.Pinning{Chips: []int{chip}, Positions: []mgd.Position{{Tray: tray}}})
		}
		pins := resolvePins(pinnings, kinds)
		return pins.key()
	}
	together := resolvePins([]mgd.Pinning{{Chips: []int{0, 1}, Positions: []mgd.Position{{Tray: 1}}}}, kinds)
	keys := map[string]bool{together.key(): true, key(1, 1): true, key(2, 2): true, key(1, 2): true, key(2, 1): true, key(1, 2, 1): true, key(1, 2, 2): true}
	if together.key() != key(1, 1) || len(keys) != 6 {
		t.Errorf("the keys are %v", keys)
	}
}

func BenchmarkTenThousandPinnings(b *testing.B) {
	g := eachPinnedApart(100, 100)
	for b.Loop() {
		c, err := Ideal(g)
		expect.NoError(b, err)
		_, err = Map(b.Context(), g, c)
		expect.NoError(b, err)
	}
}
