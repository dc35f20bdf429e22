// Command weft plans Tenstorrent fabrics, and runs, checks and times Weft's collectives.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// Exit codes are part of the command's contract.
const (
	exitOK        = 0
	exitFailed    = 1
	exitBadInput  = 2
	exitUndecided = 3
)

// exitError gives an error an exit code other than exitBadInput.
// A nil err exits silently, for a command whose report has said it all.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// commands holds the constructor of every subcommand; each file adds its own.
var commands []func() *cobra.Command

func main() {
	os.Exit(execute(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "weft",
		Short:         "Fused exchange-and-reduce on one host, and a planner for Tenstorrent fabrics",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.HiddenDefaultCmd = true
	for _, newCommand := range commands {
		root.AddCommand(newCommand())
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitOK
	}
	code := exitBadInput
	if exit, ok := errors.AsType[*exitError](err); ok {
		if code = exit.code; exit.err == nil {
			return code
		}
	}
	_, _ = fmt.Fprintln(stderr, "weft:", err)
	return code
}
