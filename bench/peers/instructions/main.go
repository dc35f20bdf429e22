//go:build linux && amd64

// Command instructions counts the instructions in a short call between two process ranks, and prints a Markdown table.
//
// It starts both ranks and single-steps them with ptrace. Rank 1 goes first and is held where it begins to wait,
// so rank 0 finds its header and neither waits nor wakes anyone. Rank 0's instructions are counted from its call
// into package weft to the return. Every result is checked. Only the public API is used, so any commit can be measured.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
)

// Only the main thread of a rank is traced, and ptrace takes requests only from the thread that started it.
func init() { runtime.LockOSThread() }

func main() {
	rounds := flag.Int("rounds", 3, "times that each call is counted; the median is shown")
	row := flag.String("trace", "", "list the functions and instructions of the `row` with this name, instead of the table")
	asRank := flag.String("rank", "", "internal: be a rank of this job")
	flag.Parse()

	var err error
	switch {
	case *asRank != "":
		var j job
		if err = json.Unmarshal([]byte(*asRank), &j); err == nil {
			err = j.run()
		}
	case *rounds < 1 || flag.NArg() > 0:
		err = errors.New("-rounds must be at least 1, and there are no other arguments")
	case *row != "":
		err = listRow(*row, *rounds)
	default:
		err = table(*rounds)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "instructions:", err)
		os.Exit(1)
	}
}

const repeatedRow = "repeated"

func table(rounds int) error {
	var counts []int
	for _, j := range []job{{Repeated: true}, {Repeated: true, Background: true}, {}} {
		j.Rounds = rounds
		traces, err := measure(j)
		if err != nil {
			return err
		}
		for _, t := range traces {
			counts = append(counts, len(t))
		}
	}
	cancellable, background, inTurn := counts[0], counts[1], counts[2:]
	fmt.Println("| Row | Call | Instructions |\n| --- | --- | --: |")
	fmt.Printf("| %s | %s, repeated | %d |\n", repeatedRow, mix[0].title, cancellable)
	total := 0
	for i, c := range mix {
		fmt.Printf("| %s | %s | %d |\n", c.name, c.title, inTurn[i])
		total += inTurn[i]
	}
	fmt.Printf("\nThe last %d are made in turn: their mean is %.0f, and the worst %d.\n", len(mix), float64(total)/float64(len(mix)), slices.Max(inTurn))
	fmt.Printf("The context can be cancelled. With context.Background the repeated call takes %d fewer.\n", cancellable-background)
	return nil
}

func listRow(name string, rounds int) error {
	index := slices.IndexFunc(mix, func(c call) bool { return c.name == name })
	if index < 0 && name != repeatedRow {
		return fmt.Errorf("the table has no row called %q", name)
	}
	traces, err := measure(job{Repeated: name == repeatedRow, Rounds: rounds})
	if err != nil {
		return err
	}
	traces[max(index, 0)].list(os.Stdout)
	return nil
}

// measure returns the trace of median length for each of a job's calls.
func measure(j job) ([]trace, error) {
	ranks, err := start(j)
	if err != nil {
		return nil, err
	}
	defer ranks.kill()
	calls := j.calls()
	samples := make([][]trace, len(calls))
	for round := range j.tracedRounds() {
		for i := range calls {
			t, waited, err := ranks.traceCall()
			if err != nil {
				return nil, err
			}
			if round >= settlingRounds && !waited {
				samples[i] = append(samples[i], t)
			}
		}
	}
	if err := ranks.finish(); err != nil {
		return nil, err
	}
	medians := make([]trace, len(calls))
	for i, traces := range samples {
		if traces == nil {
			return nil, fmt.Errorf("%s: rank 0 waited or made a system call every time", calls[i].name)
		}
		slices.SortFunc(traces, func(a, b trace) int { return cmp.Compare(len(a), len(b)) })
		medians[i] = traces[(len(traces)-1)/2]
	}
	return medians, nil
}
