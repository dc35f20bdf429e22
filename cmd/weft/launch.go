package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/internal/launch"
)

func newLaunchCommand() *cobra.Command {
	var job launch.Job
	cmd := &cobra.Command{
		Use:   "launch -n N [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Start N local ranks of a program that calls weft.JoinEnv",
		Long: `Start N local ranks of a program that calls weft.JoinEnv.

Each rank gets WEFT_RANK, WEFT_SIZE and WEFT_JOB, and rank 0 gets the standard input.
Signals are passed on; a second Ctrl-C kills. When one rank fails the rest are ended,
and the exit code is 1. No rank outlives the launcher, even if that is killed.`,
		Example: "  weft launch -n 4 -- ./train -steps 100",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || !cmd.Flags().Changed("ranks") {
				return errors.New("launch needs a number of ranks and a program: weft launch -n N -- PROGRAM")
			}
			// The ranks inherit the files themselves, so they see a terminal, or their own failed writes.
			job.Command, job.Stdin, job.Stdout, job.Stderr = args, os.Stdin, os.Stdout, os.Stderr
			err := launch.Run(cmd.Context(), job)
			if _, failed := errors.AsType[*launch.RankError](err); failed {
				return &exitError{exitFailed, err}
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false) // what follows the program is the program's
	cmd.Flags().IntVarP(&job.Ranks, "ranks", "n", 0, "number of ranks, 1 to 64")
	cmd.Flags().BoolVar(&job.Bind, "bind", false, "give each rank cores of its own")
	cmd.Flags().DurationVar(&job.Grace, "grace", launch.DefaultGrace, "time that a rank has between SIGTERM and SIGKILL")
	return cmd
}
