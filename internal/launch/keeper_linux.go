package launch

import (
	"errors"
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
// Having a socket's close send the groups SIGKILL (F_SETOWN, F_SETSIG) works on Linux, but not under gVisor.

const keeperName = "weft-launch-keeper"

// canKeep says that KeeperMain has been called. Without it, the keeper would run the program itself again.
var canKeep bool

// KeeperMain comes first in the main or TestMain of every program that calls [Run].
// In a process that Run has started as a job's keeper, it does that work and exits. In any other it returns.
func KeeperMain() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		keep(os.Stdin)
		os.Exit(0)
	}
	canKeep = true
}

// keep reads the numbers of groups to watch, and their negatives to forget them.
func keep(requests io.Reader) {
	signal.Ignore(endingSignals...)
	groups := map[int]bool{}
	for {
		var group int
		if _, err := fmt.Fscanln(requests, &group); err != nil {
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
	cmd      *exec.Cmd
	requests io.WriteCloser
}

func startKeeper() (*keeper, error) {
	if !canKeep {
		return nil, errors.New("this program has not called launch.KeeperMain")
	}
	// In a session of its own, it is spared what is sent to the launcher's group or terminal.
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{keeperName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &keeper{cmd, requests}, cmd.Start()
}

// A job whose keeper has been killed still ends properly, unless the launcher is killed too.
func (k *keeper) watch(group int)  { _, _ = fmt.Fprintln(k.requests, group) }
func (k *keeper) forget(group int) { _, _ = fmt.Fprintln(k.requests, -group) }

// stop is for a launcher that has ended the groups itself.
func (k *keeper) stop() {
	_ = k.cmd.Process.Kill()
	_ = k.cmd.Wait()
}
