package fabric_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
)

func ExampleMap() {
	g, err := mgd.Parse("square.textproto", []byte(`
		mesh_descriptors {
		  name: "M0" arch: BLACKHOLE
		  device_topology { dims: [2, 2] } host_topology { dims: [1, 1] }
		  channels { count: 2 policy: STRICT }
		}
		top_level_instance { mesh { mesh_descriptor: "M0" } }`))
	if err != nil {
		log.Fatal(err)
	}
	c, err := fabric.Ideal(g) // or cluster.Load, for a real machine
	if err != nil {
		log.Fatal(err)
	}
	c.Links = c.Links[1:] // a cable fails

	_, err = fabric.Map(context.Background(), g, c)
	if noFit, ok := errors.AsType[*fabric.NoFitError](err); ok {
		for _, f := range noFit.Findings {
			fmt.Println(f.Code, f.Message)
		}
	}
	// Output:
	// links-short M0D0 (ideal0 chip 0) to M0D2 (ideal0 chip 1): 2 links wanted, 1 found (STRICT)
}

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
