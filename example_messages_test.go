package weft_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/weftfabric/weft"
)

// stage is one rank of a pipeline, on the schedule "one forward, one backward". A batch's number is its tag.
func stage(ctx context.Context, c *weft.Comm, batches int) (err error) {
	x := make([]float32, 1)
	pass := func(batch, from, to int) {
		x[0] = float32(batch) // the first stage's input, or the last one's loss
		if err == nil && from >= 0 && from < c.Size() {
			x, _, err = weft.Recv(ctx, c, x, from, batch)
		}
		if err == nil && to >= 0 && to < c.Size() {
			err = weft.Send(ctx, c, []float32{2 * x[0]}, to, batch)
		}
	}
	before, after := c.Rank()-1, c.Rank()+1
	for step, ahead := 0, c.Size()-after; step < batches+ahead && err == nil; step++ {
		if step < batches {
			pass(step, before, after)
		}
		if step >= ahead && err == nil {
			pass(step-ahead, after, before)
		}
	}
	if before < 0 {
		fmt.Println("the last gradient is", x)
	}
	return err
}

// Neighbours send to each other at the same time, which is safe since Send does not wait.
func Example_pipeline() {
	err := weft.Run(context.Background(), 3, weft.Options{}, func(ctx context.Context, c *weft.Comm) error { return stage(ctx, c, 4) })
	fmt.Println(err)
	// Output:
	// the last gradient is [12]
	// <nil>
}

// manage gives each task to an idle worker, and that of a lost worker to another.
func manage(ctx context.Context, c *weft.Comm, tasks []int) (sum int, _ error) {
	var idle []int
	for worker := 1; worker < c.Size(); worker++ {
		idle = append(idle, worker)
	}
	for busy := map[int]int{}; len(tasks)+len(busy) > 0; {
		if len(tasks) > 0 && len(idle) > 0 {
			if err := weft.Send(ctx, c, tasks[:1], idle[0], 0); err == nil {
				busy[idle[0]], tasks = tasks[0], tasks[1:]
			} else if !errors.Is(err, weft.ErrPeerLost) {
				return 0, err
			}
			idle = idle[1:]
			continue
		}
		result, from, err := weft.Recv[int](ctx, c, nil, weft.AnyRank, 0)
		task, hadOne := busy[from.From]
		delete(busy, from.From)
		switch {
		case err == nil:
			sum, idle = sum+result[0], append(idle, from.From)
		case !errors.Is(err, weft.ErrPeerLost) || from.From == weft.AnyRank: // or no worker is left
			return 0, err
		case hadOne:
			tasks = append(tasks, task)
		}
	}
	return sum, nil
}

// work squares numbers until the manager leaves. Rank 2 dies with its first task.
func work(ctx context.Context, c *weft.Comm) error {
	for {
		task, _, err := weft.Recv[int](ctx, c, nil, 0, 0)
		if errors.Is(err, weft.ErrPeerLost) || c.Rank() == 2 {
			return nil
		}
		if err == nil {
			err = weft.Send(ctx, c, []int{task[0] * task[0]}, 0, 0)
		}
		if err != nil {
			return err
		}
	}
}

func Example_manager() {
	err := weft.Run(context.Background(), 4, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		if c.Rank() != 0 {
			return work(ctx, c)
		}
		sum, err := manage(ctx, c, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10})
		fmt.Println("the squares add up to", sum)
		return err
	})
	fmt.Println(err)
	// Output:
	// the squares add up to 385
	// <nil>
}
