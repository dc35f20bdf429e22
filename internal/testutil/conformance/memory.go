package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/ctxtest"
)

// reuse makes children and allocations where earlier ones were, which must have left nothing behind.
func reuse(ctx context.Context, c *weft.Comm) error {
	for round := 1; round <= 4; round++ {
		child, err := c.Split(ctx, 0, 0)
		if err != nil {
			return err
		}
		buf, err := weft.Alloc[int64](c, 1000)
		if err != nil {
			return err
		}
		if err := allAre(buf, 0); err != nil {
			return fmt.Errorf("new memory: %w", err)
		}
		if c.Rank() == round%c.Size() {
			time.Sleep(2 * time.Millisecond) // the others would find its part in the last child's sum
		}
		buf[0] = int64(round)
		err = weft.AllReduce(ctx, child, buf[:1], buf[:1], weft.Add)
		if err := errors.Join(err, allAre(buf[:1], int64(round*c.Size())), child.Close(), weft.Free(c, buf), c.Barrier(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func allAre(buf []int64, want int64) error {
	if i := slices.IndexFunc(buf, func(v int64) bool { return v != want }); i >= 0 {
		return fmt.Errorf("element %d of %d is %d, want %d", i, len(buf), buf[i], want)
	}
	return nil
}

func fill(buf []int64, value int64) {
	for i := range buf {
		buf[i] = value
	}
}

// lateWrite has rank 0 freeze in the middle of an all-reduce of the first ranks. The others time out and use their
// buffers for something else, which it must not change when it goes on. Nor may what lies beside the buffers be lost.
func lateWrite(size int) call {
	return func(ctx context.Context, c *weft.Comm) error {
		const n, margin = 1 << 18, 100
		child, err := c.Split(ctx, min(c.Rank()/size, 1), 0)
		if err != nil {
			return err
		}
		defer child.Close()
		all, err := weft.Alloc[int64](c, 2*n+2*margin)
		if err != nil {
			return err
		}
		before, dst, after, src := all[:margin], all[margin:][:n], all[margin+n:][:margin], all[2*margin+n:]
		fill(all, 1)
		if err := c.Barrier(ctx); err != nil {
			return err
		}
		if c.Rank() < size {
			stop, counted := make(chan struct{}), make(chan int64)
			go countIn(stop, counted, before, after)
			freezeInASum(ctx, child, src, dst)
			close(stop)
			if count := <-counted; errors.Join(allAre(before, count), allAre(after, count)) != nil {
				return errors.New("a write beside the buffer was lost")
			}
		}
		fill(dst, -1)
		if err := errors.Join(c.Barrier(ctx), allAre(dst, -1)); err != nil {
			return fmt.Errorf("after the call had returned: %w", err)
		}
		fill(dst, 2)
		if err := errors.Join(weft.AllReduce(ctx, c, dst, dst, weft.Add), allAre(dst, 2*int64(c.Size()))); err != nil {
			return fmt.Errorf("in the next call: %w", err)
		}
		return errors.Join(weft.Free(c, all), child.Close(), c.Barrier(ctx), reuse(ctx, c))
	}
}

// freezeInASum leaves out the result: a transport that needs nothing more of the frozen rank may succeed.
func freezeInASum(ctx context.Context, c *weft.Comm, src, dst []int64) {
	if c.Rank() == 0 {
		time.Sleep(stallFor / 5) // so that it need not wait
		freeze := sync.OnceFunc(func() { time.Sleep(4 * stallFor) })
		ctx = ctxtest.OnPoll(ctx, func() { // every transport polls between pieces of work
			if partlyWritten(dst) {
				freeze()
			}
		})
	} else {
		c.SetTimeout(stallFor)
	}
	_ = weft.AllReduce(ctx, c, src, dst, weft.Add)
}

// partlyWritten samples a buffer of ones, to which peers may be writing.
//
//go:norace
func partlyWritten(buf []int64) bool {
	for i := 0; i < len(buf); i += 512 {
		if buf[i] != 1 {
			return true
		}
	}
	return false
}

// countIn adds to elements that start as 1 until it is stopped, and then gives the value that they should have.
func countIn(stop <-chan struct{}, counted chan<- int64, buffers ...[]int64) {
	for count := int64(1); ; count++ {
		select {
		case <-stop:
			counted <- count
			return
		case <-time.After(time.Millisecond):
		}
		for _, buf := range buffers {
			for i := range buf {
				buf[i]++
			}
		}
	}
}
