package main

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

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
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Say which cables, boards and hosts changed between two captures of a cluster",
		Long: `Say which cables, boards and hosts changed between two captures of a cluster.

BEFORE and AFTER are each a host descriptor, a folder of them, or a mapping file.

Exit codes: 0 nothing changed, 1 something did, 2 bad input.`,
		Example: `  weft diff monday/ tuesday/
  weft diff monday/ tuesday/ --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("diff takes BEFORE and AFTER, each a capture, a folder of them or a mapping file; got %d", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			var before *cluster.Cluster
			var beforeErr error
			var loading sync.WaitGroup // reading is nearly all of the time
			loading.Go(func() { before, beforeErr = cluster.Load(args[0]) })
			after, afterErr := cluster.Load(args[1])
			loading.Wait()
			if err := errors.Join(beforeErr, afterErr); err != nil {
				return err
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
	return cmd
}
