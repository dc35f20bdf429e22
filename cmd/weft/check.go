package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/cmd/weft/internal/bindings"
	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/cmd/weft/internal/show"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/fabric/cluster"
)

type checkFlags struct {
	planFlags
	ideal    bool
	svg      string
	bindings string
	failOn   []string
}

// The levels of --fail-on.
const (
	failOnDegraded = "degraded"
	failOnWarning  = "warning"
)

func newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check MGD CLUSTER...",
		Short: "Say whether a descriptor fits a cluster, how healthy it is, and which cable is missing",
		Long: `Say whether a descriptor fits a cluster, how healthy it is, and which cable is missing.

MGD is a Mesh Graph Descriptor; its channels.policy alone says how strict to be.
CLUSTER is the captures of hosts, a folder of them, a mapping file, a factory or global
system descriptor, or a cabling descriptor with its deployment descriptor.

Exit codes: 0 healthy or degraded, 1 failed, 2 bad input, 3 undecided.`,
		Example: `  weft check torus.textproto captures/ --svg torus.svg
  weft check torus.textproto captures/ --bindings job/ --fail-on degraded
  weft check torus.textproto captures/ --expect cabling.textproto --expect deployment.textproto
  weft check torus.textproto --ideal --down M0D0-M0D1:1
  weft check torus.textproto monday/ --json > placed.json
  weft check torus.textproto friday/ --placement placed.json`,
		RunE: flags.run,
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.ideal, "ideal", false, "use a perfect cluster made to fit, in place of CLUSTER")
	cmd.Flags().StringArrayVar(&flags.Expect, "expect", nil, "name missing cables from this `CLUSTER`, a plan or an earlier capture (once for each path)")
	cmd.Flags().StringVar(&flags.svg, "svg", "", "draw the meshes, hosts and links in `FILE`")
	cmd.Flags().StringVar(&flags.bindings, "bindings", "", "write tt-run's rank bindings, rankfile and mock mapping in `DIR`")
	cmd.Flags().StringArrayVar(&flags.Hostnames, "hostname", nil, "give a capture's machine its name, as `CAPTURE=NAME` (repeatable)")
	cmd.Flags().StringSliceVar(&flags.failOn, "fail-on", nil, "also exit 1 on this `LEVEL`: degraded, or any warning")
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return errors.New("check needs a descriptor and a cluster: weft check MGD CLUSTER")
	case len(args) == 1 && !f.ideal:
		return errors.New("check needs a CLUSTER after the descriptor, or --ideal for a perfect one")
	case len(args) > 1 && f.ideal:
		return errors.New("give a CLUSTER or --ideal, not both")
	case f.bindings != "" && f.ideal:
		return errors.New("--bindings needs a CLUSTER: the hosts of --ideal do not exist")
	case len(f.Expect) > 0 && f.ideal:
		return errors.New("--expect needs a CLUSTER: that of --ideal lacks no cable")
	case f.bindings == "" && cmd.Flags().Changed("bindings"):
		return errors.New("--bindings needs the name of a folder")
	case len(f.failOn) == 0 && cmd.Flags().Changed("fail-on"),
		slices.ContainsFunc(f.failOn, func(level string) bool { return level != failOnDegraded && level != failOnWarning }):
		return fmt.Errorf("--fail-on %q: give %s or %s", strings.Join(f.failOn, ","), failOnDegraded, failOnWarning)
	}
	p, err := plan.LoadInTime(cmd.Context(), args[0], args[1:], f.Options)
	if err != nil {
		return err
	}
	if f.svg != "" {
		if err := show.SVGFile(f.svg, p, nil); err != nil {
			return err
		}
	}
	if err := f.print(cmd, p); err != nil {
		return err
	}
	if f.bindings != "" {
		if err := f.writeBindings(cmd, p, slices.Concat(args, f.Expect, []string{f.Placement})); err != nil {
			return err
		}
	}
	if p.Fabric != nil && f.fails(p.Report) {
		return exitFor(fabric.Failed)
	}
	return exitFor(p.Report.Status)
}

// fails reports whether --fail-on objects to a fabric that works. One that is degraded always has a warning.
func (f *checkFlags) fails(r *fabric.Report) bool {
	return slices.Contains(f.failOn, failOnDegraded) && r.Status == fabric.Degraded ||
		slices.Contains(f.failOn, failOnWarning) && len(r.Findings) > 0
}

func (f *checkFlags) writeBindings(cmd *cobra.Command, p *plan.Plan, inputs []string) error {
	written, err := bindings.Write(f.bindings, p, inputs)
	if err != nil {
		err = fmt.Errorf("--bindings: nothing was written: %w", err)
	}
	switch {
	case p.Report.Status == fabric.Undecided:
		return &exitError{exitUndecided, err}
	case errors.Is(err, bindings.ErrUnlaunchable):
		return &exitError{exitFailed, err}
	case err != nil:
		return err
	}
	for _, host := range p.Report.Hosts.Used {
		_, placed := p.Cluster.Places[host]
		nameless := p.Cluster.Sources[host] == cluster.Planned && !placed
		if name := p.Cluster.Hostname(host); name == host && (nameless || strings.Contains(host, "cluster_desc")) {
			cmd.PrintErrf("weft: the rankfile has %s for a host name; give the real one with --hostname\n", name)
		}
	}
	if written.Uncaptured != "" {
		cmd.PrintErrf("weft: there are no files for a mock run, which needs a capture of %s\n", written.Uncaptured)
	}
	if !f.json {
		cmd.Printf("\nwrote the launch files in %q, for ranks 0 to %d\n", f.bindings, written.Ranks-1)
	}
	return nil
}
