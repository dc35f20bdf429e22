package bench

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
)

const (
	// maxRounds is odd, for a median, and enough for benchstat to give an interval.
	maxRounds = 7
	// maxSamples bounds the single steps that all ranks together record in a round.
	maxSamples = 32 << 10
	// longStep is the time, in nanoseconds, beside which reading the clock hardly counts.
	longStep = 10_000
)

// trial is one rank's part in one result.
type trial struct {
	result Result
	call   call
	comm   *weft.Comm
	typ    kernel.Type
	op     kernel.Op
	root   int
	data   data

	src, dst []byte // whole numbers of blocks
	block    int    // bytes
	invoke   func() error

	steps    int       // made so far, timed or not
	perRound int       // timed steps, once calibrated
	samples  []float64 // nanoseconds of single steps
}

func (t *trial) previous() int { return (t.comm.Rank() + t.comm.Size() - 1) % t.comm.Size() }

func (cfg *Config) rounds() int {
	if cfg.Iterations > 0 {
		return min(cfg.Iterations, maxRounds)
	}
	return maxRounds
}

// round checks a call on fresh inputs, warms up, times its share of the iterations, and checks the last of those.
func (t *trial) round(ctx context.Context, cfg *Config, round int) error {
	if err := t.checkFresh(round); err != nil {
		return err
	}
	n, err := t.iterations(ctx, cfg, round)
	if err != nil {
		return err
	}
	if t.result.Workload == "call" {
		t.spoil() // or else the result just checked would pass again
	}
	if err := t.rouse(ctx); err != nil {
		return err
	}
	warmup := cfg.Warmup
	if warmup == 0 {
		warmup = n/10 + 1
	}
	if _, err := t.timeSteps(ctx, max(warmup, 0), nil); err != nil {
		return err
	}

	singles := make([]float64, min(n, max(maxSamples/t.comm.Size(), 64)))
	mean, err := t.timeSteps(ctx, len(singles), singles)
	if err == nil && (len(singles) < n || mean < longStep) {
		mean, err = t.timeSteps(ctx, n, nil)
	}
	if err != nil {
		return err
	}
	t.samples = append(t.samples, singles...)
	t.result.RoundsNs = append(t.result.RoundsNs, rounded(mean))
	t.result.Iterations += n
	return t.checkLast(ctx)
}

// rouse undoes what the checks do to the scheduling. Ranks that slept through one often wake on the same CPU,
// where a short round would find them taking turns. So they meet until that is quick, or is not going to be.
func (t *trial) rouse(ctx context.Context) error {
	const meetings, quick, patience = 16, 3 * time.Microsecond, 4 * time.Millisecond
	for spent := time.Duration(0); spent < patience; {
		start := time.Now()
		for range meetings {
			if err := t.comm.Barrier(ctx); err != nil {
				return err
			}
		}
		slowest, err := t.slowest(ctx, float64(time.Since(start)))
		if err != nil || time.Duration(slowest) < meetings*quick {
			return err
		}
		spent += time.Duration(slowest)
	}
	return nil
}

// slowest returns the longest of the ranks' times.
func (t *trial) slowest(ctx context.Context, ns float64) (float64, error) {
	times := []float64{ns}
	err := weft.AllReduce(ctx, t.comm, times, times, weft.Max)
	return times[0], err
}

// iterations returns the number of steps to time in a round, which is the same on every rank.
func (t *trial) iterations(ctx context.Context, cfg *Config, round int) (int, error) {
	if rounds := cfg.rounds(); cfg.Iterations > 0 {
		return (cfg.Iterations-round-1)/rounds + 1, nil
	}
	const most = 1 << 28
	budget := float64(cfg.Duration) / maxRounds
	// The quickest probe counts, since a rank that lost its CPU would make every round too short.
	quickest := math.Inf(1)
	for n := 1; t.perRound == 0; n *= 2 {
		mean, err := t.timeSteps(ctx, n, nil)
		if err != nil {
			return 0, err
		}
		if mean > 0 {
			quickest = min(quickest, mean)
		}
		if n > 1 && mean > 0 && quickest*float64(n) >= budget/8 || n >= most {
			t.perRound = int(min(budget/quickest, most)) + 1
		}
	}
	return t.perRound, nil
}

// timeSteps runs n steps from a barrier, and returns the slowest rank's mean in nanoseconds.
// Given room for them, it also records each step's time.
func (t *trial) timeSteps(ctx context.Context, n int, singles []float64) (float64, error) {
	if err := t.comm.Barrier(ctx); err != nil || n == 0 {
		return 0, err
	}
	whole := t.result.Workload == "step"
	var last time.Duration
	start := time.Now()
	for i := range n {
		// The pass comes first so that the last call's input is still there to check.
		if whole {
			t.pass()
		}
		if err := t.invoke(); err != nil {
			return 0, err
		}
		if singles != nil {
			now := time.Since(start)
			singles[i], last = float64(now-last), now
		}
	}
	if singles == nil {
		last = time.Since(start)
	}
	return t.slowest(ctx, float64(last)/float64(n))
}

// pass reads the whole result and writes the whole next input. A rank that gets no result reworks its input.
func (t *trial) pass() {
	t.steps++
	salt, from := t.steps+3*t.comm.Rank(), t.dst
	if len(from) == 0 {
		from = t.src
	}
	switch {
	case len(from) == len(t.src) && !t.call.blockwise():
		t.data.next(t.src, from, salt)
	case len(t.src) == t.block:
		for at := 0; at < len(from); at += t.block {
			t.data.next(t.src, from[at:at+t.block], salt)
		}
	default:
		for at, in := 0, 0; at < len(t.src); at, salt = at+t.block, salt+1 {
			t.data.next(t.src[at:at+t.block], from[in:in+t.block], salt)
			if len(from) > t.block {
				in += t.block
			}
		}
	}
}

// finish gathers the ranks' figures into the result.
func (t *trial) finish(ctx context.Context) error {
	r := &t.result
	percentiles, wrong := []float64{percentile(t.samples, 50), percentile(t.samples, 99)}, []int64{r.Wrong}
	if err := weft.AllReduce(ctx, t.comm, percentiles, percentiles, weft.Max); err != nil {
		return err
	}
	if err := weft.AllReduce(ctx, t.comm, wrong, wrong, weft.Add); err != nil {
		return err
	}
	// A fault in that sum must not hide this rank's own count.
	r.P50Ns, r.P99Ns, r.Wrong = percentiles[0], percentiles[1], max(wrong[0], r.Wrong)
	// A coarse clock can miss a short round altogether.
	if r.TimeNs = percentile(r.RoundsNs, 50); r.TimeNs > 0 {
		bandwidth := float64(r.Size) / r.TimeNs
		r.AlgBW, r.BusBW = rounded(bandwidth), rounded(bandwidth*t.call.busFactor(r.Ranks))
	}
	return nil
}

// percentile returns the least of the values that at least p percent of them do not exceed.
func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)*p+99)/100-1]
}

func medianRatio(above, below []float64) float64 {
	if slices.Contains(below, 0) {
		return 0
	}
	ratios := make([]float64, len(above))
	for i := range ratios {
		ratios[i] = above[i] / below[i]
	}
	return rounded(percentile(ratios, 50))
}

// rounded keeps six significant digits.
func rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64)
	return x
}
