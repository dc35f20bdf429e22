package run

import (
	"runtime"
	"testing"

	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
)

// BenchmarkRun times all of weft run: reading, mapping, the call and its check. call-ms is the call alone.
// MiB-mapped is the most that the process has had from the system so far, so the cases go up in size.
func BenchmarkRun(b *testing.B) {
	const (
		superclusters = "clusters/superclusters/blackhole/"
		ring          = "mgd-hard/blitz_decode_mesh_graph_descriptor_supercluster_20.textproto"
		ringCluster   = superclusters + "SC20_32x4_revC_subtorus_aisleC/SC20_32x4_revC_subtorus_aisleC_mapping.yaml"
	)
	for _, test := range []struct {
		name, descriptor, cluster, call string
		bytes                           int64
	}{
		{
			"fabric=8x4-torus/call=all-reduce/size=1MiB", "mgd/single_galaxy_torus_xy_graph_descriptor.textproto",
			"clusters/wormhole/6u_cluster_desc/6u_cluster_desc.yaml", "all-reduce", 1 << 20,
		},
		{"fabric=80-mesh-ring/call=all-reduce/size=64KiB", ring, ringCluster, "all-reduce", 64 << 10},
		{"fabric=80-mesh-ring/call=all-to-all/size=64KiB", ring, ringCluster, "all-to-all", 64 << 10},
		{
			"fabric=32x4-torus/call=all-reduce/size=1MiB", "mgd/32x4_quad_bh_galaxy_torus_xy_graph_descriptor.textproto",
			superclusters + "SC16_32x4_revAB_aisleD/SC4_32x4_revAB_aisleD_mapping.yaml", "all-reduce", 1 << 20,
		},
	} {
		b.Run(test.name, func(b *testing.B) {
			var seconds float64
			for b.Loop() {
				runtime.GC()
				s := Spec{calls.Find(test.call), calls.ElementOf(kernel.BFloat16), kernel.Add, test.bytes, AllCores}
				r := must(Run(b.Context(), corpusPlan(b, test.descriptor, test.cluster), s))(b)
				if r.Checked == 0 || !r.Right() {
					b.Fatalf("%d of %d elements are wrong", r.Wrong, r.Checked)
				}
				seconds += r.Seconds
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(1000*seconds/float64(b.N), "call-ms")
			b.ReportMetric(float64(memory.Sys>>20), "MiB-mapped")
		})
	}
}
