package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weftfabric/weft"
)

func Example() {
	err := weft.Run(context.Background(), 4, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		v := []float32{1, float32(c.Rank())}
		if err := weft.AllReduce(ctx, c, v, v, weft.Add); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Println(v)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [4 6]
}

// Two ranks swap their data and keep the larger of each pair, in one step.
func ExampleSendRecvReduce() {
	data := [2][]int32{{1, 8, 3}, {7, 2, 9}}
	err := weft.Run(context.Background(), 2, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		mine, peer := data[c.Rank()], 1-c.Rank()
		return weft.SendRecvReduce(ctx, c, mine, mine, peer, peer, weft.Max)
	})
	fmt.Println(data, err)
	// Output: [[7 8 9] [7 8 9]] <nil>
}

// Six ranks form a 2x3 grid, and each row sums its own ranks.
func ExampleComm_Split() {
	sums := make([]int, 6)
	err := weft.Run(context.Background(), 6, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		row, err := c.Split(ctx, c.Rank()/3, 0)
		if err != nil {
			return err
		}
		defer row.Close()
		return weft.AllReduce(ctx, row, []int{c.Rank()}, sums[c.Rank():][:1], weft.Add)
	})
	fmt.Println(sums, err)
	// Output: [3 3 3 12 12 12] <nil>
}

// Each rank has found a different number of things, and all get the whole list.
func ExampleAllGatherV() {
	type hit struct {
		Document int32
		Score    float32
	}
	found := [][]hit{{{7, 0.5}, {9, 0.25}}, nil, {{4, 0.75}}}
	err := weft.Run(context.Background(), 3, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		counts := make([]int, c.Size())
		all, err := weft.AllGatherV(ctx, c, found[c.Rank()], nil, counts)
		if c.Rank() == 1 {
			fmt.Println(all, counts)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [{7 0.5} {9 0.25} {4 0.75}] [2 0 1]
}

// Each rank sends its even numbers to rank 0 and its odd ones to rank 1.
func ExampleAllToAllV() {
	numbers, counts := [][]int{{2, 4, 6, 1}, {3, 5}}, [][]int{{3, 1}, {0, 2}}
	err := weft.Run(context.Background(), 2, weft.Options{}, func(ctx context.Context, c *weft.Comm) (err error) {
		r := c.Rank()
		numbers[r], err = weft.AllToAllV(ctx, c, numbers[r], counts[r], nil, nil)
		return err
	})
	fmt.Println(numbers, err)
	// Output: [[2 4 6] [1 3 5]] <nil>
}

// Ranks that disagree get an error that shows both sides, not a wrong result or a hang.
func Example_mismatch() {
	err := weft.Run(context.Background(), 2, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		v := make([]float32, 100*(1+c.Rank()))
		return weft.AllReduce(ctx, c, v, v, weft.Add)
	})
	fmt.Println(errors.Is(err, weft.ErrMismatch))
	fmt.Println(errors.Unwrap(err))
	// Output:
	// true
	// weft: AllReduce: ranks disagree: rank 0 called AllReduce(100 float32, add), rank 1 called AllReduce(200 float32, add)
}

// Each rank has a candidate, and all learn the best. A tie goes to the earlier rank.
func ExampleAllReduceFunc() {
	type candidate struct {
		Score float64
		Rank  int
	}
	keepBest := func(acc, next []candidate) {
		for i := range acc {
			if next[i].Score > acc[i].Score {
				acc[i] = next[i]
			}
		}
	}
	scores := []float64{0.5, 0.9, 0.9, 0.1}
	err := weft.Run(context.Background(), len(scores), weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		best := []candidate{{scores[c.Rank()], c.Rank()}}
		if err := weft.AllReduceFunc(ctx, c, best, best, keepBest); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Printf("%+v\n", best[0])
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: {Score:0.9 Rank:1}
}

// Each rank finds where its records start in a file that all of them write.
func ExampleExclusiveScan() {
	lengths, offsets := []int{3, 1, 4, 2}, make([]int, 4)
	err := weft.Run(context.Background(), 4, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		r := c.Rank()
		return weft.ExclusiveScan(ctx, c, lengths[r:r+1], offsets[r:r+1], weft.Add)
	})
	fmt.Println(offsets, err)
	// Output: [0 3 4 8] <nil>
}
