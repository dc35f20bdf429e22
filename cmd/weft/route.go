package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/cmd/weft/internal/show"
	"github.com/weftfabric/weft/fabric"
)

type routeFlags struct {
	planFlags
	from, to string
}

func newRouteCommand() *cobra.Command {
	var flags routeFlags
	cmd := &cobra.Command{
		Use:   "route MGD [CLUSTER...]",
		Short: "Print one route, or all the routing tables, with the channels of each plane",
		Long: `Print one route, or all the routing tables, with the channels of each plane.

Without CLUSTER, a perfect cluster is made to fit. M0D7 is chip 7 of mesh 0.

Exit codes: 0 routed, 1 the fabric failed or there is no route, 2 bad input, 3 undecided.`,
		Example: `  weft route torus.textproto captures/ --from M0D0 --to M0D7
  weft route torus.textproto --from M0D0 --to M0D7 --down M0D0-M0D4
  weft route torus.textproto captures/`,
		RunE: flags.run,
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.from, "from", "", "the `CHIP` where the route starts, such as M0D0")
	cmd.Flags().StringVar(&flags.to, "to", "", "the `CHIP` where it ends")
	return cmd
}

func (f *routeFlags) run(cmd *cobra.Command, args []string) error {
	oneRoute := cmd.Flags().Changed("from")
	switch {
	case len(args) == 0:
		return errors.New("route needs a descriptor: weft route MGD [CLUSTER...]")
	case oneRoute != cmd.Flags().Changed("to"):
		return errors.New("give both --from and --to for one route, or neither for the tables")
	}
	p, err := plan.LoadInTime(cmd.Context(), args[0], args[1:], f.Options)
	if err != nil {
		return err
	}
	var from, to fabric.Node
	if oneRoute {
		from, err = plan.Node(f.from, p.Graph)
		if err != nil {
			return fmt.Errorf("--from: %w", err)
		}
		to, err = plan.Node(f.to, p.Graph)
		if err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	}
	if p.Fabric == nil {
		return f.report(cmd, p)
	}
	noteIdeal(cmd, p)
	if !f.json {
		show.Findings(cmd.ErrOrStderr(), p.Report)
	}
	if oneRoute {
		return f.printRoute(cmd, p, from, to)
	}
	tables, err := p.Tables()
	if err != nil {
		return err
	}
	return printAs(cmd, f.json, tables, func(w io.Writer) error { return show.Tables(w, tables) })
}

func (f *routeFlags) printRoute(cmd *cobra.Command, p *plan.Plan, from, to fabric.Node) error {
	route, noRoute := p.Route(from, to)
	var err error
	if f.json {
		err = show.JSON(cmd.OutOrStdout(), route)
	} else if noRoute == nil {
		err = show.Route(cmd.OutOrStdout(), route)
	}
	if err == nil && noRoute != nil {
		return &exitError{exitFailed, noRoute}
	}
	return err
}
