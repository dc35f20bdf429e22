//go:build linux && amd64 && cgo

// Command exchange times Weft beside each installed MPI and beside Go channels, and prints Markdown tables.
//
// A step is a float32 sum over the ranks and then a local pass that reads the whole result and writes the
// whole next input. Contenders take short turns inside one pair of processes, and every turn's result is
// checked. Ratios are taken within a round only, and rounds are sorted into near and far by the time of a
// bare handshake, since a host may move virtual CPUs from one cache to another at any moment.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/klauspost/cpuid/v2"

	"github.com/weftfabric/weft/bench/internal/pass"
)

type settings struct {
	job
	prefixes []string
	jobs     int
	crowd    int
	far      float64
	plot     string

	hostNetwork bool
}

func main() {
	s := settings{job: job{Sizes: []int{32, 512, 4 << 10, 64 << 10, 256 << 10, 1 << 20, 8 << 20, 64 << 20}}}
	flag.Func("mpi", "installation `prefix` of an MPI; repeatable (default: those on the PATH)", func(prefix string) error {
		s.prefixes = append(s.prefixes, prefix)
		return nil
	})
	flag.Func("sizes", "comma-separated `bytes`, each a multiple of 32", s.setSizes)
	flag.Func("only", "comma-separated `contenders` to time, when tuning", func(list string) error {
		s.Only = strings.Split(list, ",")
		return nil
	})
	flag.IntVar(&s.Rounds, "rounds", 15, "rounds at each size in each job")
	flag.IntVar(&s.jobs, "jobs", 1, "jobs for each MPI")
	flag.IntVar(&s.crowd, "crowd", 8, "ranks in the crowded all-reduce against Open MPI; 0 leaves it out")
	flag.Float64Var(&s.far, "far", 160, "handshake `ns` from which cores count as far")
	flag.StringVar(&s.plot, "plot", "", "write a plot to this SVG `file`")
	flag.BoolVar(&s.hostNetwork, "host-network", false, "run mpirun outside a network namespace, where it listens on every interface")
	inNamespace := flag.Bool("in-namespace", false, "internal: bring loopback up and run the arguments")
	asWorker := flag.String("worker", "", "internal: be a rank of this job")
	flag.Parse()

	var err error
	switch {
	case *inNamespace && flag.NArg() > 0:
		err = execWithLoopback(flag.Args())
	case *asWorker != "":
		var j job
		err = json.Unmarshal([]byte(*asWorker), &j)
		if err == nil {
			err = work(context.Background(), j)
		}
	case s.Rounds < 1 || s.jobs < 1 || flag.NArg() > 0:
		err = errors.New("-rounds and -jobs must be at least 1, and there are no other arguments")
	case !pass.Vectorised || !cpuid.CPU.Has(cpuid.AVX2):
		err = errors.New("the local pass needs assembly and AVX2")
	default:
		err = s.compare()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "exchange:", err)
		os.Exit(1)
	}
}

func (s *settings) setSizes(list string) error {
	s.Sizes = nil
	for word := range strings.SplitSeq(list, ",") {
		bytes, err := strconv.Atoi(word)
		if err != nil || bytes <= 0 || bytes%32 != 0 || bytes > 1<<30 {
			return fmt.Errorf("%q is not a multiple of 32 up to 1 GiB", word)
		}
		s.Sizes = append(s.Sizes, bytes)
	}
	return nil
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

	r := results{sizes: s.Sizes, mpis: mpis, pairs: make([][]sample, len(mpis)), crowdRanks: s.crowd}
	for number := range s.jobs {
		for i, m := range mpis {
			fmt.Fprintf(os.Stderr, "%v, job %d of %d\n", m, number+1, s.jobs)
			j := s.job
			j.Output = filepath.Join(dir, "samples.json")
			j.Library, err = m.build(ctx, dir, mpis)
			if err != nil {
				return err
			}
			samples, err := m.run(ctx, 2, j, !s.hostNetwork)
			if err != nil {
				return err
			}
			r.pairs[i] = append(r.pairs[i], samples...)
			if m.kind == openMPI && s.crowd > 2 {
				j.Sizes = crowdSizes
				samples, err = m.run(ctx, s.crowd, j, !s.hostNetwork)
				if err != nil {
					return err
				}
				r.crowd = append(r.crowd, samples...)
			}
		}
	}
	r.write(os.Stdout, s.far)
	if s.plot != "" {
		return r.plot(s.plot, s.far)
	}
	return nil
}
