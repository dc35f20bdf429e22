package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/cmd/weft/internal/baseline"
	"github.com/weftfabric/weft/cmd/weft/internal/benchjob"
	"github.com/weftfabric/weft/cmd/weft/internal/benchview"
	"github.com/weftfabric/weft/internal/names"
)

// byteSize is a flag such as 64M.
type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	if *b == 0 {
		return "0"
	}
	return names.FormatBytes(int64(*b))
}

func (b *byteSize) Set(text string) error {
	bytes, err := names.Bytes(text)
	*b = byteSize(bytes)
	return err
}

// percentage is a flag such as 10%.
type percentage float64

func (p *percentage) Type() string { return "percent" }

func (p *percentage) String() string { return strconv.FormatFloat(float64(*p), 'f', -1, 64) }

func (p *percentage) Set(text string) error {
	value, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		return errors.New("want a percentage of 0 or more, such as 10%")
	}
	*p = percentage(value)
	return nil
}

type benchFlags struct {
	*pflag.FlagSet
	cfg               bench.Config
	first, last, step byteSize
	factor            float64
	failSlower        percentage
	// These are nccl-tests' -t, -c and -z.
	threads, checks, blocking uint16

	memory, workload, format, plot, baseline, decimal string
	processes, join, json                             bool
	// serve is the sweep, in a rank that --processes started.
	serve string
}

// benchAliases are the names that weft run and nccl-tests have for the same flags.
var benchAliases = map[string]string{"dtype": "datatype", "warmup": "warmup_iters", "warmup-iters": "warmup_iters", "ngpus": "ranks"}

func (f *benchFlags) register(flags *pflag.FlagSet) {
	f.FlagSet, f.first, f.last = flags, 32, 64<<20
	f.SortFlags = false
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(benchAliases[name], name))
	})
	f.StringSliceVar(&f.cfg.Calls, "collective", nil, "the `calls` to time, as the arguments name them")
	f.VarP(&f.first, "minbytes", "b", "smallest size")
	f.VarP(&f.last, "maxbytes", "e", "largest size")
	f.Float64VarP(&f.factor, "stepfactor", "f", 2, "multiply the size by this `factor` at each step")
	f.VarP(&f.step, "stepbytes", "i", "add this to the size at each step instead")
	f.IntVarP(&f.cfg.Iterations, "iters", "n", 0, "timed steps for each result (default: as many as last for --time)")
	f.DurationVar(&f.cfg.Duration, "time", 0, "how long to time each result (default 200ms)")
	f.IntVarP(&f.cfg.Warmup, "warmup_iters", "w", 0, "untimed steps before each round (default: a tenth of the round)")
	f.StringSliceVarP(&f.cfg.Types, "datatype", "d", nil, "element `types`, or all (default float32)")
	f.StringSliceVarP(&f.cfg.Ops, "op", "o", nil, "`operations`: "+opChoices+", or all (default add)")
	f.IntVarP(&f.cfg.Ranks, "ranks", "g", 2, "number of ranks")
	f.Uint16VarP(&f.threads, "nthreads", "t", 1, "as in nccl-tests: the ranks are this `number` times -g")
	f.IntVarP(&f.cfg.Root, "root", "r", 0, "root of the calls that have one")
	f.BoolVar(&f.processes, "processes", false, "make the ranks processes, not goroutines")
	f.BoolVar(&f.join, "join", false, "be one rank of a job that weft launch, mpirun, srun or torchrun started")
	f.StringVar(&f.memory, "memory", "slices", "`kind` of buffers: slices or alloc")
	f.StringVar(&f.workload, "workload", "step", "`what` to time: step (the call and a local pass) or call (the bare call)")
	f.StringVar(&f.format, "format", "table", "`name` of the output format: table, json, csv or benchstat")
	f.BoolVar(&f.json, "json", false, "short for --format json")
	f.StringVar(&f.plot, "plot", "", "also draw the results in this SVG `file`")
	f.StringVar(&f.baseline, "against", "", "set other timings beside these: trn3, or a `file` from weft bench, nccl-tests, OSU, IMB, nccom-test or a spreadsheet")
	f.Var(&f.failSlower, "fail-slower", "exit 1 if a result is slower than --against by more than this, such as 10%, and than its noise")
	f.StringVar(&f.decimal, "decimal", "", "the CSV file's decimal `mark`, point or comma, if it does not show")
	f.Uint16VarP(&f.checks, "check", "c", 1, "a `count`, for nccl-tests' command lines: every round is checked")
	f.Uint16VarP(&f.blocking, "blocking", "z", 0, "a `mode`, for nccl-tests' command lines: every call blocks")
	f.StringVar(&f.serve, "serve", "", "")
	_ = f.MarkHidden("serve")
}

var decimalMarks = map[string]byte{"": 0, "point": '.', ".": '.', "comma": ',', ",": ','}

func (f *benchFlags) check() error {
	if f.json && !f.Changed("format") {
		f.format = "json"
	}
	_, knownMark := decimalMarks[f.decimal]
	switch {
	case f.json && f.format != "json":
		return errors.New("--json and --format disagree")
	case benchview.Formats[f.format] == nil:
		return fmt.Errorf("unknown format %q: want table, json, csv or benchstat", f.format)
	case f.memory != "slices" && f.memory != "alloc":
		return fmt.Errorf("unknown memory %q: want slices or alloc", f.memory)
	case f.workload != "step" && f.workload != "call":
		return fmt.Errorf("unknown workload %q: want step or call", f.workload)
	case !knownMark:
		return fmt.Errorf("unknown decimal mark %q: want point or comma", f.decimal)
	case f.Changed("fail-slower") && !f.Changed("against"):
		return errors.New("--fail-slower needs --against")
	case f.Changed("stepbytes") && f.Changed("stepfactor") && f.factor != 1:
		return errors.New("--stepfactor and --stepbytes disagree: give one of them, or -f 1 with -i")
	case f.join && (f.threads > 1 || f.Changed("ranks") && f.cfg.Ranks != 1):
		return errors.New("with --join each process is one rank, and the launcher sets their number: -g and -t can only be 1")
	case f.blocking > 2:
		return errors.New("--blocking must be 0, 1 or 2")
	case f.cfg.Warmup < 0:
		return errors.New("--warmup_iters cannot be negative")
	}
	for _, c := range []struct {
		name  string
		value int64
	}{
		{"nthreads", int64(f.threads)}, {"iters", int64(f.cfg.Iterations)}, {"time", int64(f.cfg.Duration)}, {"ranks", int64(f.cfg.Ranks)}, {"stepbytes", int64(f.step)},
	} {
		if f.Changed(c.name) && c.value <= 0 {
			return fmt.Errorf("--%s must be above zero", c.name)
		}
	}
	for _, name := range []string{"plot", "against"} {
		if f.Changed(name) && f.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s has an empty name", name)
		}
	}
	return nil
}

// notes say where a flag of nccl-tests asked for what a sweep does not do.
func (f *benchFlags) notes() (notes []string) {
	if f.checks == 0 {
		notes = append(notes, "-c 0 changes nothing: results are always checked, outside the timing")
	}
	if f.blocking == 1 {
		notes = append(notes, "-z 1 changes nothing: every call blocks, and no barrier is timed after it")
	}
	return notes
}

// ranks returns 0 if the flags leave them open. As in nccl-tests, -t alone has one rank for each thread.
func (f *benchFlags) ranks() int {
	switch {
	case f.Changed("ranks"):
		return int(min(min(int64(f.cfg.Ranks), math.MaxInt32)*int64(f.threads), math.MaxInt32))
	case f.threads > 1:
		return int(f.threads)
	}
	return 0
}

// sweep returns what the flags ask for. Where they are silent, or ranks is 0, it repeats what the baseline timed.
func (f *benchFlags) sweep(timings *baseline.Timings, ranks int) (cfg bench.Config, err error) {
	cfg = f.cfg
	cfg.Ranks = cmp.Or(ranks, cfg.Ranks)
	cfg.Alloc, cfg.BareCall = f.memory == "alloc", f.workload == "call"
	if f.Changed("warmup_iters") && cfg.Warmup == 0 {
		cfg.Warmup = -1
	}
	if timings != nil {
		f.adopt(&cfg, timings.Sweep())
	}
	if len(cfg.Sizes) > 0 {
		return cfg, nil
	}
	if !f.Changed("maxbytes") {
		f.last = max(f.last, f.first)
	} else if !f.Changed("minbytes") {
		f.first = min(f.first, f.last)
	}
	cfg.Sizes, err = benchjob.Sizes(int64(f.first), int64(f.last), int64(f.step), f.factor)
	return cfg, err
}

func (f *benchFlags) adopt(cfg *bench.Config, theirs bench.Config) {
	if len(cfg.Calls) == 0 {
		cfg.Calls = theirs.Calls
	}
	if len(cfg.Types) == 0 {
		cfg.Types = theirs.Types
	}
	if len(cfg.Ops) == 0 {
		cfg.Ops = theirs.Ops
	}
	cfg.Ranks = cmp.Or(theirs.Ranks, cfg.Ranks)
	if !f.Changed("workload") {
		cfg.BareCall = theirs.BareCall
	}
	if !slices.ContainsFunc([]string{"minbytes", "stepfactor", "stepbytes"}, f.Changed) {
		cfg.Sizes = slices.DeleteFunc(theirs.Sizes, func(size int64) bool { return f.Changed("maxbytes") && size > int64(f.last) })
	}
}
