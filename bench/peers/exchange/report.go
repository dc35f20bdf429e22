//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/weftfabric/weft/bench/peers/internal/stats"
)

// results are the rounds of one kind of job.
type results struct {
	sizes  []int
	mpis   []installation
	rounds [][]sample // by MPI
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

func handshakeTime(s sample) float64 { return stats.Median(s.Handshakes) }

func ratio(a, b quantity) quantity { return func(s sample) float64 { return a(s) / b(s) } }

// medianOf is the median of a quantity over the rounds of one size.
func medianOf(samples []sample, bytes int, q quantity) float64 {
	var values []float64
	for _, s := range samples {
		if s.Bytes == bytes && !math.IsNaN(q(s)) {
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
	return r.keep(func(s sample) bool {
		return !slices.ContainsFunc(s.Handshakes, func(t float64) bool { return t >= threshold != far })
	})
}

func (r results) keep(wanted func(sample) bool) results {
	r.rounds = slices.Clone(r.rounds)
	for i, samples := range r.rounds {
		r.rounds[i] = slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !wanted(s) })
	}
	return r
}

type column struct {
	title string
	value func(bytes int) float64
}

func (r results) pooled(title string, q quantity) column {
	all := slices.Concat(r.rounds...)
	return column{title, func(bytes int) float64 { return medianOf(all, bytes, q) }}
}

// worst is a contender's least speed-up over the MPIs, or NaN unless each has rounds of this kind.
func (r results) worst(title, name string) column {
	return column{title, func(bytes int) float64 {
		least := math.Inf(1)
		for _, samples := range r.rounds {
			least = min(least, medianOf(samples, bytes, ratio(mpiTime, timeOf(name))))
		}
		return least
	}}
}

func (r results) times() []column {
	columns := []column{r.pooled("Weft, `Alloc`", timeOf(weftAlloc)), r.pooled("Weft, slices", timeOf(weftSlices)),
		r.pooled("Weft, goroutines", timeOf(goroutines))}
	for i, m := range r.mpis {
		columns = append(columns, column{m.String(), func(bytes int) float64 { return medianOf(r.rounds[i], bytes, mpiTime) }})
	}
	return append(columns, r.pooled("Go channels", timeOf(channels)))
}

func (r results) speedups() []column {
	columns := []column{r.worst("`Alloc` vs fastest MPI", weftAlloc), r.worst("Slices vs fastest MPI", weftSlices)}
	for i, m := range r.mpis {
		if m.kind == openMPI {
			columns = append(columns, column{"`Alloc` vs Open MPI", func(bytes int) float64 {
				return medianOf(r.rounds[i], bytes, ratio(mpiTime, timeOf(weftAlloc)))
			}})
		}
	}
	return append(columns,
		r.pooled("Goroutines vs `Alloc`", ratio(timeOf(weftAlloc), timeOf(goroutines))),
		r.pooled("bfloat16 vs float32", ratio(timeOf(weftAlloc), timeOf(weftNarrow))),
		r.pooled("`lnc` vs `SendRecvReduce`", ratio(timeOf(weftAlloc), timeOf(lncFused))),
		r.pooled("`lnc` fused vs unfused", ratio(timeOf(lncUnfused), timeOf(lncFused))))
}

func (r results) write(w io.Writer, threshold float64) {
	for _, place := range []string{"Near", "Far"} {
		part := r.where(place == "Far", threshold)
		rounds := slices.Concat(part.rounds...)
		fmt.Fprintf(w, "\n%s cores: %d of %d rounds.", place, len(rounds), len(slices.Concat(r.rounds...)))
		if len(rounds) == 0 {
			fmt.Fprintln(w)
			continue
		}
		fmt.Fprintf(w, " A handshake takes %.0f ns, and a step of %s %.2f handshakes. Nanoseconds for a step:\n\n",
			medianOf(rounds, r.sizes[0], handshakeTime), sizeName(r.sizes[0]), medianOf(rounds, r.sizes[0], ratio(timeOf(weftAlloc), handshakeTime)))
		table(w, r.sizes, part.times(), nanoseconds, false)
		fmt.Fprint(w, "\nTimes as fast, within rounds:\n\n")
		table(w, r.sizes, part.speedups(), twoPlaces, true)
	}
}

// writeBound puts the exchange under the launcher's own binding beside the same with none.
func (r results) writeBound(w io.Writer, unbound results, threshold float64) {
	var columns []column
	for _, place := range []string{"Near", "Far"} {
		far := place == "Far"
		columns = append(columns, unbound.where(far, threshold).worst(place+", unbound", weftAlloc), r.where(far, threshold).worst(place+", bound", weftAlloc))
	}
	fmt.Fprint(w, "\n`Alloc` against the fastest MPI, with and without the launcher's binding:\n\n")
	table(w, r.sizes, columns, twoPlaces, true)
}

// geometricMean leaves out what was not measured.
func geometricMean[T int | column](items []T, value func(T) float64) float64 {
	var values []float64
	for _, item := range items {
		values = append(values, value(item))
	}
	return stats.GeometricMean(slices.DeleteFunc(values, math.IsNaN))
}

func table(w io.Writer, sizes []int, columns []column, format func(float64) string, withMean bool) {
	row := func(first string, cell func(column) string) {
		cells := []string{first}
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
	}
	number := func(v float64) string {
		if math.IsNaN(v) {
			return "-"
		}
		return format(v)
	}
	row("Size", func(c column) string { return c.title })
	row("---", func(column) string { return "--:" })
	for _, bytes := range sizes {
		row(sizeName(bytes), func(c column) string { return number(c.value(bytes)) })
	}
	if withMean {
		row("Geometric mean", func(c column) string { return number(geometricMean(sizes, c.value)) })
	}
}

func twoPlaces(v float64) string { return fmt.Sprintf("%.2f", v) }

// nanoseconds keeps three digits, which is more than the machine repeats.
func nanoseconds(v float64) string {
	unit := math.Pow(10, max(0, math.Floor(math.Log10(v))-2))
	digits := fmt.Sprintf("%.0f", math.Round(v/unit)*unit)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func sizeName(bytes int) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprint(bytes>>20, " MiB")
	case bytes%(1<<10) == 0:
		return fmt.Sprint(bytes>>10, " KiB")
	}
	return fmt.Sprint(bytes, " B")
}
