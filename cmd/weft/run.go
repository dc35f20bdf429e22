package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/cmd/weft/internal/run"
	"github.com/weftfabric/weft/cmd/weft/internal/show"
)

type runFlags struct {
	planFlags
	call  run.Flags
	links bool
	svg   string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [MGD [CLUSTER...]]",
		Short: "Run a collective on an emulated fabric, and check every core's result",
		Long: `Map a descriptor on a cluster, configure it, run a collective with two cores for each chip,
check every core's result against the portable reference, and report what each link carried.
The cores run with lnc's Unchecked option, which turns off its checks of users' kernels and not the check of the result.

MGD is a Mesh Graph Descriptor. Without it, a built-in example runs: a 2x4 mesh that has lost a link.
CLUSTER is as in weft check; without it, a perfect one is made to fit.

Collectives: ` + run.Collectives() + `.

Exit codes: 0 healthy or degraded, 1 failed or a wrong result, 2 bad input, 3 undecided.`,
		Example: `  weft run
  weft run --down M0D5 --collective all-gather --links
  weft run torus.textproto captures/ --bytes 4M --dtype float32 --axis 0 --svg load.svg`,
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.call.Collective, "collective", "all-reduce", "the `NAME` of the call that every core makes")
	flags.StringVar(&f.call.Bytes, "bytes", "1M", "the `SIZE` of each core's src or dst, whichever is longer")
	flags.StringVar(&f.call.Type, "dtype", "bfloat16", "the element `TYPE`, such as float32, float8_e4m3fn or int32")
	flags.StringVar(&f.call.Op, "op", "add", "the `OP` of a reduction: "+opChoices)
	flags.StringVar(&f.call.Axis, "axis", "all", "run along this mesh `AXIS`: 0 (down each column) or 1 (along each row)")
	flags.BoolVar(&f.links, "links", false, "list the bytes on every link that carried any")
	flags.StringVar(&f.svg, "svg", "", "draw the fabric in `FILE`, with links coloured by load")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	f.call.DefaultBytes = !cmd.Flags().Changed("bytes")
	spec, err := f.call.Spec()
	if err != nil {
		return err
	}
	var p *plan.Plan
	if len(args) == 0 {
		cmd.PrintErrln("weft: no descriptor was given, so this is the built-in example")
		p, err = run.Example(cmd.Context(), f.Options)
	} else {
		p, err = plan.LoadInTime(cmd.Context(), args[0], args[1:], f.Options)
	}
	if err != nil {
		return err
	}
	report, err := run.Run(cmd.Context(), p, spec)
	if errors.Is(err, run.ErrCallFailed) {
		return &exitError{exitFailed, err}
	}
	if err != nil {
		return err
	}
	if f.svg != "" {
		if err := report.SVGFile(f.svg); err != nil {
			return err
		}
	}
	if f.json {
		noteIdeal(cmd, p)
		err = show.JSON(cmd.OutOrStdout(), report)
	} else {
		err = report.Text(cmd.OutOrStdout(), f.links)
	}
	if err != nil {
		return err
	}
	if !report.Right() {
		return &exitError{exitFailed, errors.New("the result differs from the reference")}
	}
	return exitFor(report.Status)
}
