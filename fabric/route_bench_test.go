package fabric

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weftfabric/weft/fabric/mgd"
)

// BenchmarkDetours reports what dead pairs cost a torus when all chips send to all, as a mean over random faults:
// hops against the shortest possible, and routes on the busiest link against the healthy torus.
func BenchmarkDetours(b *testing.B) {
	const runs = 20
	for _, shape := range [][2]int{{8, 4}, {16, 8}, {32, 4}} {
		for _, dead := range []int{1, 4} {
			b.Run(fmt.Sprintf("torus=%dx%d/dead=%d", shape[0], shape[1], dead), func(b *testing.B) {
				torus := []mgd.Mesh{relaxedGrid(shape[0], shape[1], true, true)}
				_, healthy := routeCosts(b, newRouteBed(b, torus))
				var stretch, busiest float64
				for b.Loop() {
					random := rand.New(rand.NewPCG(1, 1))
					stretch, busiest = 0, 0
					for range runs {
						bed := newRouteBed(b, torus)
						for range dead {
							ends := bed.ends(bed.cluster.Links[random.IntN(len(bed.cluster.Links))])
							bed.killPair(ends[0], ends[1])
						}
						s, load := routeCosts(b, bed)
						stretch, busiest = stretch+s/runs, busiest+load/healthy/runs
					}
				}
				b.ReportMetric(stretch, "hops/shortest")
				b.ReportMetric(busiest, "busiest/healthy")
			})
		}
	}
}

func routeCosts(t fataler, bed *routeBed) (stretch, busiest float64) {
	var hops, shortest int
	var fewest map[Node]int
	load := map[[2]Node]int{}
	eachRoute(t, bed.configure(t), func(from, to Node, route []Hop) {
		if fewest == nil || fewest[to] != 0 {
			fewest = bed.hopCounts(to, withinMesh)
		}
		hops, shortest = hops+len(route), shortest+fewest[from]
		for _, hop := range route {
			load[[2]Node{hop.From, hop.To}]++
		}
	})
	return float64(hops) / float64(shortest), float64(slices.Max(slices.Collect(maps.Values(load))))
}

// BenchmarkConfigureAndRoute configures a 256x256 torus with a dead pair, and finds one route across it.
func BenchmarkConfigureAndRoute(b *testing.B) {
	bed := newRouteBed(b, []mgd.Mesh{relaxedGrid(256, 256, true, true)})
	bed.killPair(Node{Chip: 0}, Node{Chip: 256})
	b.ReportAllocs()
	for b.Loop() {
		if route, err := bed.configure(b).Route(Node{}, Node{Chip: 128*256 + 128}); len(route) != 256 {
			b.Fatalf("%d hops, %v", len(route), err)
		}
	}
}
