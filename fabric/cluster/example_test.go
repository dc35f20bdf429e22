package cluster_test

import (
	"fmt"
	"log"

	"github.com/weftfabric/weft/fabric/cluster"
)

func ExampleCluster_Exclude() {
	c, err := cluster.Parse("desk.yaml", []byte(`
arch: {0: blackhole, 1: blackhole, 2: blackhole}
chip_unique_ids: {0: 100, 1: 101, 2: 102}
ethernet_connections:
  - [{chip: 0, chan: 4}, {chip: 1, chan: 4}]
  - [{chip: 1, chan: 5}, {chip: 2, chan: 5}]
`))
	if err != nil {
		log.Fatal(err)
	}
	rest, err := c.Exclude("desk:2")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Hosts(), len(c.Chips), len(c.Links))
	fmt.Println(rest.Hosts(), len(rest.Chips), len(rest.Links))
	// Output:
	// [desk] 3 2
	// [desk] 2 1
}
