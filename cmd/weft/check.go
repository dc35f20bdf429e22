package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/cmd/weft/internal/show"
)

type checkFlags struct {
	planFlags
	ideal bool
	svg   string
}

func newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check MGD CLUSTER...",
		Short: "Say whether a descriptor fits a cluster, how healthy it is, and which cable is missing",
		Long: `Say whether a descriptor fits a cluster, how healthy it is, and which cable is missing.

MGD is a Mesh Graph Descriptor; its channels.policy alone says how strict to be.
CLUSTER is one or more host descriptors, a folder of them, or a mapping file.

Exit codes: 0 healthy or degraded, 1 failed, 2 bad input, 3 undecided.`,
		Example: `  weft check torus.textproto captures/ --svg torus.svg
  weft check torus.textproto --ideal --down M0D0-M0D1:1
  weft check torus.textproto monday/ --json > placed.json
  weft check torus.textproto friday/ --placement placed.json`,
		RunE: flags.run,
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.ideal, "ideal", false, "use a perfect cluster made to fit, in place of CLUSTER")
	cmd.Flags().StringVar(&flags.svg, "svg", "", "draw the meshes, hosts and links in `FILE`")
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
	}
	p, err := plan.Load(cmd.Context(), args[0], args[1:], f.Options)
	if err != nil {
		return err
	}
	if f.svg != "" {
		if err := show.SVGFile(f.svg, p, nil); err != nil {
			return err
		}
	}
	return f.report(cmd, p)
}
