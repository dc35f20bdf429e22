// Command train is a data-parallel training loop that runs unchanged wherever there is a weft.Comm,
// and checks its result against that of one rank. It averages buckets of bfloat16 gradients on a stream.
//
//	go run ./examples/train -ranks 4                    # goroutines
//	weft launch -n 4 -- go run ./examples/train -on env # processes on one host
//	go run ./examples/train -on emulator                # an emulated fabric
//	go build -tags mpi ./examples/train && mpirun -n 4 ./train -on mpi
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/mpi"
)

func main() {
	place := flag.String("on", "goroutines", "where the ranks are: goroutines, env (a launcher's processes), emulator or mpi")
	ranks := flag.Int("ranks", 4, "number of goroutines")
	steps := flag.Int("steps", 100, "steps of gradient descent")
	flag.Parse()
	log.SetFlags(0)
	err := run(context.Background(), *place, *ranks, func(ctx context.Context, c *weft.Comm) error {
		return trainAndCheck(ctx, c, *steps, os.Stdout)
	})
	if err != nil {
		log.Fatal(err)
	}
}

type program = func(ctx context.Context, c *weft.Comm) error

// run is all that differs between the places.
func run(ctx context.Context, place string, ranks int, body program) error {
	join := weft.JoinEnv
	switch place {
	case "goroutines":
		return weft.Run(ctx, ranks, weft.Options{}, body)
	case "emulator":
		return emulate(ctx, body)
	case "mpi":
		join = mpi.Join
	case "env":
	default:
		return fmt.Errorf("unknown place %q: want goroutines, env, emulator or mpi", place)
	}
	c, err := join(ctx, weft.Options{})
	if err != nil {
		return err
	}
	return errors.Join(body(ctx, c), c.Close())
}

//go:embed mesh.textproto
var descriptor []byte

func emulate(ctx context.Context, body program) error {
	graph, err := mgd.Parse("mesh.textproto", descriptor)
	if err != nil {
		return err
	}
	cluster, err := fabric.Ideal(graph)
	if err != nil {
		return err
	}
	placement, err := fabric.Map(ctx, graph, cluster)
	if err != nil {
		return err
	}
	f, err := fabric.Configure(placement, cluster)
	if err != nil {
		return err
	}
	_, err = emulator.Run(ctx, f, emulator.Options{}, func(ctx context.Context, core *emulator.Core) error {
		return body(ctx, core.All)
	})
	return err
}

// tolerance allows for each rank rounding its part of the gradient to bfloat16, which keeps 8 bits.
const tolerance = 0.01

func trainAndCheck(ctx context.Context, c *weft.Comm, steps int, out io.Writer) error {
	together, err := train(ctx, c, steps)
	if err != nil || c.Rank() != 0 {
		return err
	}
	return weft.Run(ctx, 1, weft.Options{}, func(ctx context.Context, solo *weft.Comm) error {
		alone, err := train(ctx, solo, steps)
		if err != nil {
			return err
		}
		var worst float64
		for j, w := range alone.weights {
			worst = max(worst, math.Abs(float64(w-together.weights[j])))
		}
		if !(worst <= tolerance) { // a NaN fails too
			return fmt.Errorf("a weight is %g from that of one rank", worst)
		}
		_, err = fmt.Fprintf(out, "%d ranks, %d steps: loss %.3f; weights within %g of one rank's\n", c.Size(), steps, together.loss, tolerance)
		return err
	})
}
