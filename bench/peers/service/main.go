// Command service times Weft where a Go service runs it, and prints Markdown tables: goroutine ranks beside other
// goroutines, many groups at once, short-lived groups, and processes under a CPU quota. Every result is checked.
package main

import (
	"context"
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
)

type settings struct {
	rounds               int
	turn                 time.Duration
	ranks, others, sizes []int
	cgroup               string
}

func main() {
	var s settings
	numbers(&s.ranks, "ranks", "ranks in the busy table", 1, 2, 4)
	numbers(&s.others, "others", "computing goroutines beside them", 0, 0, 1, 2, 8)
	numbers(&s.sizes, "sizes", "bytes that they sum", 4, 32, 16<<10, 1<<20)
	flag.IntVar(&s.rounds, "rounds", 5, "rounds for each figure")
	flag.DurationVar(&s.turn, "turn", 300*time.Millisecond, "how long a contender runs in a round: many of Go's 10 ms time slices")
	flag.StringVar(&s.cgroup, "cgroup", "", "`folder` of the cpu controller in which to make a cgroup for the quota table, which is left out without it")
	tables := flag.String("tables", "busy,groups,run,quota", "comma-separated `tables` to measure")
	worker := flag.String("worker", "", "internal: take turns as this rank")
	flag.Parse()

	var err error
	switch ctx := context.Background(); {
	case *worker != "":
		err = takeTurns(ctx, *worker, s.cgroup)
	case s.rounds < 1 || s.turn <= 0 || flag.NArg() > 0:
		err = errors.New("-rounds and -turn must be positive, and there are no other arguments")
	default:
		err = s.measure(ctx, strings.Split(*tables, ","))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "service:", err)
		os.Exit(1)
	}
}

func numbers(list *[]int, name, usage string, least int, defaults ...int) {
	*list = defaults
	flag.Func(name, fmt.Sprintf("comma-separated `numbers` of %s (default %v)", usage, defaults), func(words string) error {
		*list = nil
		for word := range strings.SplitSeq(words, ",") {
			n, err := strconv.Atoi(word)
			if err != nil || n < least {
				return fmt.Errorf("%q is not a number from %d up", word, least)
			}
			*list = append(*list, n)
		}
		return nil
	})
}

func (s *settings) measure(ctx context.Context, tables []string) error {
	known := map[string]func(context.Context) error{"busy": s.busy, "groups": s.groups, "run": s.run, "quota": s.quota}
	if i := slices.IndexFunc(tables, func(name string) bool { return known[name] == nil }); i >= 0 {
		return fmt.Errorf("no table is called %q", tables[i])
	}
	fmt.Printf("%s, GOMAXPROCS %d, %s.\n", cpuid.CPU.BrandName, runtime.GOMAXPROCS(0), runtime.Version())
	for _, name := range tables {
		if err := known[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
