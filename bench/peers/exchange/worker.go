//go:build linux && amd64 && cgo

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/peers/exchange/rival"
	"github.com/weftfabric/weft/bench/peers/internal/stats"
)

// job is what the driver asks of one set of ranks.
type job struct {
	Library        string // of the MPI, if there is one
	Shared, Output string // files for the bare rivals' memory, and for the samples
	Cells          []cell
	Rounds         int
	Only           []string
	BareRing       bool
}

// cell is a call at one size.
type cell struct {
	Call  string
	Bytes int // of a block
}

// sample is one round of one cell. Times are nanoseconds for a step.
type sample struct {
	cell
	Handshakes []float64 // before, between and after the contenders; none with more than two ranks
	Times      map[string]float64
}

type worker struct {
	job
	rival.Place
	mpi               *rival.MPI
	bare              *rival.Bare
	comm              *weft.Comm
	slices, allocated buffers // of the largest size
	second            buffers // for the second goroutine rank, in rank 0's process
}

func work(ctx context.Context, j job) error {
	runtime.LockOSThread()
	comm, err := weft.JoinEnv(ctx, weft.Options{Timeout: time.Minute})
	if err != nil {
		return err
	}
	defer comm.Close()
	w := worker{job: j, Place: rival.Place{Rank: comm.Rank(), Size: comm.Size()}, comm: comm}
	if err := w.prepare(); err != nil {
		return err
	}
	samples, err := w.measure(ctx)
	if err != nil {
		return err
	}
	if w.mpi != nil {
		defer w.mpi.Stop() // not after an error, when the other ranks may never come to it
	}
	if w.Rank != 0 {
		return nil
	}
	text, err := json.Marshal(samples)
	if err != nil {
		return err
	}
	return os.WriteFile(j.Output, text, 0o600)
}

func (w *worker) prepare() (err error) {
	if w.bare, err = rival.OpenBare(w.Shared, w.Place); err != nil {
		return err
	}
	if w.Library != "" {
		if w.mpi, err = rival.StartMPI(w.Library, w.Place); err != nil {
			return err
		}
	}
	if !crowded(w.Size) {
		if err := pinThread(w.Rank); err != nil {
			return err
		}
	}
	most := slices.MaxFunc(w.Cells, func(a, b cell) int { return a.Bytes - b.Bytes }).Bytes / 4
	w.slices, w.second = ordinary(most*w.Size), ordinary(len(byValue{}))
	if w.Cells[0].Call != fused.name {
		return nil
	}
	src, srcErr := weft.Alloc[float32](w.comm, most)
	dst, dstErr := weft.Alloc[float32](w.comm, most)
	w.allocated, w.second = buffers{src, dst}, ordinary(most)
	return errors.Join(srcErr, dstErr)
}

func crowded(ranks int) bool { return ranks > runtime.NumCPU() }

// pinThread keeps this thread on the n-th CPU that it may use.
func pinThread(n int) error {
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			if n == 0 {
				one.Set(cpu)
			}
			n--
		}
	}
	return unix.SchedSetaffinity(0, &one)
}

// stepsFor makes a turn last a few milliseconds, so that the CPUs seldom move within a round.
func (w *worker) stepsFor(bytes int) int {
	if w.Size > 2 {
		return max(4, 20_000_000/w.Size/(2_000+bytes/4))
	}
	return max(4, 2_000_000/(150+bytes/8))
}

// measure goes through all cells in each round, so that a cell's rounds meet the CPUs both near and far.
func (w *worker) measure(ctx context.Context) (samples []sample, _ error) {
	turns := make([][]turn, len(w.Cells))
	for round := 0; round <= w.Rounds; round++ {
		for i, c := range w.Cells {
			// The first round has few enough steps that the check still sees each element's first input. It is not kept.
			switch round {
			case 0:
				turns[i] = w.turns(ctx, c, 2)
			case 1:
				turns[i] = w.turns(ctx, c, w.stepsFor(c.Bytes))
			}
			s, err := w.round(ctx, c, round, turns[i])
			if err != nil {
				return nil, err
			}
			if round > 0 {
				samples = append(samples, s)
			}
		}
	}
	return samples, nil
}

func (w *worker) turns(ctx context.Context, c cell, steps int) (all []turn) {
	for _, who := range w.contenders(ctx, callNamed(c.Call), c.Bytes/4) {
		if !slices.Contains(w.Only, who.name) {
			continue
		}
		t := turn{contender: who, count: steps}
		if i := slices.IndexFunc(all, func(other turn) bool { return other.parts[0].call == who.parts[0].call }); i >= 0 {
			t.want = all[i].want
		}
		for _, p := range who.parts[len(t.want):] {
			t.want = append(t.want, p.replay(p.n, w.Size, steps, none))
		}
		all = append(all, t)
	}
	return all
}

// round gives the contenders their turns at one cell.
func (w *worker) round(ctx context.Context, c cell, number int, turns []turn) (s sample, err error) {
	s = sample{cell: c, Times: map[string]float64{}}
	// A new order each round, so that nobody always inherits the same rival's caches.
	for _, i := range rand.New(rand.NewPCG(uint64(number), uint64(c.Bytes))).Perm(len(turns)) {
		w.handshake(&s)
		t := turns[i]
		if t.name != goroutines && t.name != channel {
			s.Times[t.name], err = t.take(ctx, w.comm)
		} else if w.Rank == 0 {
			s.Times[t.name], err = w.timeGoroutines(ctx, t)
		}
		// Here rank 1 sleeps while the goroutines have both CPUs. After an error the others must not go on to spin in C.
		if err == nil {
			err = w.comm.Barrier(ctx)
		}
		if err != nil {
			return s, fmt.Errorf("%s of %d bytes, %s: %w", c.Call, c.Bytes, t.name, err)
		}
	}
	w.handshake(&s)
	return s, nil
}

func (w *worker) handshake(s *sample) {
	const batches, steps = 5, 400
	if w.Size != 2 {
		return
	}
	var times [batches]float64
	for i := range times {
		start := time.Now()
		w.bare.Handshakes(steps)
		times[i] = float64(time.Since(start)) / steps
	}
	s.Handshakes = append(s.Handshakes, stats.Median(times[:]))
}

// turn is some steps of one contender, and what they should leave.
type turn struct {
	contender
	count int
	want  [][]buffers // by part and rank
}

// take warms the contender up, times its steps, and checks their result.
func (t turn) take(ctx context.Context, c *weft.Comm) (float64, error) {
	reset := func() {
		for _, p := range t.parts {
			p.firstInput(p.buffers, p.n, c.Rank())
		}
	}
	reset()
	if err := t.steps(max(t.count/2, 2)); err != nil {
		return 0, err
	}
	reset()
	// The second barrier finds every rank awake.
	if err := errors.Join(c.Barrier(ctx), c.Barrier(ctx)); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := errors.Join(t.steps(t.count), c.Barrier(ctx)); err != nil {
		return 0, err
	}
	took := float64(time.Since(start)) / float64(t.count)
	// Nobody's check may take a CPU from a rank that has yet to read its clock.
	err := c.Barrier(ctx)
	for i, p := range t.parts {
		if err == nil && t.name != bareBarrier {
			err = p.check(p.dst, p.n, t.want[i][c.Rank()].dst)
		}
	}
	return took, err
}

// timeGoroutines leaves its two ranks to Go's scheduler, as a user's would be.
func (w *worker) timeGoroutines(ctx context.Context, t turn) (took float64, _ error) {
	err := weft.Run(ctx, 2, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		// This group is new, so its ring's pages have yet to be touched; the processes' have been.
		warm := make([]byte, 64<<10)
		for range 80 {
			if err := weft.SendRecv(ctx, c, warm, warm, 1-c.Rank(), 1-c.Rank()); err != nil {
				return err
			}
		}
		parts := t.parts[0].parts([...]buffers{w.slices, w.second}[c.Rank()], t.parts[0].n, c.Rank(), 2)
		mine, err := turn{withWeft(ctx, t.name, c, parts), t.count, t.want}.take(ctx, c)
		if c.Rank() == 0 {
			took = mine
		}
		return err
	})
	return took, err
}
