package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/cmd/weft/internal/show"
	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/diff"
)

// diffReport is the output of weft diff --json.
type diffReport struct {
	Version int           `json:"version"`
	Changes []diff.Change `json:"changes"`
}

func newDiffCommand() *cobra.Command {
	var asJSON bool
	var hostnames []string
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Say which cables, boards and hosts differ between two captures or plans of a cluster",
		Long: `Say which cables, boards and hosts differ between two captures or plans of a cluster.

BEFORE and AFTER are each a host's capture, a folder of them, a mapping file, a factory or
global system descriptor, or a cabling descriptor with its deployment descriptor (two
arguments, or a folder of both). A plan's hosts match by name.

Exit codes: 0 nothing changed, 1 something did, 2 bad input.`,
		Example: `  weft diff monday/ tuesday/
  weft diff monday/ tuesday/ --json
  weft diff cabling.textproto deployment.textproto tuesday/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 || len(args) > 4 {
				return fmt.Errorf("diff takes BEFORE and AFTER, each a capture, a folder of them, a mapping file or a cluster's descriptors; got %d", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			before, after, err := cluster.LoadPair(args...)
			if err != nil {
				return err
			}
			for _, text := range hostnames {
				if err := nameHost(text, before, after); err != nil {
					return fmt.Errorf("--hostname %q: %w", text, err)
				}
			}
			changes, err := diff.Changes(before, after)
			if err != nil {
				return err
			}
			show.CaptureWarnings(cmd.ErrOrStderr(), before, after)
			err = printAs(cmd, asJSON, diffReport{1, changes}, func(w io.Writer) error { return show.Changes(w, after, changes) })
			if err == nil && len(changes) > 0 {
				return &exitError{code: exitFailed}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	cmd.Flags().StringArrayVar(&hostnames, "hostname", nil, "give a capture's machine its name, as `CAPTURE=NAME` (repeatable)")
	return cmd
}

// nameHost applies a --hostname to the sides whose captures have the host or, if none does, to the descriptors that have it.
func nameHost(text string, sides ...*cluster.Cluster) (err error) {
	for _, captured := range []bool{true, false} {
		named := false
		for _, c := range sides {
			if captured == (len(c.Sources) == 0) {
				failure := plan.NameHost(c, text)
				named, err = named || failure == nil, cmp.Or(err, failure)
			}
		}
		if named {
			return nil
		}
	}
	return err
}
