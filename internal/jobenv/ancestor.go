package jobenv

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// process is an ancestor of this one.
type process struct {
	pid, started string
}

// startedWith reports whether a process had all of these NAME=value settings from its start.
// What cannot be read is another user's, as a batch system's daemon is, and so no wrapper of a rank.
func startedWith(pid string, settings []string) bool {
	text, _ := os.ReadFile("/proc/" + pid + "/environ")
	environ := strings.Split(string(text), "\x00")
	return !slices.ContainsFunc(settings, func(s string) bool { return !slices.Contains(environ, s) })
}

// origin finds the nearest ancestor that was not itself started with the settings, and counts those that were.
// That passes over shell scripts, `go run` and other wrappers, of which each rank has its own.
func origin(settings ...string) (_ process, heirs int, _ error) {
	pid := fmt.Sprint(os.Getppid())
	if runtime.GOOS != "linux" {
		return process{pid: pid}, 0, nil // Join will say that it needs Linux
	}
	for ; pid != "0"; heirs++ {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		if err != nil {
			return process{}, heirs, err
		}
		// The fields follow the command's name, which is in brackets and may hold anything.
		const parentField, startTimeField = 1, 19
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) <= startTimeField {
			return process{}, heirs, fmt.Errorf("/proc/%s/stat is cut short", pid)
		}
		if !startedWith(pid, settings) {
			return process{pid, fields[startTimeField]}, heirs, nil
		}
		pid = fields[parentField]
	}
	return process{}, heirs, errors.New("the launcher is outside this process's pid namespace")
}

// launcherProcess identifies the process that gave this one its rank.
func launcherProcess(rankSetting string) (string, error) {
	p, _, err := origin(rankSetting)
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("process %s of %s, started at %s", p.pid, namespace, p.started), err
}

// generations counts the processes, from this one up, that were started with the settings.
func generations(settings []string) int {
	if !startedWith("self", settings) {
		return 0
	}
	_, heirs, _ := origin(settings...) // where the ancestors cannot be followed, the count ends for all settings alike
	return 1 + heirs
}
