package fabric

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// verdict returns the status, the planes of mesh 0 and the codes of the findings.
func (b *routeBed) verdict(t *testing.T) string {
	t.Helper()
	var report *Report
	f, err := Configure(b.placement, b.cluster)
	if noFit, ok := errors.AsType[*NoFitError](err); ok {
		report = noFit.Report()
	} else {
		expect.NoError(t, err)
		report = f.Report()
	}
	text := fmt.Sprint(report.Status, " ", report.Meshes[0].Planes)
	for _, finding := range report.Findings {
		text += " " + finding.Code
	}
	return text
}

func TestConfigurePolicy(t *testing.T) {
	d := func(chip int) Node { return Node{Chip: chip} }
	for _, c := range []struct {
		name            string
		damage          func(b *routeBed)
		strict, relaxed string
	}{
		{"whole", func(*routeBed) {}, "healthy 2", "healthy 2"},
		{"surplus", func(b *routeBed) { b.graph.Meshes[0].Channels.Count = 1 }, "healthy 2", "healthy 2"},
		{"one link", func(b *routeBed) { b.cluster.Links = b.cluster.Links[1:] }, "failed 1 links-short", "degraded 1 links-short"},
		{"one pair", func(b *routeBed) { b.killPair(d(0), d(1)) }, "failed 2 links-short", "degraded 2 links-short not-launchable"},
		{"one chip", func(b *routeBed) { b.killChip(d(1)) }, "failed 2 chip-missing", "degraded 2 chip-missing not-launchable"},
		{"a corner cut off", func(b *routeBed) { b.killChip(d(1)); b.killPair(d(0), d(3)) },
			"failed 2 chip-missing links-short chips-cut-off", "failed 2 chips-cut-off chip-missing links-short"},
		{"another architecture", func(b *routeBed) { b.cluster.Chips[2].Arch = "wormhole_b0" }, "failed 2 arch-mismatch", "failed 2 arch-mismatch"},
	} {
		for policy, want := range map[mgd.Policy]string{mgd.Strict: c.strict, mgd.Relaxed: c.relaxed} {
			b := newRouteBed(t, []mgd.Mesh{relaxedGrid(2, 3, false, false)})
			b.graph.Meshes[0].Channels.Policy = policy
			c.damage(b)
			if got := b.verdict(t); got != want {
				t.Errorf("%s, %s: %q, want %q", c.name, policy, got, want)
			}
		}
	}
}

func TestConfigureConnections(t *testing.T) {
	m := func(mesh int) Node { return Node{Mesh: mesh} }
	line := []mgd.Connection{meshLevel(0, 1), meshLevel(1, 2), meshLevel(2, 3)}
	ring := append(slices.Clone(line), meshLevel(3, 0))
	strictRing := slices.Clone(ring)
	strictRing[0].Channels.Policy = mgd.Strict
	groups := []mgd.Connection{meshLevel(0, 1), meshLevel(2, 3), meshLevel(2, 0)}
	groups[2].B.Meshes = []int{0, 1}
	for _, c := range []struct {
		name        string
		connections []mgd.Connection
		damage      func(b *routeBed)
		want        string
	}{
		{"never joined", nil, func(*routeBed) {}, "healthy 0"},
		{"ring opened", ring, func(b *routeBed) { b.killPair(m(0), m(1)) }, "degraded 0 links-short not-launchable"},
		{"strict ring opened", strictRing, func(b *routeBed) { b.killPair(m(0), m(1)) }, "failed 0 links-short"},
		{"line cut", line, func(b *routeBed) { b.killPair(m(1), m(2)) }, "failed 0 meshes-cut-off links-short"},
		{"end of line gone", line, func(b *routeBed) { b.killChip(m(3)) }, "degraded 0 chip-missing links-short not-launchable not-launchable"},
		{"middle of line gone", line, func(b *routeBed) { b.killChip(m(1)); b.killChip(m(2)) },
			"failed 0 meshes-cut-off chip-missing chip-missing links-short links-short links-short"},
		{"bridge to a group gone", groups, func(b *routeBed) { b.killChip(m(2)) }, "failed 0 meshes-cut-off chip-missing links-short links-short"},
		{"another cluster", nil, func(b *routeBed) { b.cluster = &cluster.Cluster{} },
			"failed 0 no-live-chips chip-missing chip-missing chip-missing chip-missing"},
	} {
		b := newRouteBed(t, slices.Repeat([]mgd.Mesh{relaxedGrid(1, 1, false, false)}, 4), c.connections...)
		c.damage(b)
		if got := b.verdict(t); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestConfigureRefusesMissingArguments(t *testing.T) {
	b := newRouteBed(t, []mgd.Mesh{relaxedGrid(1, 2, false, false)})
	for p, c := range map[*Placement]*cluster.Cluster{nil: b.cluster, {}: b.cluster, b.placement: nil} {
		_, err := Configure(p, c)
		expect.Error(t, err, nil)
	}
}
