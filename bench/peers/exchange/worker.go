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
	"github.com/weftfabric/weft/lnc"
)

// job is what the driver asks of the ranks of one mpirun.
type job struct {
	Library, Output string
	Sizes           []int
	Rounds          int
	Only            []string
}

// sample is one round at one size. Times are nanoseconds for a step.
type sample struct {
	Bytes      int
	Handshakes []float64 // before, between and after the contenders; none with more than two ranks
	Times      map[string]float64
}

type worker struct {
	job
	mpi               *rival.MPI
	comm              *weft.Comm
	core              *lnc.Core
	slices, allocated buffers
	second            buffers // for the second goroutine rank, in rank 0's process
}

func work(ctx context.Context, j job) error {
	runtime.LockOSThread()
	mpi, err := rival.Start(j.Library)
	if err != nil {
		return err
	}
	w := worker{job: j, mpi: mpi}
	w.comm, err = weft.Join(ctx, j.Output, mpi.Rank, mpi.Size, weft.Options{Timeout: time.Minute})
	if err != nil {
		return err
	}
	defer w.comm.Close()
	most := slices.Max(j.Sizes) / 4
	w.slices, w.second = ordinary(most), ordinary(most)
	w.allocated, err = allocated(w.comm, most)
	if err != nil {
		return err
	}
	if mpi.Size == 2 {
		w.core, err = lnc.Attach(w.comm, lnc.Options{})
		if err != nil {
			return err
		}
		if err := pinThread(mpi.Rank); err != nil {
			return err
		}
	}
	var samples []sample
	for _, bytes := range j.Sizes {
		rounds, err := w.measure(ctx, bytes)
		if err != nil {
			return fmt.Errorf("%d bytes: %w", bytes, err)
		}
		samples = append(samples, rounds...)
	}
	defer mpi.Stop() // not after an error, when the other ranks may never come to it
	if mpi.Rank != 0 {
		return nil
	}
	text, err := json.Marshal(samples)
	if err != nil {
		return err
	}
	return os.WriteFile(j.Output, text, 0o600)
}

// pinThread keeps this thread on the n-th CPU that it may use.
func pinThread(n int) error {
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	if allowed.Count() < 2 {
		return errors.New("the comparison needs two CPUs")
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
func stepsFor(bytes, ranks int) int {
	if ranks > 2 {
		return max(10, 20_000_000/(20_000+2*bytes))
	}
	return max(4, 2_000_000/(150+bytes/8))
}

func (w *worker) measure(ctx context.Context, bytes int) (_ []sample, err error) {
	n := bytes / 4
	all := []contender{
		withMPI(mpiAllreduce, w.mpi, w.slices.first(n)),
		withWeft(ctx, weftAlloc, w.comm, w.allocated.first(n)),
		withWeft(ctx, weftSlices, w.comm, w.slices.first(n)),
	}
	if w.mpi.Size == 2 {
		all = append(all, withMPI(mpiUnfused, w.mpi, w.slices.first(n)), withWeft(ctx, weftNarrow, w.comm, w.allocated.first(n)),
			contender{name: goroutines}, contender{name: channels})
	}
	if w.mpi.Size == 2 && bytes >= 4096 && bytes%512 == 0 {
		tiles, free, err := withTiles(ctx, w.core, n)
		if err != nil {
			return nil, err
		}
		defer free() //nolint:errcheck // a failure would show as a full SBUF at the next size
		all = append(all, tiles...)
	}
	all = slices.DeleteFunc(all, func(c contender) bool { return w.Only != nil && !slices.Contains(w.Only, c.name) })

	samples := make([]sample, 1+w.Rounds)
	for round := range samples {
		s, steps := sample{Bytes: bytes, Times: map[string]float64{}}, stepsFor(bytes, w.mpi.Size)
		if round == 0 {
			steps = 2 // few enough that the check still sees each element's first input; not kept
		}
		// A new order each round, so that nobody always inherits the same rival's caches.
		for _, i := range rand.New(rand.NewPCG(uint64(round), uint64(bytes))).Perm(len(all)) {
			w.handshake(&s)
			c := all[i]
			if c.steps != nil {
				s.Times[c.name], err = timeTurn(ctx, w.comm, c, steps)
			} else if w.mpi.Rank == 0 {
				s.Times[c.name], err = w.timeGoroutines(ctx, c.name, n, steps)
			}
			// Here rank 1 sleeps while the goroutines have both CPUs.
			if err := errors.Join(err, w.comm.Barrier(ctx)); err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
		}
		w.handshake(&s)
		samples[round] = s
	}
	return samples[1:], nil
}

func (w *worker) handshake(s *sample) {
	const batches, steps = 5, 400
	if w.mpi.Size != 2 {
		return
	}
	var times [batches]float64
	for i := range times {
		start := time.Now()
		w.mpi.Handshakes(steps)
		times[i] = float64(time.Since(start)) / steps
	}
	s.Handshakes = append(s.Handshakes, stats.Median(times[:]))
}

// timeTurn warms a contender up, times its steps, and checks their result.
func timeTurn(ctx context.Context, c *weft.Comm, who contender, steps int) (float64, error) {
	firstInput(who.src, c.Rank())
	if err := who.steps(max(steps/2, 2)); err != nil {
		return 0, err
	}
	firstInput(who.src, c.Rank())
	// The second barrier finds every rank awake.
	if err := errors.Join(c.Barrier(ctx), c.Barrier(ctx)); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := errors.Join(who.steps(steps), c.Barrier(ctx)); err != nil {
		return 0, err
	}
	took := time.Since(start)
	return float64(took) / float64(steps), check(who.dst, c.Size(), steps, who.name == weftNarrow)
}

// timeGoroutines leaves its two ranks to Go's scheduler, as a user's would be.
func (w *worker) timeGoroutines(ctx context.Context, name string, n, steps int) (took float64, _ error) {
	pipes := [2]chan []float32{make(chan []float32, 2), make(chan []float32, 2)}
	err := weft.Run(ctx, 2, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		b := [...]buffers{w.slices, w.second}[c.Rank()].first(n)
		who := withChannels(c.Rank(), b, pipes)
		if name == goroutines {
			who = withWeft(ctx, name, c, b)
			// This group is new, so its ring's pages have yet to be touched; the processes' have been.
			warm := make([]byte, 64<<10)
			for range 80 {
				if err := weft.SendRecv(ctx, c, warm, warm, 1-c.Rank(), 1-c.Rank()); err != nil {
					return err
				}
			}
		}
		mine, err := timeTurn(ctx, c, who, steps)
		if c.Rank() == 0 {
			took = mine
		}
		return err
	})
	return took, err
}
