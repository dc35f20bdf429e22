// Command folds times AllReduceFunc, with a fold that calls reduce.Into, beside AllReduce, and prints a Markdown table.
// A step is the call and the local pass, rounds are interleaved, and each round's results must be the same bits.
// The ranks are goroutines, or with -join the processes of a launcher:
//
//	go run ./folds -ranks 4
//	weft launch -n 2 -- ./folds -join
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/internal/pass"
	"github.com/weftfabric/weft/bench/peers/internal/stats"
	"github.com/weftfabric/weft/reduce"
)

var (
	ranks  = flag.Int("ranks", 2, "goroutine ranks")
	join   = flag.Bool("join", false, "be one rank of a launcher's")
	rounds = flag.Int("rounds", 21, "rounds for each figure")
)

// roundBytes is how much of its input a rank reduces in a round.
const roundBytes = 32 << 20

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if *rounds < 1 {
		return fmt.Errorf("-rounds %d: want at least 1", *rounds)
	}
	if !*join {
		return weft.Run(ctx, *ranks, weft.Options{}, table)
	}
	c, err := weft.JoinEnv(ctx, weft.Options{})
	if err != nil {
		return err
	}
	defer c.Close()
	return table(ctx, c)
}

func table(ctx context.Context, c *weft.Comm) error {
	text := "| KiB | `AllReduce`, µs | `AllReduceFunc`, times as long | In place, µs | Times as long |\n| --: | --: | --: | --: | --: |\n"
	for bytes := 64 << 10; bytes <= 16<<20; bytes *= 2 {
		src := make([]float32, bytes/4)
		text += fmt.Sprintf("| %d |", bytes>>10)
		for _, dst := range [][]float32{make([]float32, len(src)), src} {
			builtIn, ratio, err := compare(ctx, c, src, dst)
			if err != nil {
				return err
			}
			text += fmt.Sprintf(" %.1f | %.2f |", builtIn*1e6, ratio)
		}
		text += "\n"
	}
	if c.Rank() == 0 {
		fmt.Print(text)
	}
	return nil
}

func add(acc, next []float32) {
	if err := reduce.Into(acc, acc, next, reduce.Add); err != nil {
		panic(err)
	}
}

// compare returns the medians of the built-in step's seconds, and of the fold's time over that.
func compare(ctx context.Context, c *weft.Comm, src, dst []float32) (builtIn, ratio float64, err error) {
	contenders := [...]func() error{
		func() error { return weft.AllReduce(ctx, c, src, dst, weft.Add) },
		func() error { return weft.AllReduceFunc(ctx, c, src, dst, add) },
	}
	var times, ratios []float64
	first := make([]float32, len(dst))
	for round := range *rounds {
		var seconds [len(contenders)]float64
		for turn := range contenders {
			which := (round + turn) % len(contenders)
			if seconds[which], err = timeSteps(ctx, c, src, dst, contenders[which]); err != nil {
				return 0, 0, err
			}
			if turn == 0 {
				copy(first, dst)
			} else if !slices.Equal(first, dst) {
				return 0, 0, fmt.Errorf("the two calls' results of %d elements differ", len(dst))
			}
		}
		times, ratios = append(times, seconds[0]), append(ratios, seconds[1]/seconds[0])
	}
	return stats.Median(times), stats.Median(ratios), nil
}

// timeSteps returns the mean seconds of a step on the slowest rank, after a quarter as many to warm up.
func timeSteps(ctx context.Context, c *weft.Comm, src, dst []float32, call func() error) (float64, error) {
	for i := range dst {
		dst[i] = float32(i & 1023)
	}
	steps := roundBytes / (4 * len(src))
	var start time.Time
	for step := -steps/4 - 1; step < steps; step++ {
		if step == 0 {
			start = time.Now()
		}
		pass.Scale(src, dst, 1/float32(c.Size()), float32(step&7+c.Rank()))
		if err := call(); err != nil {
			return 0, err
		}
	}
	seconds := []float64{time.Since(start).Seconds() / float64(steps)}
	err := weft.AllReduce(ctx, c, seconds, seconds, weft.Max)
	return seconds[0], err
}
