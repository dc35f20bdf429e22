package baseline

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/internal/calls"
)

// Rounds returns the measurements behind a figure: a saved sweep's rounds, a table's repeats, or else its one time.
func (b *Timings) Rounds(f Figure) []float64 {
	if rounds := b.rounds[f.Case]; len(rounds) > 0 {
		return rounds
	}
	return []float64{f.TimeNs}
}

// FusedSpeedup returns the time of a figure's unfused form over its own, or 0 if there is none.
func (b *Timings) FusedSpeedup(fused Figure) float64 {
	call := calls.Find(fused.Call)
	if call == nil || call.Unfused == "" {
		return 0
	}
	unfused := fused.Case
	unfused.Call = call.Unfused
	if i := slices.IndexFunc(b.Figures, func(f Figure) bool { return f.Case == unfused }); i >= 0 {
		return b.Figures[i].TimeNs / fused.TimeNs
	}
	return 0
}

// sameWork groups the calls that, between two ranks, compute the same thing in the same way.
var sameWork = map[string]string{
	calls.TileFused: calls.Fused, calls.AllReduce: calls.Fused,
	calls.TileUnfused: calls.Unfused, calls.TileSendRecv: calls.SendRecv,
}

// Match returns the figure to set beside a result: of the same call if there is one, else of one that does the same work.
func (b *Timings) Match(result bench.Result) (best Figure, ok bool) {
	agree := func(theirs, ours string) bool { return theirs == "" || ours == "" || theirs == ours }
	bestScore := -1
	for _, f := range b.Figures {
		sameType := agree(f.Type, result.Type) || result.Type == b.alsoType
		if f.sizeOn(result.Ranks) != result.Size || !sameType || !agree(f.Op, result.Op) || f.Ranks != 0 && f.Ranks != result.Ranks {
			continue
		}
		score := 0
		switch {
		case f.Call == result.Call:
			score = 2
		case f.Call == "":
		case result.Ranks != 2 || cmp.Or(sameWork[f.Call], f.Call) != cmp.Or(sameWork[result.Call], result.Call):
			continue
		}
		if f.Workload == result.Workload {
			score++
		}
		if score > bestScore {
			best, bestScore = f, score
		}
	}
	return best, bestScore >= 0
}

// Sweep returns the sweep that repeats the figures, as far as they say what they are. If ranks is 0, it takes theirs.
func (b *Timings) Sweep(ranks int) bench.Config {
	cfg := bench.Config{Ranks: ranks}
	for _, f := range b.Figures {
		if f.Call != calls.Kernel {
			cfg.Ranks = cmp.Or(cfg.Ranks, f.Ranks)
		}
	}
	cfg.Ranks = cmp.Or(cfg.Ranks, 2)
	add := func(list *[]string, name string) {
		if name != "" && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	var workloads []string
	for _, f := range b.Figures {
		add(&cfg.Calls, cmp.Or(f.Call, b.likelyCall))
		add(&cfg.Ops, f.Op)
		add(&cfg.Types, f.Type)
		if f.Call != calls.Barrier {
			cfg.Sizes = append(cfg.Sizes, f.sizeOn(cfg.Ranks))
			add(&workloads, f.Workload)
		}
	}
	cfg.BareCall = slices.Equal(workloads, []string{"call"})
	slices.Sort(cfg.Sizes)
	cfg.Sizes = slices.Compact(cfg.Sizes)
	return cfg
}
