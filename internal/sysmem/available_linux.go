package sysmem

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/weftfabric/weft/internal/cgroup"
)

// Available returns the bytes this process can still use without swapping or meeting its cgroup's limit.
func Available() int64 { return available(os.DirFS("/")) }

func available(root fs.FS) int64 {
	least := addressable
	if kib, ok := field(root, "proc/meminfo", "MemAvailable:"); ok {
		least = min(kib<<10, int64(^uint(0)>>2))
	}
	folders, v1 := cgroup.Folders(root, "memory")
	files := cgroupV2
	if v1 {
		files = cgroupV1
	}
	for _, folder := range folders {
		least = min(least, files.headroom(root, folder))
	}
	return max(least, 0)
}

// cgroupFiles names what a version of cgroups keeps. The reclaimable keys of memory.stat are what the kernel evicts
// before it kills, as in MemAvailable. Shared memory is not among them: it is on the anonymous lists.
type cgroupFiles struct {
	limit, usage string
	reclaimable  []string
}

var (
	cgroupV1 = cgroupFiles{"memory.limit_in_bytes", "memory.usage_in_bytes", []string{"total_inactive_file", "total_active_file"}}
	cgroupV2 = cgroupFiles{"memory.max", "memory.current", []string{"inactive_file", "active_file", "slab_reclaimable"}}
)

// headroom returns how much more a cgroup may use.
func (c cgroupFiles) headroom(root fs.FS, folder string) int64 {
	limit, ok := field(root, path.Join(folder, c.limit), "")
	if !ok || limit >= 1<<62 {
		return 1 << 62
	}
	usage, _ := field(root, path.Join(folder, c.usage), "")
	stat, _ := fs.ReadFile(root, path.Join(folder, "memory.stat"))
	for _, key := range c.reclaimable {
		cache, _ := number(stat, key+" ")
		usage -= cache
	}
	return limit - max(usage, 0) // the statistics lag behind the usage
}

func field(root fs.FS, name, prefix string) (int64, bool) {
	text, _ := fs.ReadFile(root, name)
	return number(text, prefix)
}

// number parses the number after a prefix, on the first line that starts with it.
func number(text []byte, prefix string) (int64, bool) {
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, err := strconv.ParseInt(digits, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
