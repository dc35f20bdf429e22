package fabric_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
)

// A RELAXED mesh that loses a chip after mapping routes round it.
func ExampleConfigure() {
	g, err := mgd.Parse("grid.textproto", []byte(`
		mesh_descriptors {
		  name: "grid"
		  arch: BLACKHOLE
		  device_topology { dims: [2, 3] }
		  host_topology { dims: [1, 1] }
		  channels { count: 2 policy: RELAXED }
		}
		top_level_instance { mesh { mesh_descriptor: "grid" mesh_id: 0 } }`))
	if err != nil {
		log.Fatal(err)
	}
	c, err := fabric.Ideal(g)
	if err != nil {
		log.Fatal(err)
	}
	placement, err := fabric.Map(context.Background(), g, c)
	if err != nil {
		log.Fatal(err)
	}

	lost, _ := placement.Chip(fabric.Node{Mesh: 0, Chip: 1})
	later, err := c.Exclude(fmt.Sprintf("%s:%d", lost.Host, lost.ID))
	if err != nil {
		log.Fatal(err)
	}
	f, err := fabric.Configure(placement, later)
	if err != nil {
		log.Fatal(err)
	}
	hops, err := f.Route(fabric.Node{Mesh: 0, Chip: 0}, fabric.Node{Mesh: 0, Chip: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Report().Status)
	for _, hop := range hops {
		fmt.Println(hop.From, hop.Direction, hop.To)
	}
	// Output:
	// degraded
	// M0D0 S M0D3
	// M0D3 E M0D4
	// M0D4 E M0D5
	// M0D5 N M0D2
}
