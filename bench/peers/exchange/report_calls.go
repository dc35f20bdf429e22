//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
)

// writeCalls gives each call's speed-up over the fastest MPI.
func (r results) writeCalls(w io.Writer, ranks int, threshold float64) {
	parts, titles := []results{r}, []string{fmt.Sprintf("%d ranks on %d CPUs", ranks, runtime.NumCPU())}
	near, far := r.where(false, threshold), r.where(true, threshold)
	if ranks == 2 && len(slices.Concat(near.rounds...)) > 0 && len(slices.Concat(far.rounds...)) > 0 {
		parts, titles = append(parts, near, far), append(titles, "Near cores", "Far cores")
	}
	for i, part := range parts {
		var even, uneven, bare []column
		var limits []string
		for _, c := range allCalls {
			of := part.keep(func(s sample) bool { return s.Call == c.name })
			switch {
			case len(slices.Concat(of.rounds...)) == 0:
			case c.even != nil:
				uneven = append(uneven, of.worst(c.name, weftSlices), of.pooled(c.name+" vs "+c.even.name, ratio(timeOf(weftEven), timeOf(weftSlices))))
			default:
				even = append(even, of.worst(c.name, weftSlices))
				bare = append(bare, of.pooled(c.name, ratio(bareTime, timeOf(weftSlices))))
			}
			if limit := of.worst(c.name, bareBarrier).value(r.sizes[0]); limit < 1.25 {
				limits = append(limits, fmt.Sprintf("%.2f for %s", limit, c.name))
			}
		}
		show := func(rival string, columns []column) {
			if columns != nil {
				fmt.Fprintf(w, "\n%s, ordinary slices, %d rounds. Times as fast as %s:\n\n", titles[i], len(slices.Concat(part.rounds...)), rival)
				table(w, r.sizes, columns, twoPlaces, true)
			}
		}
		show("the fastest MPI", withAll(even))
		show("the fastest MPI", uneven)
		if ranks == 2 && i == 0 {
			show("a bare ring in C", withAll(bare))
		}
		if limits != nil {
			fmt.Fprintf(w, "\nAt %s, a bare barrier that moves nothing gets only %s.\n", sizeName(r.sizes[0]), strings.Join(limits, ", "))
		}
	}
}

func withAll(calls []column) []column {
	if calls == nil {
		return nil
	}
	return append(calls, column{"All", func(bytes int) float64 {
		return geometricMean(calls, func(c column) float64 { return c.value(bytes) })
	}})
}
