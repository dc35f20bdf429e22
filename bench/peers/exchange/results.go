//go:build linux && amd64 && cgo

package main

import (
	"math"
	"slices"

	"github.com/weftfabric/weft/bench/peers/internal/stats"
)

// results are the rounds of one table.
type results struct {
	ranks     int
	cells     []cell
	meanSizes []int // that means are taken over
	mpis      []installation
	rounds    [][]sample // by MPI
}

// quantity is something measured in a round, or NaN if the round lacks it.
type quantity func(sample) float64

func timeOf(name string) quantity {
	return func(s sample) float64 {
		if t, ok := s.Times[name]; ok {
			return t
		}
		return math.NaN()
	}
}

// mpiTime is the faster of MPI's two forms.
func mpiTime(s sample) float64 {
	t := timeOf(mpiOwn)(s)
	if unfused, ok := s.Times[mpiUnfused]; ok {
		t = min(t, unfused)
	}
	return t
}

func bareTime(s sample) float64 { return min(timeOf(bareCached)(s), timeOf(bareStreamed)(s)) }

func ratio(a, b quantity) quantity { return func(s sample) float64 { return a(s) / b(s) } }

// medianOf is the median of a quantity over the rounds of one cell.
func medianOf(samples []sample, c cell, q quantity) float64 {
	var values []float64
	for _, s := range samples {
		if s.cell == c && !math.IsNaN(q(s)) {
			values = append(values, q(s))
		}
	}
	if values == nil {
		return math.NaN()
	}
	return stats.Median(values)
}

// where keeps the rounds that were near, or far, from start to end.
func (r results) where(far bool, threshold float64) results {
	r.rounds = slices.Clone(r.rounds)
	for i, samples := range r.rounds {
		r.rounds[i] = slices.DeleteFunc(slices.Clone(samples), func(s sample) bool {
			return slices.ContainsFunc(s.Handshakes, func(t float64) bool { return t >= threshold != far })
		})
	}
	return r
}

// column is a figure for one call at each size, or NaN where it was not measured.
type column struct {
	title, call string
	value       func(cell) float64
}

func (c column) at(bytes int) float64 { return c.value(cell{c.call, bytes}) }

// pooled takes the rounds under all MPIs together.
func (r results) pooled(title, call string, q quantity) column {
	all := slices.Concat(r.rounds...)
	return column{title, call, func(c cell) float64 { return medianOf(all, c, q) }}
}

// worst is a contender's least speed-up over the MPIs, or NaN unless each has rounds of this kind.
func (r results) worst(title, call, contender string) column {
	return column{title, call, func(c cell) float64 {
		least := math.Inf(1)
		for _, samples := range r.rounds {
			least = min(least, medianOf(samples, c, ratio(mpiTime, timeOf(contender))))
		}
		return least
	}}
}

func (r results) sizes() (sizes []int) {
	for _, c := range r.cells {
		sizes = append(sizes, c.Bytes)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

func (r results) callNames() (names []string) {
	for _, c := range r.cells {
		names = append(names, c.Call)
	}
	return slices.Compact(names)
}

// group is columns that are printed together.
type group struct {
	title   string
	columns []column
	times   bool // they are nanoseconds, and not ratios
	overall bool // a mean over all columns has a meaning
}

const (
	againstMPI  = "times as fast as the fastest MPI"
	againstRing = "times as fast as a bare ring in C"
)

func (r results) calls() []group {
	groups := []group{{title: againstMPI, overall: true}, {title: againstRing, overall: true},
		{title: "times as fast as two bare buffers in C"}, {title: "a bare barrier that moves nothing, " + againstMPI}}
	for _, name := range r.callNames() {
		for i, c := range []column{r.worst(name, name, weftSlices), r.pooled(name, name, ratio(bareTime, timeOf(weftSlices))),
			r.pooled(name, name, ratio(timeOf(bareBuffers), timeOf(weftSlices))), r.worst(name, name, bareBarrier)} {
			groups[i].columns = append(groups[i].columns, c)
		}
	}
	return groups
}

func (r results) fused() []group {
	times, overMPI, overRing := group{title: "nanoseconds for a step", times: true}, group{title: againstMPI}, group{title: againstRing}
	for _, who := range [][2]string{{"`Alloc`", weftAlloc}, {"Slices", weftSlices}, {"Goroutines", goroutines}} {
		title, name := who[0], who[1]
		times.columns = append(times.columns, r.pooled(title, fused.name, timeOf(name)))
		overMPI.columns = append(overMPI.columns, r.worst(title, fused.name, name))
		overRing.columns = append(overRing.columns, r.pooled(title, fused.name, ratio(bareTime, timeOf(name))))
	}
	for i, m := range r.mpis {
		times.columns = append(times.columns, column{m.String(), fused.name, func(c cell) float64 { return medianOf(r.rounds[i], c, mpiTime) }})
	}
	return []group{times, overMPI, overRing}
}

func (r results) uneven() []group {
	g := group{title: "times as fast as the even call", overall: true}
	for _, name := range r.callNames() {
		g.columns = append(g.columns, r.pooled(name+", equal counts", name, ratio(timeOf(weftEven), timeOf(weftSlices))),
			r.pooled(name+", unequal", name, ratio(timeOf(weftEven), timeOf(weftUnequal))))
	}
	return []group{g}
}

// times gives every contender's time at each call.
func (r results) times() (groups []group) {
	for _, name := range r.callNames() {
		g := group{title: "nanoseconds for a step of " + name, times: true}
		for _, contender := range allContenders {
			g.columns = append(g.columns, r.pooled(contender, name, timeOf(contender)))
		}
		groups = append(groups, g)
	}
	return groups
}
