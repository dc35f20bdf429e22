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
