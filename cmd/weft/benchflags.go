package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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

type benchFlags struct {
	*pflag.FlagSet
	cfg               bench.Config
	first, last, step byteSize
	factor            float64

	memory, workload, format, plot, baseline, decimal string
	processes, join, json                             bool
	// serve is the sweep, in a rank that --processes started.
	serve string
}

// benchAliases are the names that weft run and nccl-tests have for the same flags.
var benchAliases = map[string]string{"dtype": "datatype", "warmup": "warmup_iters", "warmup-iters": "warmup_iters"}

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
	f.StringSliceVarP(&f.cfg.Ops, "op", "o", nil, "`operations`: "+strings.Replace(opChoices, " or", ",", 1)+" or all (default add)")
	f.IntVarP(&f.cfg.Ranks, "ranks", "g", 2, "number of ranks")
	f.IntVarP(&f.cfg.Root, "root", "r", 0, "root of the calls that have one")
	f.BoolVar(&f.processes, "processes", false, "make the ranks processes, not goroutines")
	f.BoolVar(&f.join, "join", false, "be one rank of a job that weft launch, mpirun, srun or torchrun started")
	f.StringVar(&f.memory, "memory", "slices", "`kind` of buffers: slices or alloc")
	f.StringVar(&f.workload, "workload", "step", "`what` to time: step (the call and a local pass) or call (the bare call)")
	f.StringVar(&f.format, "format", "table", "`name` of the output format: table, json, csv or benchstat")
	f.BoolVar(&f.json, "json", false, "short for --format json")
	f.StringVar(&f.plot, "plot", "", "also draw the results in this SVG `file`")
	f.StringVar(&f.baseline, "against", "", "set other timings beside these: trn3, or a CSV or saved JSON `file`")
	f.StringVar(&f.decimal, "decimal", "", "the CSV file's decimal `mark`, point or comma, if it does not show")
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
	case f.cfg.Warmup < 0:
		return errors.New("--warmup_iters cannot be negative")
	}
	for _, c := range []struct {
		name  string
		value int64
	}{{"iters", int64(f.cfg.Iterations)}, {"time", int64(f.cfg.Duration)}, {"ranks", int64(f.cfg.Ranks)}, {"stepbytes", int64(f.step)}} {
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

// sweep returns what the flags ask for. Where they are silent, it repeats what the baseline timed.
func (f *benchFlags) sweep(args []string, timings *baseline.Timings) (cfg bench.Config, err error) {
	cfg = f.cfg
	cfg.Calls, cfg.Alloc, cfg.BareCall = slices.Concat(args, cfg.Calls), f.memory == "alloc", f.workload == "call"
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
	if !f.Changed("ranks") {
		cfg.Ranks = cmp.Or(theirs.Ranks, cfg.Ranks)
	}
	if !f.Changed("workload") {
		cfg.BareCall = theirs.BareCall
	}
	if !slices.ContainsFunc([]string{"minbytes", "stepfactor", "stepbytes"}, f.Changed) {
		cfg.Sizes = slices.DeleteFunc(theirs.Sizes, func(size int64) bool { return f.Changed("maxbytes") && size > int64(f.last) })
	}
}
