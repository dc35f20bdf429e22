package mpi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/mpi"
)

// Build with -tags mpi, and start with mpirun.
func Example() {
	ctx := context.Background()
	c, err := mpi.Join(ctx, weft.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	sum := []float32{float32(c.Rank())}
	if err := weft.AllReduce(ctx, c, sum, sum, weft.Add); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rank %d of %d: the ranks add up to %v\n", c.Rank(), c.Size(), sum[0])
}
