// Command weft plans Tenstorrent fabrics, and runs, checks and times Weft's collectives.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/cmd/weft/internal/atomicfile"
	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/cmd/weft/internal/show"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/launch"
)

// Exit codes are part of the command's contract.
const (
	exitOK        = 0
	exitFailed    = 1
	exitBadInput  = 2
	exitUndecided = 3
)

// exitError gives an error an exit code other than exitBadInput.
// A nil err exits silently, for a command whose report already says why.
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

func main() {
	launch.KeeperMain()
	os.Exit(execute(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "weft",
		Short:         "Fused exchange-and-reduce on one host, and a planner for Tenstorrent fabrics",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.HiddenDefaultCmd = true
	root.AddCommand(newBenchCommand(), newCheckCommand(), newCompareCommand(), newDiffCommand(), newInfoCommand(), newLaunchCommand(), newRouteCommand(), newRunCommand(), newVectorsCommand())
	root.SetArgs(args)
	out, errOut := &output{w: stdout}, &output{w: stderr}
	root.SetOut(out)
	root.SetErr(errOut)

	cmd, err := root.ExecuteContextC(ctx)
	code := exitBadInput
	if late, ok := errors.AsType[*plan.LateError](err); ok {
		code = exitUndecided
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
			_ = show.JSON(out, late.Report()) // out keeps the error
		}
	}
	lost := out.finish()
	switch exit, isExit := errors.AsType[*exitError](err); {
	case lost != nil:
		code, err = exitFailed, lost
	case err == nil:
		return exitOK
	case isExit && exit.err == nil:
		return exit.code
	case isExit:
		code = exit.code
	case errors.Is(err, atomicfile.ErrCannotWrite):
		code = exitFailed
	}
	_, _ = fmt.Fprintln(errOut, "weft:", err)
	return code
}

// printAs writes a document to the standard output, as JSON or with text.
func printAs[Document any](cmd *cobra.Command, asJSON bool, document Document, text func(io.Writer) error) error {
	if asJSON {
		return show.JSON(cmd.OutOrStdout(), document)
	}
	return text(cmd.OutOrStdout())
}

// opChoices lists the operations for the help of a flag.
var opChoices = strings.ToLower(strings.Replace(kernel.OpChoices(), " or ", ", ", 1))
