package mgd_test

import (
	"fmt"
	"log"

	"github.com/weftfabric/weft/fabric/mgd"
)

func ExampleParse() {
	g, err := mgd.Parse("torus.textproto", []byte(`mesh_descriptors {
  name: "M0"
  arch: BLACKHOLE
  device_topology { dims: [4, 4] dim_types: [RING, RING] }
  host_topology { dims: [1, 1] }
  channels { count: 2 polcy: RELAXED }
}
top_level_instance { mesh { mesh_descriptor: "M0" mesh_id: 0 } }`))
	if err != nil {
		log.Fatal(err)
	}
	m := g.Meshes[0]
	fmt.Println(m.Chips(), "chips,", len(m.Pairs()), "pairs,", m.Channels.Policy)
	fmt.Println(g.Warnings[0])
	// Output:
	// 16 chips, 32 pairs, STRICT
	// torus.textproto:6: unknown field "polcy" in Channels is ignored; the nearest known name is "policy"
}
