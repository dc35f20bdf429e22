package fabric

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"

	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

const fiveRevABPods = "clusters/superclusters/blackhole/SC36_32x4_revAB_subtorus_aisleC/SC20_32x4_revAB_subtorus_aisleC_mapping.yaml"

// derived is a cluster of the corpus with changes drawn at random.
type derived struct {
	from      string
	hosts     int  // that are kept: the first ones
	cut       int  // pairs of chips on two hosts that lose their links
	revised   int  // hosts that get the other revision
	relabel   bool // and its numbering of the trays, so that their groups stay where they are
	deadChips int
	seed      uint64
}

func (d derived) cluster(t *testing.T) *cluster.Cluster {
	t.Helper()
	random, whole := rand.New(rand.NewPCG(d.seed, 8)), corpusCapture(t, d.from)
	hosts := whole.Hosts()
	gone := slices.Clone(hosts[d.hosts:])
	for _, i := range random.Perm(32 * d.hosts)[:d.deadChips] {
		gone = append(gone, fmt.Sprint(hosts[i/32], ":", i%32))
	}
	c, err := whole.Exclude(gone...)
	expect.NoError(t, err)
	for _, host := range random.Perm(d.hosts)[:d.revised] {
		for i := range c.Chips {
			if chip := &c.Chips[i]; chip.Host == hosts[host] {
				chip.Revision = map[string]string{"BH_REV_AB": "BH_REV_C", "BH_REV_C": "BH_REV_AB"}[chip.Revision]
				if d.relabel {
					chip.Tray = []int{1, 3, 2, 4}[chip.Tray-1]
				}
			}
		}
	}
	cut := map[idPair]bool{}
	for len(cut) < d.cut {
		if l := c.Links[random.IntN(len(c.Links))]; c.Chips[l.A.Chip].Host != c.Chips[l.B.Chip].Host {
			cut[idsOfLink(c, l)] = true
		}
	}
	return withoutPairs(c, cut)
}

// The least numbers of ranks off their groups were proven with CP-SAT, on a model that shares no code with Map.
// The limits leave about twice the steps that are needed.
func TestFewestRanksAreOffTheirGroups(t *testing.T) {
	stage, square := gridText("4, 2", "RING", "1, 1", "2"), gridText("2, 2", "", "1, 1", "2")
	ring := func(n int) string { return layoutText(n, "RING", "8 policy: RELAXED") }
	for _, c := range []struct {
		what, text string
		unjoined   int // connections that are taken out: one makes a chain of a ring
		cluster    derived
		off        int
		megaSteps  int64
	}{
		{"trays renumbered, and cables out", stage + ring(80), 0, derived{from: fiveRevABPods, hosts: 20, revised: 20, relabel: true, cut: 3, seed: 1}, 0, 350},
		{"two pods that no seated ring fills", stage + ring(32), 0, derived{from: fivePods, hosts: 8}, 10, 500},
		{"one host of another revision", stage + ring(80), 0, derived{from: fiveRevABPods, hosts: 20, revised: 1, seed: 1}, 2, 700},
		{"more hosts before more ranks off", stage + ring(48), 0, derived{from: fivePods, hosts: 16, revised: 16, seed: 1}, 16, 500},
		{"a chain", stage + ring(46), 1, derived{from: fivePods, hosts: 12, revised: 3, cut: 4, seed: 2}, 4, 300},
		{"dead chips", square + ring(30), 1, derived{from: fivePods, hosts: 4, deadChips: 3, seed: 2}, 1, 160},
		{"half Galaxies", gridText("4, 4", "", "1, 1", "2") + ring(8), 0, derived{from: fivePods, hosts: 4, revised: 1, seed: 2}, 2, 12},
		// These two are counted: each host of the other revision has two ranks off.
		{"no connections", stage + ring(144), 144, derived{from: ninePods, hosts: 36, revised: 9, seed: 2}, 18, 200},
		{"one mesh", gridText("32, 4", "", "8, 1", "2") + rootIsM, 0, derived{from: onePod, hosts: 4, revised: 1, seed: 2}, 2, 2},
	} {
		t.Run(c.what, func(t *testing.T) {
			if testing.Short() && c.megaSteps > 160 {
				t.Skip("slow")
			}
			g := descriptorOf(t, c.text)
			g.Connections = g.Connections[c.unjoined:]
			s, steps := solved(t, g, c.cluster.cluster(t), allRules)
			if off := misplacedRanks(t, s.Placement, s.launchWarnings()); len(off) != c.off || steps > c.megaSteps*1e6 {
				t.Errorf("%d ranks off after %d million steps; want %d, and at most %d", len(off), steps/1e6, c.off, c.megaSteps)
			}
		})
	}
}

// Each host has two seats, so 20 ranks must be off. Without splices for the links, 30 connections are short.
func TestLinksAreMendedAfterSeats(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	c := derived{from: fiveRevABPods, hosts: 20, revised: 20, seed: 1}.cluster(t)
	s, _ := solved(t, descriptorOf(t, ringText(60, "4, 2", "RING", "8")), c, allRules)
	if off, short := len(misplacedRanks(t, s.Placement, s.launchWarnings())), countOf(codes.LinksShort, s.findings); off != 20 || short > 28 {
		t.Errorf("%d ranks off and %d connections short; want 20, and at most 28", off, short)
	}
}
