package launch

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// The keeper is a second copy of this program, which is told each rank's process group through a pipe.
// The pipe closes however the launcher ends, even by SIGKILL, and the keeper then kills those groups.
// A parent-death signal would reach only the ranks themselves, and not the child of a script or of `go run`.

const keeperName = "weft-launch-keeper"

func init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		keep(os.Stdin)
		syscall.Exit(0) // without the hooks of a program that never ran
	}
}

// keep reads the numbers of groups to watch, and their negatives to forget them.
func keep(orders io.Reader) {
	signal.Ignore(endingSignals...)
	groups := map[int]bool{}
	for {
		var group int
		if _, err := fmt.Fscanln(orders, &group); err != nil {
			break
		}
		groups[max(group, -group)] = group > 1
	}
	for group, watched := range groups {
		if watched {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
}

type keeper struct {
	cmd    *exec.Cmd
	orders io.WriteCloser
}

func startKeeper() (*keeper, error) {
	// In a session of its own, it is spared what is sent to the launcher's group or terminal.
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{keeperName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &keeper{cmd, orders}, cmd.Start()
}

// A job whose keeper has been killed still ends properly, unless the launcher is killed too.
func (k *keeper) watch(group int)  { _, _ = fmt.Fprintln(k.orders, group) }
func (k *keeper) forget(group int) { _, _ = fmt.Fprintln(k.orders, -group) }

// stop is for a launcher that has ended the groups itself.
func (k *keeper) stop() {
	_ = k.cmd.Process.Kill()
	_ = k.cmd.Wait()
}
