//go:build linux && amd64 && cgo

// Command exchange times Weft beside each installed MPI and beside Go channels, and prints Markdown tables.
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

	"github.com/klauspost/cpuid/v2"

	"github.com/weftfabric/weft/bench/internal/pass"
)

type settings struct {
	job
	prefixes     []string
	jobs         int
	tables       []string
	ranks, crowd int
	far          float64
	plot         string

	hostNetwork bool
}

// mostRanks is what weft.Join takes.
const mostRanks = 64

func main() {
	s := settings{tables: allTables}
	for _, c := range allCalls {
		s.Calls = append(s.Calls, c.name)
	}
	choose(&s.tables, "tables", "`tables` to measure")
	choose(&s.Calls, "calls", "`calls` in the tables of calls")
	flag.Func("mpi", "installation `prefix` of an MPI; repeatable (default: those on the PATH)", func(prefix string) error {
		s.prefixes = append(s.prefixes, prefix)
		return nil
	})
	flag.Func("sizes", "comma-separated `bytes` of a block, each a multiple of 32 (default: each table's own)", s.setSizes)
	flag.Func("only", "comma-separated `contenders` to time, when tuning", func(list string) error {
		s.Only = strings.Split(list, ",")
		return nil
	})
	flag.IntVar(&s.Rounds, "rounds", 15, "rounds at each size in each job")
	flag.IntVar(&s.jobs, "jobs", 1, "jobs for each MPI")
	flag.IntVar(&s.ranks, "ranks", 2, "ranks in the table of calls")
	flag.IntVar(&s.crowd, "crowd", min(2*runtime.NumCPU(), mostRanks), "ranks in the crowded table, against Open MPI; 0 leaves it out")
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
	case s.ranks < 2 || max(s.ranks, s.crowd) > mostRanks:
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
