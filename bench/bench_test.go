package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

var all = []string{"all"}

func mustRun(t *testing.T, cfg Config) []Result {
	t.Helper()
	report, err := Run(t.Context(), cfg)
	expect.NoError(t, err)
	for _, r := range report.Results {
		if r.Wrong != 0 || r.P50Ns > r.P99Ns || r.Iterations == 0 || r.RanksAre != "goroutines" {
			t.Errorf("%+v", r)
		}
	}
	return report.Results
}

func TestEveryCallTypeAndOperation(t *testing.T) {
	results := mustRun(t, Config{Calls: all, Types: all, Ops: all, Sizes: []int64{1100}, Iterations: 1})
	// Seven calls have four operations on every real type, a fifth on the seven floats and three more on the eight integers.
	// Two lnc calls have three, and thirteen none.
	// Complex numbers have two operations in five calls, and twelve calls move them and structs.
	// The four ordered calls have the same, but only scan the fifth. The scans have three in all on a complex number, and the two folds take those and structs.
	ordered := len(kernel.Types())*4*4 + 7 + 4*3*8 + 2*3 + 2*3
	if want := len(kernel.Types())*(7*4+2*3+13) + 7*(7+3*8) + 2*2*5 + 3*12 + 1 + ordered; len(results) != want {
		t.Errorf("%d results, want %d", len(results), want)
	}
}

func TestGroupsAndWorkloads(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 17} {
		for _, bare := range []bool{false, true} {
			mustRun(t, Config{
				Calls: all, Types: []string{"float32", "float8_e4m3fn", "struct"}, Sizes: []int64{0, 21, 30001},
				Ranks: ranks, Root: ranks - 1, BareCall: bare, Alloc: bare, Iterations: 2,
			})
		}
	}
}

func TestFigures(t *testing.T) {
	results := mustRun(t, Config{Calls: all, Sizes: []int64{4100}, Ranks: 4, Duration: time.Millisecond})
	want := map[string]struct {
		size   int64
		count  int
		factor float64
	}{
		"all-reduce": {4100, 1025, 1.5}, "reduce-scatter": {4096, 256, 0.75}, "all-gather": {4096, 256, 0.75}, "all-to-all": {4096, 256, 0.75},
		"reduce": {4100, 1025, 1}, "broadcast": {4100, 1025, 1}, "barrier": {}, "kernel": {4100, 1025, 1},
		"gather": {4096, 256, 0.75}, "scatter": {4096, 256, 0.75}, "gather-v": {4096, 256, 0.75}, "scatter-v": {4096, 256, 0.75},
		"reduce-scatter-v": {4096, 256, 0.75}, "all-gather-v": {4096, 256, 0.75}, "all-to-all-v": {4096, 256, 0.75}, "broadcast-v": {4100, 1025, 1},
		"all-reduce-func": {4100, 1025, 1.5}, "reduce-func": {4100, 1025, 1}, "scan": {4100, 1025, 1}, "exclusive-scan": {4100, 1025, 1},
		"message": {4100, 1025, 1}, "sendrecv": {4100, 1025, 1}, "sendrecv-reduce": {4100, 1025, 1}, "sendrecv-unfused": {4100, 1025, 1},
	}
	if len(results) != len(want) {
		t.Errorf("%d results, want %d", len(results), len(want))
	}
	for _, r := range results {
		w := want[r.Call]
		bytes := float64(w.size)
		if r.Size != w.size || r.Count != w.count || len(r.RoundsNs) != maxRounds || (r.FusedSpeedup > 0) != (r.Call == "sendrecv-reduce") ||
			math.Abs(r.AlgBW*r.TimeNs-bytes) > 0.1 || math.Abs(r.BusBW*r.TimeNs-bytes*w.factor) > 0.1 {
			t.Errorf("%+v, want %+v", r, w)
		}
	}
}

func TestAlgorithmIsThatOfTheTimedCalls(t *testing.T) {
	s, err := newSweep(Config{Calls: []string{"all-reduce", "kernel"}, Sizes: []int64{4096}, Iterations: maxRounds})
	expect.NoError(t, err)
	// The harness's own calls between the timed ones take neither of these.
	s.tamper = func(m *measurement) {
		invoke, comm := m.invoke, (*engine.Comm)(m.comm)
		m.invoke = func() error {
			comm.Force(plan.Ring)
			if len(m.result.RoundsNs) == 0 {
				comm.Force(plan.Pairwise)
			}
			defer comm.Force(plan.None)
			return invoke()
		}
	}
	report, err := s.runGoroutines(t.Context())
	expect.NoError(t, err)
	if summed, local := report.Results[0].Algorithm, report.Results[1].Algorithm; summed != "ring+pairwise" || local != "" {
		t.Errorf("all-reduce ran by %q, and kernel by %q", summed, local)
	}
}

// faulty follows each call with tamper. If that is nil, it undoes every call but the first.
func faulty(tamper func(m *measurement, made int)) func(*measurement) {
	return func(m *measurement) {
		invoke, made := m.invoke, 0
		m.invoke = func() error {
			before := slices.Clone(m.dst)
			err := invoke()
			made++
			if tamper != nil {
				tamper(m, made)
			} else if made > 1 {
				copy(m.dst, before)
			}
			return err
		}
	}
}

func TestTheCheckCanFail(t *testing.T) {
	for name, tamper := range map[string]func(m *measurement, made int){
		"no result after the first call": nil,
		"one bit, after the first call": func(m *measurement, made int) {
			if made > 1 && len(m.dst) > 0 {
				m.dst[len(m.dst)-1] = m.dst[len(m.dst)-1-m.period()] ^ 1
			}
		},
		"two chunks swapped": func(m *measurement, _ int) {
			for i := 0; i < 64 && len(m.dst) > 0; i++ {
				m.dst[i], m.dst[4096+i] = m.dst[4096+i], m.dst[i]
			}
		},
	} {
		for _, typ := range []kernel.Type{kernel.Float32, kernel.Float8E5M2, kernel.Int16} {
			t.Run(fmt.Sprint(name, "/", typ), func(t *testing.T) {
				for _, bare := range []bool{false, true} {
					s, err := newSweep(Config{
						Calls: all, Types: []string{typ.String()}, Ops: all, Sizes: []int64{16 << 10}, Root: 1, Iterations: 1, BareCall: bare,
					})
					expect.NoError(t, err)
					s.tamper = faulty(tamper)
					report, err := s.runGoroutines(t.Context())
					expect.NoError(t, err)
					for _, r := range report.Results {
						if r.Wrong == 0 && r.Call != "barrier" {
							t.Errorf("%s %s, workload %s: the fault went unnoticed", r.Call, r.Op, r.Workload)
						}
					}
				}
			})
		}
	}
}

func TestSweepRoundsAndLeavesOut(t *testing.T) {
	s, err := newSweep(Config{Calls: []string{"lnc-unfused", "AllGather"}, Sizes: []int64{32 << 20, 4, 1024, 1030, 16 << 20}})
	expect.NoError(t, err)
	var got []string
	for _, r := range s.results {
		got = append(got, fmt.Sprint(r.Call, " ", r.Size))
	}
	want := []string{"lnc-unfused 1024", "lnc-unfused 16777216", "all-gather 1024", "all-gather 16777216", "all-gather 33554432"}
	if !slices.Equal(got, want) || len(s.notes) != 4 || !slices.Contains(s.notes, "the lnc calls run with Options.Unchecked") {
		t.Errorf("got %q with notes %q", got, s.notes)
	}
}

func TestRefusals(t *testing.T) {
	for want, cfg := range map[string]Config{
		"unknown call":           {Calls: []string{"shuffle"}},
		"unknown element type":   {Types: []string{"float24"}},
		"unknown operation":      {Ops: []string{"nand"}},
		"needs a floating-point": {Ops: []string{"avg"}, Types: []string{"int32"}},
		"needs an integer type":  {Ops: []string{"xor"}, Types: []string{"float32", "complex64"}},
		"take add, max and min":  {Ops: []string{"prod"}, Calls: []string{"lnc-sendrecv-compute"}},
		"not -1":                 {Ranks: -1},
		"root 2":                 {Root: 2},
		"negative":               {Sizes: []int64{-8}},
		"need 2 ranks":           {Calls: []string{"lnc"}, Ranks: 3},
		"starts at one element":  {Sizes: []int64{3}},
		"1TiB on 2048 rank":      {Sizes: []int64{1 << 40}, Ranks: 2048},
		"not fit in memory":      {Sizes: []int64{math.MaxInt64}, Calls: []string{"kernel"}},
	} {
		if _, err := Run(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", cfg, err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Run(ctx, Config{Sizes: []int64{64}, Duration: time.Hour, Progress: func(int, int) { cancel() }})
	expect.Error(t, err, context.Canceled)
}

func TestRunOnLeavesTheGroupUsable(t *testing.T) {
	err := weft.Run(t.Context(), 3, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		report, err := RunOn(ctx, c, Config{Calls: []string{"kernel", "reduce"}, Sizes: []int64{64}, Alloc: true, Iterations: 10})
		if err != nil {
			return err
		}
		if (report != nil) != (c.Rank() == 0) || report != nil && (report.Results[1].Ranks != 3 || report.Results[1].Iterations != 10) {
			t.Errorf("rank %d got %+v", c.Rank(), report)
		}
		return c.Barrier(ctx)
	})
	expect.NoError(t, err)
}

func TestPercentile(t *testing.T) {
	values := make([]float64, 200)
	for i := range values {
		values[i] = float64(200 - i)
	}
	if p50, p99, only := percentile(values, 50), percentile(values, 99), percentile(values[:1], 50); p50 != 100 || p99 != 198 || only != 200 {
		t.Errorf("got %v, %v and %v", p50, p99, only)
	}
}
