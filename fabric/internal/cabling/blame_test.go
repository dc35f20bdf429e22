package cabling

import (
	"slices"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

// Each cable, trace and linking board is taken out in turn, whole and then by one link.
func TestBlameNamesWhatWasPulled(t *testing.T) {
	for capture, wantInexact := range map[string]int{
		"superclusters/blackhole/SC16_32x4_revAB_aisleD/SC4_32x4_revAB_aisleD_mapping.yaml":                 0,
		"superclusters/blackhole/SC20_32x4_revC_subtorus_aisleC/SC4_32x4_revC_subtorus_aisleC_mapping.yaml": 0,
		"blackhole/bh_galaxy_xyz_cluster_desc":                                                              0,
		"blackhole/bh_qb_4x4/bh_qb_4x4_cluster_desc_mapping.yaml":                                           0,
		"wormhole/6u_cluster_desc":                                                                          0,
		"wormhole/t3k_cluster_desc":                                                                         4,
	} {
		c, err := cluster.Load(sharedtest.Path(t, "corpus", "clusters", capture))
		expect.NoError(t, err)
		layout, cables, links := NewLayout(c), map[Cable][]cluster.Link{}, map[[2]int]int{}
		pairOf := func(l cluster.Link) [2]int { return [2]int{min(l.A.Chip, l.B.Chip), max(l.A.Chip, l.B.Chip)} }
		for _, link := range c.Links {
			cable := layout.Cable(link).Sorted()
			links[pairOf(link)]++
			if cable[0].Host == c.Chips[0].Host || cable[1].Host == c.Chips[0].Host { // the other hosts are alike
				cables[cable] = append(cables[cable], link)
			}
		}
		inexact := 0
		for cable, lanes := range cables {
			for _, pulled := range [][]cluster.Link{lanes, lanes[:1]} {
				after := *c
				after.Links = slices.DeleteFunc(slices.Clone(c.Links), func(l cluster.Link) bool { return slices.Contains(pulled, l) })
				pair, left := pairOf(pulled[0]), 0
				for _, link := range after.Links {
					if pairOf(link) == pair {
						left++
					}
				}
				blame := NewPanel(&after).Blame(Gap{pair[:1], pair[1:], links[pair], left, func(_, _ int) bool { return true }})
				candidates := slices.Concat(blame.Candidates[:]...)
				switch {
				case len(blame.Cables) == 1 && blame.Cables[0].Sorted() == cable && len(candidates)+len(blame.Elsewhere) == 0:
				case len(blame.Cables) == 0 && slices.Contains(candidates, cable[0]) && slices.Contains(candidates, cable[1]):
					inexact++
				default:
					t.Errorf("%s: pulled %d links of %v, got %+v", capture, len(pulled), cable, blame)
				}
			}
		}
		if inexact != wantInexact || len(cables) == 0 {
			t.Errorf("%s: %d of %d pulls got only candidates, want %d", capture, inexact, 2*len(cables), wantInexact)
		}
	}
}

// Two whole hosts stand for two meshes, whose connection names no chips.
func TestBlameBetweenHosts(t *testing.T) {
	for capture, wantExact := range map[string]int{
		"superclusters/blackhole/SC16_32x4_revAB_aisleD/SC4_32x4_revAB_aisleD_mapping.yaml":     16,
		"superclusters/blackhole/SP3_16x8_revAB_aisleC/SP3_16x8_revAB_aisleC_3pod_mapping.yaml": 144,
		"blackhole/dual_glx_2.5d_torus": 16,
		"wormhole/6u_dual_host":         0, // it has no wraps, so the same ports of the other trays are empty too
		"wormhole/t3k_dual_host":        4,
	} {
		c, err := cluster.Load(sharedtest.Path(t, "corpus", "clusters", capture))
		expect.NoError(t, err)
		layout, chips, cables, links := NewLayout(c), map[string][]int{}, map[Cable]int{}, map[[2]string]int{}
		for i, chip := range c.Chips {
			chips[chip.Host] = append(chips[chip.Host], i)
		}
		for _, link := range c.Links {
			if cable := layout.Cable(link).Sorted(); cable[0].Host != cable[1].Host {
				cables[cable]++
				links[[2]string{cable[0].Host, cable[1].Host}]++
			}
		}
		exact := 0
		for cable, lanes := range cables {
			after := *c
			after.Links = slices.DeleteFunc(slices.Clone(c.Links), func(l cluster.Link) bool { return layout.Cable(l).Sorted() == cable })
			want := links[[2]string{cable[0].Host, cable[1].Host}]
			blame := NewPanel(&after).Blame(Gap{chips[cable[0].Host], chips[cable[1].Host], want, want - lanes, func(_, _ int) bool { return true }})
			if slices.Equal(blame.Cables, []Cable{cable}) {
				exact++
			} else if len(blame.Cables) > 0 || !slices.Contains(blame.Candidates[0], cable[0]) || !slices.Contains(blame.Candidates[1], cable[1]) {
				t.Errorf("%s: pulled %v, got %v", capture, cable, blame)
			}
		}
		if exact != wantExact || len(cables) == 0 {
			t.Errorf("%s: %d of %d cables are named exactly, want %d", capture, exact, len(cables), wantExact)
		}
	}
}
