package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/cmd/weft/internal/compare"
)

func newCompareCommand() *cobra.Command {
	var (
		job    compare.Job
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "compare A.npy B.npy GOT.npy",
		Short: "Check a device's result against the expected tile",
		Long: `Compare computes op(A, B) and reports where GOT differs from it, and by how many units in the
last place (ULPs). It exits with 1 if any element is further off than --ulp. With -o, GOT may be left out.`,
		Example: `  weft compare a.npy b.npy got.npy --op add --dtype bfloat16 --ulp 1
  weft compare a.npy b.npy --op max -o expected.npy`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) != 3 && (len(args) != 2 || job.Out == ""):
				return fmt.Errorf("compare takes three files, A.npy B.npy GOT.npy, or the first two with -o; got %d", len(args))
			case slices.Contains(args, ""):
				return errors.New("a file name is empty")
			case len(args) == 2 && asJSON:
				return errors.New("--json needs GOT.npy: without it there is nothing to report")
			case job.Show < 0:
				return errors.New("--show cannot be negative")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			job.Files = args
			report, err := job.Run()
			if report == nil {
				return err
			}
			err = printAs(cmd, asJSON, report, report.WriteText)
			if err == nil && report.Wrong > 0 {
				return &exitError{code: exitFailed}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&job.Op, "op", "add", opChoices)
	flags.StringVar(&job.Type, "dtype", "", "element `type`, for files that hold it as raw bytes, integers or float32")
	flags.Uint64Var(&job.Tolerance, "ulp", 0, "accept elements up to `N` ULPs off")
	flags.IntVar(&job.Show, "show", 10, "list the first `N` differences")
	flags.StringVarP(&job.Out, "output", "o", "", "write the expected tile to this .npy `file`")
	flags.BoolVar(&asJSON, "json", false, "report as JSON")
	return cmd
}
