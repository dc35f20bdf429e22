package ranktest

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// MemoryUsage returns the size of the process's address space, and of the backed pages of its groups' files, in bytes.
func MemoryUsage() (addresses, pages int64, err error) {
	statm, err := os.ReadFile("/proc/self/statm")
	if err == nil {
		_, err = fmt.Sscan(string(statm), &addresses)
	}
	fds, listErr := os.ReadDir("/proc/self/fd")
	for _, fd := range fds {
		var stat syscall.Stat_t
		path := "/proc/self/fd/" + fd.Name()
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "/memfd:weft") && syscall.Stat(path, &stat) == nil {
			pages += stat.Blocks * 512
		}
	}
	return addresses * int64(os.Getpagesize()), pages, errors.Join(err, listErr)
}
