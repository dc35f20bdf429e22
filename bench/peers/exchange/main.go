//go:build linux && amd64 && cgo

// Command exchange times Weft beside each installed MPI and beside bare protocols in C, and prints Markdown tables.
//
// A step is a call on float32 and then a local pass that reads the whole result and writes the
// whole next input. Contenders take short turns inside one set of processes, and every turn's result is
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
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/weftfabric/weft/bench/internal/pass"
)

type settings struct {
	tables, calls, only []string
	sizes               []int
	prefixes            []string
	rounds, jobs        int
	ranks, crowd        int
	atLeast             time.Duration
	far                 float64

	bareRing, times, hostNetwork bool
}

// mostRanks is what weft.Join takes.
const mostRanks = 64

func main() {
	s := settings{only: allContenders}
	for _, t := range allTables {
		s.tables = append(s.tables, t.name)
	}
	for _, c := range allCalls {
		s.calls = append(s.calls, c.name)
	}
	choose(&s.tables, "tables", "`tables` to measure")
	choose(&s.calls, "calls", "`calls` to measure in them")
	choose(&s.only, "only", "`contenders` to time")
	flag.Func("mpi", "installation `prefix` of an MPI, or none; repeatable (default: those on the PATH)", func(prefix string) error {
		s.prefixes = append(s.prefixes, prefix)
		return nil
	})
	flag.Func("sizes", "comma-separated `bytes` of a block, each a multiple of 32 (default: each table's own)", s.setSizes)
	flag.IntVar(&s.rounds, "rounds", 15, "rounds of each call and size in each job")
	flag.IntVar(&s.jobs, "jobs", 1, "jobs for each MPI")
	flag.DurationVar(&s.atLeast, "for", 0, "go on with more jobs until each table has taken this `long`; many short jobs best meet both near and far")
	flag.IntVar(&s.ranks, "ranks", 0, "ranks in the tables calls and variants (default 2), and uneven (default 4)")
	flag.IntVar(&s.crowd, "crowd", min(2*runtime.NumCPU(), mostRanks), "ranks in the crowded table, against Open MPI; 0 leaves it out")
	flag.Float64Var(&s.far, "far", 200, "handshake `ns` from which cores count as far")
	flag.BoolVar(&s.bareRing, "bare", false, "also time a bare ring in C, as is done when there is no MPI")
	flag.BoolVar(&s.times, "times", false, "also print every contender's time")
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
	case s.rounds < 1 || s.jobs < 1 || flag.NArg() > 0:
		err = errors.New("-rounds and -jobs must be at least 1, and there are no other arguments")
	case s.ranks < 0 || s.ranks == 1 || max(s.ranks, s.crowd) > mostRanks:
		err = fmt.Errorf("-ranks is from 2 to %d, and -crowd at most that", mostRanks)
	case crowded(2):
		err = errors.New("the comparison needs two CPUs")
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

// choose defines a flag that narrows a list.
func choose(list *[]string, name, usage string) {
	all := *list
	flag.Func(name, fmt.Sprintf("comma-separated %s (default %s)", usage, strings.Join(all, ",")), func(words string) error {
		*list = strings.Split(words, ",")
		for _, word := range *list {
			if !slices.Contains(all, word) {
				return fmt.Errorf("%q is none of them", word)
			}
		}
		return nil
	})
}

func (s *settings) setSizes(list string) error {
	s.sizes = nil
	for word := range strings.SplitSeq(list, ",") {
		bytes, err := strconv.Atoi(word)
		if err != nil || bytes <= 0 || bytes%32 != 0 || bytes > 1<<30 {
			return fmt.Errorf("%q is not a multiple of 32 up to 1 GiB", word)
		}
		s.sizes = append(s.sizes, bytes)
	}
	slices.Sort(s.sizes)
	s.sizes = slices.Compact(s.sizes)
	return nil
}
