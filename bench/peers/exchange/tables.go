//go:build linux && amd64 && cgo

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/klauspost/cpuid/v2"
)

var allTables = []string{"exchange", "calls", "crowd", "bound"}

// Each table's sizes, unless -sizes gives others.
var (
	exchangeSizes = []int{32, 512, 4 << 10, 64 << 10, 256 << 10, 1 << 20, 8 << 20, 64 << 20}
	callSizes     = []int{32, 512, 4 << 10, 64 << 10, 1 << 20, 16 << 20}
	boundSizes    = exchangeSizes[:6]
)

// series is the jobs of one kind, and what they have measured.
type series struct {
	job
	ranks int
	results
}

func (s *settings) compare() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if !s.hostNetwork {
		if err := tryIsolating(); err != nil {
			return err
		}
	}
	mpis, err := findMPIs(ctx, s.prefixes)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "weft-exchange")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for i := range mpis {
		mpis[i].library, err = mpis[i].build(ctx, dir, mpis)
		if err != nil {
			return err
		}
	}
	s.Output = filepath.Join(dir, "samples.json")

	fmt.Printf("%s, %d CPUs, %s.\n", cpuid.CPU.BrandName, runtime.NumCPU(), runtime.Version())
	for _, name := range s.tables {
		if err := s.table(ctx, name, mpis); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) table(ctx context.Context, name string, mpis []installation) error {
	switch name {
	case "exchange":
		pair := s.series(2, exchangeSizes, nil, mpis)
		if err := s.measure(ctx, name, pair); err != nil {
			return err
		}
		pair.write(os.Stdout, s.far)
		if s.plot != "" {
			return pair.plot(s.plot, s.far)
		}
	case "bound":
		unbound, bound := s.series(2, boundSizes, nil, mpis), s.series(2, boundSizes, nil, mpis)
		unbound.Only = []string{mpiOwn, mpiUnfused, weftAlloc}
		bound.Only, bound.Bound = unbound.Only, true
		if err := s.measure(ctx, name, unbound, bound); err != nil {
			return err
		}
		bound.writeBound(os.Stdout, unbound.results, s.far)
	default:
		ranks := map[string]int{"calls": s.ranks, "crowd": s.crowd}[name]
		if crowded(ranks) { // the others spin, whatever they are told
			mpis = slices.DeleteFunc(slices.Clone(mpis), func(m installation) bool { return m.kind != openMPI })
		}
		if name == "crowd" && (!crowded(ranks) || len(mpis) == 0) {
			return nil
		}
		if len(mpis) == 0 {
			return errors.New("more ranks than CPUs need Open MPI")
		}
		calls := s.series(ranks, callSizes, s.Calls, mpis)
		if err := s.measure(ctx, name, calls); err != nil {
			return err
		}
		calls.writeCalls(os.Stdout, ranks, s.far)
	}
	return nil
}

func (s *settings) series(ranks int, sizes []int, calls []string, mpis []installation) *series {
	j := s.job
	j.Calls = calls
	if j.Sizes == nil {
		j.Sizes = sizes
	}
	return &series{j, ranks, results{j.Sizes, mpis, make([][]sample, len(mpis))}}
}

// measure runs the jobs of some series by turns.
func (s *settings) measure(ctx context.Context, name string, all ...*series) error {
	for number := range s.jobs {
		for i, m := range all[0].mpis {
			fmt.Fprintf(os.Stderr, "%s: %v, job %d of %d\n", name, m, number+1, s.jobs)
			for _, one := range all {
				one.Library = m.library
				samples, err := m.run(ctx, one.ranks, one.job, !s.hostNetwork)
				if err != nil {
					return err
				}
				one.rounds[i] = append(one.rounds[i], samples...)
			}
		}
	}
	return nil
}
