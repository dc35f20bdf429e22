//go:build mpi && cgo && linux

// Command versus times weft.AllReduce beside MPI_Allreduce in one MPI job.
//
// A step is a float32 sum, then a pass that makes the next input from the whole result. The two take turns.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/mpi"
	"github.com/weftfabric/weft/mpi/internal/libmpi"
	"github.com/weftfabric/weft/reduce"
)

func main() {
	rounds := flag.Int("rounds", 21, "turns that each takes at each size")
	flag.Parse()
	runtime.LockOSThread() // MPI ends on the thread that started it
	if err := run(context.Background(), max(*rounds, 1)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, rounds int) error {
	if _, err := libmpi.Start(); err != nil {
		return err
	}
	c, err := mpi.Join(ctx, weft.Options{})
	if err != nil {
		return err
	}
	contenders := [2]func(src, dst []float32) error{
		func(src, dst []float32) error { return weft.AllReduce(ctx, c, src, dst, weft.Add) },
		libmpi.AllReduce,
	}
	if c.Rank() == 0 {
		fmt.Printf("%10s %12s %12s %10s\n", "bytes", "Weft µs", "MPI µs", "MPI/Weft")
	}
	for _, bytes := range []int{32, 4 << 10, 64 << 10, 1 << 20, 16 << 20} {
		b, steps := newBuffers(bytes/4, c.Rank()), min(max(8<<20/bytes, 2), 50)
		var times [2][]float64
		var ratios []float64
		for round := range rounds + 1 {
			for i, allReduce := range contenders {
				if err := c.Barrier(ctx); err != nil {
					return err
				}
				perStep, err := b.turn(c, allReduce, steps)
				if err != nil {
					return err
				}
				times[i] = append(times[i], perStep.Seconds()*1e6)
			}
			ratios = append(ratios, times[1][round]/times[0][round])
		}
		if c.Rank() == 0 {
			fmt.Printf("%10d %12.1f %12.1f %10.2f\n", bytes, warmMedian(times[0]), warmMedian(times[1]), warmMedian(ratios))
		}
	}
	return errors.Join(c.Close(), libmpi.Close(true))
}

// warmMedian leaves out the first round.
func warmMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values[1:]))
	return sorted[len(sorted)/2]
}

type buffers struct{ src, dst, own []float32 }

func newBuffers(n, rank int) buffers {
	return buffers{make([]float32, n), make([]float32, n), slices.Repeat([]float32{float32(rank + 1)}, n)}
}

// turn returns the time of a step, from the end of one that is not timed. Every element goes through the same values,
// which the first follows in scalar arithmetic; they restart before they grow inexact.
func (b buffers) turn(c *weft.Comm, allReduce func(src, dst []float32) error, steps int) (time.Duration, error) {
	size := float32(c.Size())
	var start time.Time
	var want float32
	for step := range steps + 1 {
		var err error
		if step == 0 || want*size > 1<<22 {
			copy(b.src, b.own)
			want = 0
		} else {
			err = reduce.Into(b.src, b.dst, b.own, reduce.Add)
		}
		if err := errors.Join(err, allReduce(b.src, b.dst)); err != nil {
			return 0, err
		}
		want = want*size + size*(size+1)/2
		if b.dst[0] != want {
			return 0, fmt.Errorf("step %d gave %v, want %v", step, b.dst[0], want)
		}
		if step == 0 {
			start = time.Now()
		}
	}
	elapsed := time.Since(start)
	if slices.Min(b.dst) != want || slices.Max(b.dst) != want {
		return 0, fmt.Errorf("the last step gave %v to %v, want %v", slices.Min(b.dst), slices.Max(b.dst), want)
	}
	return elapsed / time.Duration(steps), nil
}
