//go:build linux && amd64 && cgo

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/klauspost/cpuid/v2"
)

// table is some calls at some sizes. Flags may narrow the first and replace the second.
type table struct {
	name    string
	calls   []*call
	sizes   []int
	columns func(results) []group
}

var callSizes = []int{32, 512, 4 << 10, 64 << 10, 1 << 20, 16 << 20}

// extraSize is also taken for SendRecv, ping-pong and messages, whose rivals are strongest around it. Means leave it out.
const extraSize = 256 << 10

var (
	callsTable    = &table{"calls", evenCalls, callSizes, results.calls}
	variantsTable = &table{"variants", variants, callSizes, results.calls}
	fusedTable    = &table{"exchange", []*call{fused}, []int{32, 512, 4 << 10, 64 << 10, 256 << 10, 1 << 20, 8 << 20, 64 << 20}, results.fused}
	messagesTable = &table{"messages", []*call{messagePingPong, messageStream}, callSizes, results.messages}
	unevenTable   = &table{"uneven", unevenCalls, callSizes[:5], results.uneven}
	crowdTable    = &table{"crowd", evenCalls, callSizes, results.calls}

	allTables = []*table{callsTable, variantsTable, fusedTable, messagesTable, unevenTable, crowdTable}
	allCalls  = slices.Concat(evenCalls, variants, fusedTable.calls, messagesTable.calls, unevenCalls)
)

func callNamed(name string) *call {
	return allCalls[slices.IndexFunc(allCalls, func(c *call) bool { return c.name == name })]
}

func (s *settings) compare() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "weft-exchange")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	mpis, err := s.buildMPIs(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Printf("%s, %d CPUs, %s.\n", cpuid.CPU.BrandName, runtime.NumCPU(), runtime.Version())
	for _, t := range allTables {
		r := s.plan(t, mpis)
		if !slices.Contains(s.tables, t.name) || r.cells == nil {
			continue
		}
		if t == crowdTable && (!crowded(r.ranks) || r.mpis[0] == noMPI && !s.times) {
			continue
		}
		j := job{Cells: r.cells, Rounds: s.rounds, Only: s.only, BareRing: s.bareRing || r.mpis[0] == noMPI}
		for number, start := 1, time.Now(); number <= s.jobs || time.Since(start) < s.atLeast; number++ {
			for i, m := range r.mpis {
				fmt.Fprintf(os.Stderr, "%s: %v, job %d\n", t.name, m, number)
				samples, err := m.run(ctx, dir, r.ranks, j, !s.hostNetwork)
				if err != nil {
					return err
				}
				r.rounds[i] = append(r.rounds[i], samples...)
			}
		}
		r.write(os.Stdout, t, s.far, s.times)
	}
	return nil
}

// plan returns a table's results with everything but the rounds.
func (s *settings) plan(t *table, mpis []installation) results {
	r := results{ranks: cmp.Or(s.ranks, 2), meanSizes: t.sizes}
	switch t {
	case fusedTable, messagesTable:
		r.ranks = 2
	case unevenTable:
		r.ranks, mpis = cmp.Or(s.ranks, 4), nil
	case crowdTable:
		r.ranks = s.crowd
	}
	// The other MPIs spin, whatever they are told.
	r.mpis = slices.DeleteFunc(slices.Clone(mpis), func(m installation) bool { return crowded(r.ranks) && m.kind != openMPI })
	if len(r.mpis) == 0 {
		r.mpis = []installation{noMPI}
	}
	r.rounds = make([][]sample, len(r.mpis))

	if s.sizes != nil {
		r.meanSizes = s.sizes
	}
	for _, c := range t.calls {
		if !slices.Contains(s.calls, c.name) {
			continue
		}
		for _, bytes := range r.meanSizes {
			r.cells = append(r.cells, cell{c.name, bytes})
		}
		if s.sizes == nil && (t == callsTable && (c == sendRecv || c == pingPong) || t == messagesTable) {
			r.cells = append(r.cells, cell{c.name, extraSize})
		}
	}
	return r
}
