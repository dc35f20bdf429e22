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
