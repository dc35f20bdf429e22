package fabric

import (
	"errors"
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

// cablesOf returns the cables, linking boards and traces of a cluster, sorted.
func cablesOf(c *cluster.Cluster) []cabling.Cable {
	layout, cables := cabling.NewLayout(c), map[cabling.Cable]bool{}
	for _, link := range c.Links {
		cables[layout.Cable(link).Sorted()] = true
	}
	return slices.SortedFunc(maps.Keys(cables), cabling.Cable.Compare)
}

func pulled(c *cluster.Cluster, cables ...cabling.Cable) *cluster.Cluster {
	layout, after := cabling.NewLayout(c), *c
	after.Links = slices.DeleteFunc(slices.Clone(c.Links), func(l cluster.Link) bool { return slices.Contains(cables, layout.Cable(l).Sorted()) })
	return &after
}

// checked returns the findings of weft check.
func checked(t *testing.T, g *mgd.Graph, c *cluster.Cluster) []Finding {
	t.Helper()
	p, err := Map(t.Context(), g, c)
	if noFit, ok := errors.AsType[*NoFitError](err); ok {
		return noFit.Findings
	}
	expect.NoError(t, err)
	return mustConfigure(t, p, c).Report().Findings
}

// claims returns the cables that findings name, and the ports that they list as candidates.
func claims(findings []Finding) (named map[cabling.Cable]bool, candidates map[cabling.Socket]bool) {
	named, candidates = map[cabling.Cable]bool{}, map[cabling.Socket]bool{}
	for _, f := range findings {
		for i, end := range f.Cables {
			if end.Candidate {
				candidates[cabling.SocketOf(end)] = true
			} else if i%2 == 1 {
				named[cabling.Cable{cabling.SocketOf(f.Cables[i-1]), cabling.SocketOf(end)}.Sorted()] = true
			}
		}
	}
	return named, candidates
}

func hasCode(findings []Finding, code string) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Code == code })
}

func mustExpect(t *testing.T, c, expected *cluster.Cluster) *cluster.Cluster {
	t.Helper()
	known, err := Expect(c, expected)
	expect.NoError(t, err)
	return known
}

func TestEachPulledCable(t *testing.T) {
	for _, x := range []struct {
		descriptor, capture string
		maxCandidates       int
	}{
		{"mgd/16_n300_lb_closetbox_auto_mgd.textproto", closetbox, 8},
		{"mgd/dual_bh_galaxy_experimental_mesh_graph_descriptor.textproto", "clusters/blackhole/dual_bh_galaxy_experimental/dual_bh_galaxy_experimental_cluster_desc_mapping.yaml", 64},
		{podTorus, onePod, 6},
	} {
		g, whole := corpusDescriptor(t, x.descriptor), corpusCapture(t, x.capture)
		for i, cable := range slices.DeleteFunc(cablesOf(whole), cabling.Cable.IsTrace) {
			if testing.Short() && i%17 != 0 {
				continue
			}
			c, only := pulled(whole, cable), map[cabling.Cable]bool{cable: true}
			findings := checked(t, g, mustExpect(t, c, whole))
			status := statusOf(findings)
			named, candidates := claims(findings)
			if !maps.Equal(named, only) || len(candidates) > 0 || hasCode(findings, codes.CableMissing) != (status == Healthy) {
				t.Errorf("pulled %v, and with Expect got\n%s", cable, messagesOf(findings))
			}

			findings = checked(t, g, c)
			named, candidates = claims(findings)
			exact := maps.Equal(named, only) && len(candidates) == 0
			listed := len(named) == 0 && candidates[cable[0]] && candidates[cable[1]] && len(candidates) <= x.maxCandidates &&
				!cable.Fixed() && !strings.Contains(messagesOf(findings), "check the")
			if statusOf(findings) != status || status != Healthy && !exact && !listed || hasCode(findings, codes.ShapeMismatch) {
				t.Errorf("pulled %v, and got\n%s", cable, messagesOf(findings))
			}
		}
	}
}

const closetbox = "clusters/superclusters/wormhole/wh_closetbox/wh_closetbox_cluster_desc_mapping.yaml"
