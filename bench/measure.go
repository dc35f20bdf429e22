package bench

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

const (
	// maxRounds is odd, for a median, and enough for benchstat to give an interval.
	maxRounds = 7
	// maxSamples bounds the single steps that all ranks together record in a round.
	maxSamples = 32 << 10
	// longStep is the time of a step, in nanoseconds, from which the cost of reading the clock is negligible.
	longStep = 10_000
)

// measurement is one rank's part in one result.
type measurement struct {
	calls.Position
	result  Result
	call    *calls.Call
	comm    *weft.Comm
	element *calls.Element
	typ     kernel.Type
	op      kernel.Op
	mask    calls.Mask // bounds the inputs
	scale   float32    // of the float32 pass

	src, dst []byte // whole numbers of blocks; dst is empty on a rank that gets no result
	block    int    // bytes
	invoke   func() error

	steps    int       // made so far, timed or not
	perRound int       // timed steps, once calibrated
	samples  []float64 // nanoseconds of single steps

	ran        plan.Algorithm // in the latest timed step
	algorithms []string       // the name of that, at the end of each round
}

func (cfg *Config) rounds() int {
	if cfg.Iterations > 0 {
		return min(cfg.Iterations, maxRounds)
	}
	return maxRounds
}

// round checks a call on fresh inputs, warms up, times its share of the iterations, and checks the last of those.
func (m *measurement) round(ctx context.Context, cfg *Config, round int) error {
	if err := m.checkFresh(round); err != nil {
		return err
	}
	n, err := m.iterations(ctx, cfg, round)
	if err != nil {
		return err
	}
	if m.result.Workload == "call" {
		m.poison() // or else the result just checked would pass again
	}
	if err := m.awaitScheduler(ctx); err != nil {
		return err
	}
	warmup := cfg.Warmup
	if warmup == 0 {
		warmup = n/10 + 1
	}
	if _, err := m.timeSteps(ctx, max(warmup, 0), nil); err != nil {
		return err
	}

	singles := make([]float64, min(n, max(maxSamples/m.comm.Size(), 64)))
	mean, err := m.timeSteps(ctx, len(singles), singles)
	if err == nil && (len(singles) < n || mean < longStep) {
		mean, err = m.timeSteps(ctx, n, nil)
	}
	if err != nil {
		return err
	}
	m.samples = append(m.samples, singles...)
	m.result.RoundsNs = append(m.result.RoundsNs, rounded(mean))
	m.result.Iterations += n
	m.algorithms = append(m.algorithms, m.ran.String())
	return m.checkLast(ctx)
}

// awaitScheduler waits until the ranks run side by side again. Ranks that slept through a check often wake on one CPU,
// which would slow a short round. So they repeat barriers until those are quick, or until a timeout.
func (m *measurement) awaitScheduler(ctx context.Context) error {
	const barriers, quick, timeout = 16, 3 * time.Microsecond, 4 * time.Millisecond
	for spent := time.Duration(0); spent < timeout; {
		start := time.Now()
		for range barriers {
			if err := m.comm.Barrier(ctx); err != nil {
				return err
			}
		}
		slowest, err := m.slowest(ctx, float64(time.Since(start)))
		if err != nil || time.Duration(slowest) < barriers*quick {
			return err
		}
		spent += time.Duration(slowest)
	}
	return nil
}

// slowest returns the longest of the ranks' times.
func (m *measurement) slowest(ctx context.Context, ns float64) (float64, error) {
	times := []float64{ns}
	err := weft.AllReduce(ctx, m.comm, times, times, weft.Max)
	return times[0], err
}

// iterations returns the number of steps to time in a round, which is the same on every rank.
func (m *measurement) iterations(ctx context.Context, cfg *Config, round int) (int, error) {
	if rounds := cfg.rounds(); cfg.Iterations > 0 {
		return (cfg.Iterations-round-1)/rounds + 1, nil
	}
	const most = 1 << 28
	budget := float64(cfg.Duration) / maxRounds
	// The quickest probe counts, since a rank that lost its CPU would make every round too short.
	quickest := math.Inf(1)
	for n := 1; m.perRound == 0; n *= 2 {
		mean, err := m.timeSteps(ctx, n, nil)
		if err != nil {
			return 0, err
		}
		if mean > 0 {
			quickest = min(quickest, mean)
		}
		if n > 1 && mean > 0 && quickest*float64(n) >= budget/8 || n >= most {
			m.perRound = int(min(budget/quickest, most)) + 1
		}
	}
	return m.perRound, nil
}

// timeSteps runs n steps from a barrier, and returns the slowest rank's mean in nanoseconds.
// Given room for them, it also records each step's time.
func (m *measurement) timeSteps(ctx context.Context, n int, singles []float64) (float64, error) {
	if err := m.comm.Barrier(ctx); err != nil || n == 0 {
		return 0, err
	}
	whole := m.result.Workload == "step"
	var last time.Duration
	start := time.Now()
	for i := range n {
		// The pass comes first so that the last call's input is still there to check.
		if whole {
			m.pass()
		}
		if err := m.invoke(); err != nil {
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
	m.ran = (*engine.Comm)(m.comm).Algorithm()
	return m.slowest(ctx, float64(last)/float64(n))
}

// finish gathers the ranks' figures into the result.
func (m *measurement) finish(ctx context.Context) error {
	r := &m.result
	percentiles, wrong := []float64{percentile(m.samples, 50), percentile(m.samples, 99)}, []int64{r.Wrong}
	if err := weft.AllReduce(ctx, m.comm, percentiles, percentiles, weft.Max); err != nil {
		return err
	}
	if err := weft.AllReduce(ctx, m.comm, wrong, wrong, weft.Add); err != nil {
		return err
	}
	// A fault in that sum must not hide this rank's own count.
	r.P50Ns, r.P99Ns, r.Wrong = percentiles[0], percentiles[1], max(wrong[0], r.Wrong)
	r.TimeNs = percentile(r.RoundsNs, 50)
	if !m.call.Local() && m.call.Name != calls.Message {
		r.Algorithm = strings.Join(commonestFirst(m.algorithms), "+")
	}
	// A coarse clock can miss a short round altogether.
	if r.TimeNs > 0 {
		bandwidth := float64(r.Size) / r.TimeNs
		r.AlgBW, r.BusBW = rounded(bandwidth), rounded(bandwidth*busFactor(m.call, r.Ranks))
	}
	return nil
}

// commonestFirst returns each of the names once.
func commonestFirst(names []string) []string {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// busFactor is nccl-tests' ratio of bus bandwidth to algorithm bandwidth.
func busFactor(c *calls.Call, ranks int) float64 {
	others := float64(ranks-1) / float64(ranks)
	switch {
	case c.Blockwise():
		return others
	case c.Senders == calls.Everyone && !c.Rooted():
		return 2 * others
	}
	return 1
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
