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
	files := map[uint64]int64{} // ranks that have joined in one process each have a descriptor of the same file
	for _, fd := range fds {
		var stat syscall.Stat_t
		path := "/proc/self/fd/" + fd.Name()
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "/memfd:weft") && syscall.Stat(path, &stat) == nil {
			files[stat.Ino] = stat.Blocks * 512
		}
	}
	for _, bytes := range files {
		pages += bytes
	}
	return addresses * int64(os.Getpagesize()), pages, errors.Join(err, listErr)
}
