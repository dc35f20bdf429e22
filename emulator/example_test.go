package emulator_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
)

const descriptor = `
mesh_descriptors {
  name: "M0"
  arch: WORMHOLE_B0
  device_topology { dims: [2, 4] }
  host_topology { dims: [1, 1] }
  channels { count: 2 policy: RELAXED }
}
top_level_instance { mesh { mesh_descriptor: "M0" mesh_id: 0 } }`

// Each row of a 2x4 mesh sums its cores' ranks.
func Example() {
	ctx := context.Background()
	graph, err := mgd.Parse("mesh.textproto", []byte(descriptor))
	check(err)
	cluster, err := fabric.Ideal(graph) // or cluster.Load, for a real one
	check(err)
	placement, err := fabric.Map(ctx, graph, cluster)
	check(err)
	f, err := fabric.Configure(placement, cluster)
	check(err)

	traffic, err := emulator.Run(ctx, f, emulator.Options{}, func(ctx context.Context, core *emulator.Core) error {
		tile := make([]float32, 1000)
		tile[0] = float32(core.All.Rank())
		if err := weft.AllReduce(ctx, core.Axis[1], tile, tile, weft.Add); err != nil {
			return err
		}
		if core.All.Rank() == 15 {
			fmt.Println(core.Node, "has", tile[0])
		}
		return nil
	})
	check(err)
	busiest := traffic.Busiest()
	fmt.Println(busiest.From, "to", busiest.To, "carried", busiest.Bytes, "bytes, which take at least", traffic.LeastTime())
	// Output:
	// M0D7 has 92
	// M0D0 to M0D1 carried 2000 bytes, which take at least 160ns
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
