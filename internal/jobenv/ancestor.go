package jobenv

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// launcherProcess identifies the nearest ancestor that was not itself started with the rank's variable.
// That passes over shell scripts, `go run` and other wrappers, of which each rank has its own.
func launcherProcess(rankSetting string) (string, error) {
	pid := fmt.Sprint(os.Getppid())
	if runtime.GOOS != "linux" {
		return pid, nil // Join will say that it needs Linux
	}
	for pid != "0" {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		if err != nil {
			return "", err
		}
		// The fields follow the command's name, which is in brackets and may hold anything.
		const parentField, startTimeField = 1, 19
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) <= startTimeField {
			return "", fmt.Errorf("/proc/%s/stat is cut short", pid)
		}
		// What cannot be read is another user's, as a batch system's daemon is, and so no wrapper.
		environ, _ := os.ReadFile("/proc/" + pid + "/environ")
		if !slices.Contains(strings.Split(string(environ), "\x00"), rankSetting) {
			namespace, _ := os.Readlink("/proc/self/ns/pid")
			return fmt.Sprintf("process %s of %s, started at %s", pid, namespace, fields[startTimeField]), nil
		}
		pid = fields[parentField]
	}
	return "", errors.New("the launcher is outside this process's pid namespace")
}
