package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/internal/pass"
	"github.com/weftfabric/weft/reduce"
)

// A step is some arithmetic, a pass that writes the whole input, and then a sum over the ranks.

// compute is a chain of n dependent multiplications and additions, about 2 ns each.
func compute(n int) float64 {
	x := 1.0
	for range n {
		x = x*0.999 + 0.5
	}
	return x
}

const stepWork = 1000

// steps takes steps until told to stop, and returns how many. Rank 0 says so through the first element of the sum.
func steps(rank, size, bytes, work int, stop *atomic.Bool, sum func(src, dst []float32) error) (int, error) {
	src, dst := make([]float32, max(bytes/4, 2)), make([]float32, max(bytes/4, 2))
	var want float32
	for step := 1; ; step++ {
		if compute(work) <= 0 {
			return 0, errors.New("wrong arithmetic")
		}
		k := step & 63
		pass.Scale(src, dst, 0.5/float32(size), float32(k+rank))
		want = want/2 + float32(size*k+size*(size-1)/2)
		src[0] = 0
		if rank == 0 && stop.Load() {
			src[0] = 1
		}
		if err := sum(src, dst); err != nil {
			return 0, err
		}
		if dst[0] == 0 {
			continue
		}
		if i := slices.IndexFunc(dst[1:], func(got float32) bool { return !(got > want*0.9999 && got < want*1.0001) }); i >= 0 {
			return 0, fmt.Errorf("wrong result after %d steps: element %d is %v, want %v", step, i+1, dst[i+1], want)
		}
		return step, nil
	}
}

// contender runs a group until told to stop, and returns its steps.
type contender func(ctx context.Context, size, bytes, work int, stop *atomic.Bool) (int, error)

func withWeft(ctx context.Context, size, bytes, work int, stop *atomic.Bool) (int, error) {
	taken := make([]int, size)
	err := weft.Run(ctx, size, weft.Options{}, func(ctx context.Context, c *weft.Comm) (err error) {
		taken[c.Rank()], err = steps(c.Rank(), size, bytes, work, stop, func(src, dst []float32) error {
			return weft.AllReduce(ctx, c, src, dst, weft.Add)
		})
		return err
	})
	return taken[0], err
}

// withCond is what a Go programmer would write, given the same vector add: a barrier, each rank's share of the sum,
// a second barrier and a copy.
func withCond(_ context.Context, size, bytes, work int, stop *atomic.Bool) (int, error) {
	b := barrier{size: size}
	b.changed.L = &b.mu
	srcs, total := make([][]float32, size), make([]float32, max(bytes/4, 2))
	taken, errs := make([]int, size), make([]error, size)
	var ranks sync.WaitGroup
	for rank := range size {
		from, to := len(total)*rank/size, len(total)*(rank+1)/size
		ranks.Go(func() {
			taken[rank], errs[rank] = steps(rank, size, bytes, work, stop, func(src, dst []float32) (err error) {
				srcs[rank] = src
				b.wait()
				share := srcs[0][from:to]
				for _, other := range srcs[1:] {
					err = reduce.Into(total[from:to], share, other[from:to], reduce.Add)
					share = total[from:to]
				}
				b.wait()
				copy(dst, total)
				return err
			})
		})
	}
	ranks.Wait()
	return taken[0], errors.Join(errs...)
}

type barrier struct {
	mu                   sync.Mutex
	changed              sync.Cond
	size, arrived, epoch int
}

func (b *barrier) wait() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arrived++
	if b.arrived == b.size {
		b.arrived = 0
		b.epoch++
		b.changed.Broadcast()
		return
	}
	for epoch := b.epoch; epoch == b.epoch; {
		b.changed.Wait()
	}
}

// rates is what got done in a second: steps by all groups, and pieces of arithmetic by the other goroutines.
type rates struct{ steps, others float64 }

// load is what runs at once in a turn.
type load struct{ groups, ranks, bytes, work, others int }

func (l load) run(ctx context.Context, who contender, turn time.Duration) (rates, error) {
	var stop, stopOthers atomic.Bool
	var taken, computed atomic.Int64
	var groups, others sync.WaitGroup
	start, errs := time.Now(), make([]error, l.groups)
	for range l.others {
		others.Go(func() {
			var n int64
			for ; !stopOthers.Load() && compute(stepWork) > 0; n++ {
			}
			computed.Add(n)
		})
	}
	for group := range l.groups {
		groups.Go(func() {
			n, err := who(ctx, l.ranks, l.bytes, l.work, &stop)
			taken.Add(int64(n))
			errs[group] = err
		})
	}
	time.Sleep(turn)
	stop.Store(true)
	groups.Wait()
	stopOthers.Store(true)
	seconds := time.Since(start).Seconds()
	others.Wait()
	return rates{float64(taken.Load()) / seconds, float64(computed.Load()) / seconds}, errors.Join(errs...)
}
