package fabric

import (
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/planner/codes"
)

func TestConnectionsThatCannotHoldAreNamed(t *testing.T) {
	// chain joins D1 of each 4x2 mesh to D0 of the next, which fits.
	chain := func(meshes int, more ...mgd.Connection) *mgd.Graph {
		g := descriptorOf(t, gridText("4, 2", "", "1, 1", "2")+layoutText(meshes, "RING", "2"))
		g.Connections = more
		for mesh := range meshes - 1 {
			g.Connections = append(g.Connections, chipLevel(mesh, 1, mesh+1, 0))
		}
		return g
	}
	for _, c := range []struct {
		g             *mgd.Graph
		cluster, want string
	}{
		{startCase(t, "impossible-connection"), "../cases/fabric/box.yaml", "M0D0 to M1D0 and M0D3 to M1D1 cannot both hold"},
		{chain(40, chipLevel(20, 3, 21, 4)), fourPods, "M20D3 to M21D4 and M20D1 to M21D0 cannot both hold as the cluster is cabled: with the pairs of their meshes they close a cycle of an odd number"},
		{chain(40, chipLevel(20, 1, 21, 4)), fourPods, "M20D1 to M21D4 and M20D1 to M21D0 cannot both hold"}, // two faces
		{chain(40, chipLevel(20, 3, 21, 5)), fourPods, ""}, // too far apart
		{chain(3, chipLevel(2, 1, 0, 1)), onePod, "M2D1 to M0D1, M0D1 to M1D0, M1D1 to M2D0 cannot all hold"},
	} {
		text := messagesOf(mustNotFit(t, c.g, corpusCapture(t, c.cluster)).Findings)
		if !strings.Contains(text, codes.ConnectionUnmet+": the connections "+c.want) || strings.Contains(text, "shape") {
			t.Errorf("want %q, got\n%s", c.want, text)
		}
	}
}

func TestNamedChipsThatCannotGetPortsAreNamed(t *testing.T) {
	for _, c := range []struct {
		what, lanes string
		counts      [2]int
		onlyZ       bool
		want        string
	}{
		{"one Z port for two meshes", "4", [2]int{4, 4}, true, "port Z (taken by mesh 1)"},
		{"an allowance that is wider than a port", "2", [2]int{2, 2}, false, "too narrow"},
		{"a first bundle that takes more than its count", "4", [2]int{1, 4}, false, "gave them to its other links first"},
	} {
		g := descriptorOf(t, gridText("2, 2", "", "1, 1", c.lanes)+layoutText(6, "RING", "2"))
		g.Arch, g.Connections = "wormhole_b0", []mgd.Connection{chipLevel(0, 0, 1, 0), chipLevel(0, 0, 2, 0), chipLevel(3, 0, 4, 0)}
		for i, count := range c.counts {
			g.Connections[i].Channels, g.Connections[i].AssignZ = mgd.Channels{Count: count, Policy: mgd.Strict}, c.onlyZ
		}
		text := messagesOf(mustNotFit(t, g, corpusCapture(t, wormholeGalaxy)).Findings)
		if !strings.Contains(text, "M0D0 to M1D0 and M0D0 to M2D0 cannot both hold") || !strings.Contains(text, c.want) {
			t.Errorf("%s: want %q, got\n%s", c.what, c.want, text)
		}
	}
}
