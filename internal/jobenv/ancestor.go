package jobenv

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// process is this one or an ancestor.
type process struct {
	pid, parent, session, started string
}

func readProcess(pid string) (process, error) {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return process{}, err
	}
	// The fields follow the command's name, which is in brackets and may hold anything.
	const parentField, sessionField, startTimeField = 1, 3, 19
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startTimeField {
		return process{}, fmt.Errorf("/proc/%s/stat is cut short", pid)
	}
	pid, _, _ = strings.Cut(string(stat), " ")
	return process{pid, fields[parentField], fields[sessionField], fields[startTimeField]}, nil
}

// startedWith reports whether a process had all of these NAME=value settings from its start.
// One that cannot be read belongs to another user, as a batch system's daemon does, and so is not a rank's wrapper.
func startedWith(pid string, settings []string) bool {
	text, _ := os.ReadFile("/proc/" + pid + "/environ")
	environ := strings.Split(string(text), "\x00")
	return !slices.ContainsFunc(settings, func(s string) bool { return !slices.Contains(environ, s) })
}

// findStarter returns the nearest ancestor that was not itself started with the settings, and its child on the way here.
// It skips, and counts, each rank's own wrappers, such as shell scripts and `go run`.
func findStarter(settings []string) (parent, child process, wrappers int, err error) {
	child, err = readProcess("self")
	for ; err == nil; child, wrappers = parent, wrappers+1 {
		if child.parent == "0" {
			return parent, child, wrappers, errors.New("the launcher is outside this process's pid namespace")
		}
		if parent, err = readProcess(child.parent); err != nil || !startedWith(parent.pid, settings) {
			break
		}
	}
	return parent, child, wrappers, err
}

// process identifies the process that gave this one its rank.
func (l *launcher) process(env environment) (string, error) {
	if runtime.GOOS != "linux" {
		return fmt.Sprint("process ", os.Getppid()), nil // Join will say that it needs Linux
	}
	given := []string{l.rank}
	if l.isTorchrun(env) {
		given = append(given, torchRun) // the agent may have a RANK of its own
	}
	parent, child, _, err := findStarter(env.settings(given))
	if err != nil {
		return "", err
	}
	if l.orphaned(env, parent, child) {
		return "", errors.New("the process that started this rank has exited")
	}
	// Prefer the launcher's link, since under gVisor each process has a different one. With neither, the start time must do.
	namespace, err := os.Readlink("/proc/" + parent.pid + "/ns/pid")
	if err != nil {
		namespace, _ = os.Readlink("/proc/self/ns/pid")
	}
	return fmt.Sprintf("process %s of %s, started at %s", parent.pid, namespace, parent.started), nil
}

// orphaned reports whether a rank has outlived its launcher. Its new parent may have adopted other jobs' ranks too,
// and so does not identify the job.
func (l *launcher) orphaned(env environment, parent, child process) bool {
	switch {
	case child.session != child.pid:
		return child.session != parent.session
	// Hydra and torchrun give each rank a session of its own.
	case l.rank == pmiRank:
		socket, err := env.number("PMI_FD")
		return err == nil && closedByOther(socket, parent.pid)
	case l.rank == torchRank && env(torchRestarts) != "":
		maps, _ := os.ReadFile("/proc/" + parent.pid + "/maps") // unreadable if it is another user's, and so not the agent
		return !strings.Contains(string(maps), "libtorch")
	}
	return false
}

// inheritanceDepth counts the processes, from this one up, that were started with the settings.
func inheritanceDepth(settings []string) int {
	if !startedWith("self", settings) {
		return 0
	}
	_, _, wrappers, _ := findStarter(settings) // where the ancestors cannot be followed, the count ends for all settings alike
	return 1 + wrappers
}
