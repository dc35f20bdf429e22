//go:build unix

package sysmem

import (
	"math"

	"golang.org/x/sys/unix"
)

// mappable reports whether limits such as ulimit -v and -d let the heap grow by this much.
// It tries a mapping of its own, because the runtime dies when one of its mappings fails.
func mappable(bytes int64) bool {
	const spare = 256 << 20 // the heap grows in steps, and the work needs some too
	if bytes < minChecked {
		return true
	}
	if bytes > math.MaxInt-spare {
		return false
	}
	trial, err := unix.Mmap(-1, 0, int(bytes+spare), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	return err == nil && unix.Munmap(trial) == nil
}
