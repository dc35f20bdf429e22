package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/cmd/weft/internal/show"
	"github.com/weftfabric/weft/fabric"
)

// planFlags are the flags that check, route and run share.
type planFlags struct {
	plan.Options
	json bool
}

func (f *planFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.Exclude, "exclude", nil, "leave out `HOST[:CHIP]` before mapping (repeatable)")
	flags.StringArrayVar(&f.Down, "down", nil, "a `FAULT` after mapping: M0D0-M0D1 (all links), M0D0-M0D1:N (N links) or M0D5 (a chip) (repeatable)")
	flags.StringVar(&f.Placement, "placement", "", "skip mapping, and configure the placement in `REPORT.json`")
	flags.DurationVar(&f.Timeout, "timeout", 2*time.Minute, "give up reading and mapping after this long; 0 for no limit")
	flags.BoolVar(&f.json, "json", false, "write JSON")
}

// report prints a plan's verdict, and returns the exit that it calls for.
func (f *planFlags) report(cmd *cobra.Command, p *plan.Plan) error {
	if err := f.print(cmd, p); err != nil {
		return err
	}
	return exitFor(p.Report.Status)
}

func (f *planFlags) print(cmd *cobra.Command, p *plan.Plan) error {
	if f.json {
		noteIdeal(cmd, p)
		return show.JSON(cmd.OutOrStdout(), p.Report)
	}
	return show.Text(cmd.OutOrStdout(), p)
}

// exitFor returns what a command returns once it has printed a report with this status.
func exitFor(status fabric.Status) error {
	switch status {
	case fabric.Failed:
		return &exitError{code: exitFailed}
	case fabric.Undecided:
		return &exitError{code: exitUndecided}
	case fabric.Healthy, fabric.Degraded:
	}
	return nil
}

// noteIdeal tells a user who named no cluster what stands in for it, where the output itself does not.
func noteIdeal(cmd *cobra.Command, p *plan.Plan) {
	if p.Ideal {
		cmd.PrintErrln("weft: no cluster was given, so this is a perfect one made to fit")
	}
}
