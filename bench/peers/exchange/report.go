//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/weftfabric/weft/bench/peers/internal/stats"
)

// write prints a table: for two ranks, once for near cores and once for far.
func (r results) write(w io.Writer, t *table, threshold float64, withTimes bool) {
	places, parts := []string{fmt.Sprintf("%d ranks on %d CPUs", r.ranks, runtime.NumCPU())}, []results{r}
	if r.ranks == 2 {
		places, parts = []string{"near", "far"}, []results{r.where(false, threshold), r.where(true, threshold)}
	}
	for i, part := range parts {
		rounds := slices.Concat(part.rounds...)
		fmt.Fprintf(w, "\n## %s, %s: %d of %d rounds", t.name, places[i], len(rounds), len(slices.Concat(r.rounds...)))
		var handshakes []float64
		for _, s := range rounds {
			handshakes = append(handshakes, s.Handshakes...)
		}
		if handshakes != nil {
			fmt.Fprintf(w, ", and a handshake takes %.0f ns", stats.Median(handshakes))
		}
		fmt.Fprintln(w)
		for i, m := range r.mpis {
			if len(rounds) > 0 && len(part.rounds[i]) == 0 {
				fmt.Fprintf(w, "\nNone of them was under %v, so which MPI is fastest is not known.\n", m)
			}
		}
		groups := t.columns(part)
		if withTimes {
			groups = append(groups, part.times()...)
		}
		for _, g := range groups {
			part.writeGroup(w, g)
		}
	}
}

// writeGroup leaves out the rows and columns in which nothing was measured.
func (r results) writeGroup(w io.Writer, g group) {
	columns := slices.DeleteFunc(g.columns, func(c column) bool { return measured(r.sizes(), c) == nil })
	if len(columns) == 0 {
		return
	}
	titles, rule := []string{"Size"}, []string{"---"}
	for _, c := range columns {
		titles, rule = append(titles, c.title), append(rule, "--:")
	}
	overall := g.overall && len(columns) > 1
	if overall {
		titles, rule = append(titles, "All"), append(rule, "--:")
	}
	line := func(cells []string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }
	row := func(name string, sizes []int) {
		cells := []string{name}
		for _, c := range columns {
			cells = append(cells, g.format(measured(sizes, c)))
		}
		if overall {
			cells = append(cells, g.format(measured(sizes, columns...)))
		}
		line(cells)
	}
	fmt.Fprintf(w, "\n%s%s:\n\n", strings.ToUpper(g.title[:1]), g.title[1:])
	line(titles)
	line(rule)
	sizes := slices.DeleteFunc(r.sizes(), func(bytes int) bool { return measured([]int{bytes}, columns...) == nil })
	for _, bytes := range sizes {
		row(sizeName(bytes), []int{bytes})
	}
	if !g.times && len(sizes) > 1 {
		row("Geometric mean", r.meanSizes)
		r.writeWeakest(w, columns)
	}
}

func (r results) writeWeakest(w io.Writer, columns []column) {
	least, where, missing := math.Inf(1), "", 0
	for _, c := range columns {
		for _, bytes := range r.sizes() {
			switch v := c.at(bytes); {
			case v < least:
				least, where = v, c.title+" at "+sizeName(bytes)
			case math.IsNaN(v) && slices.Contains(r.cells, cell{c.call, bytes}):
				missing++
			}
		}
	}
	fmt.Fprintf(w, "\nWeakest: %.2f, %s.", least, where)
	if len(r.sizes()) > len(r.meanSizes) {
		fmt.Fprintf(w, " The means leave out %s.", sizeName(extraSize))
	}
	if missing > 0 {
		fmt.Fprintf(w, " Cells with too few rounds: %d.", missing)
	}
	fmt.Fprintln(w)
}

// measured returns the figures that some columns have at some sizes.
func measured(sizes []int, columns ...column) (values []float64) {
	for _, c := range columns {
		for _, bytes := range sizes {
			if v := c.at(bytes); !math.IsNaN(v) {
				values = append(values, v)
			}
		}
	}
	return values
}

// format gives the geometric mean of some figures.
func (g group) format(values []float64) string {
	switch {
	case values == nil:
		return "-"
	case g.times:
		return nanoseconds(stats.GeometricMean(values))
	}
	return fmt.Sprintf("%.2f", stats.GeometricMean(values))
}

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
