package sysmem

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// Available returns the bytes this process can still use without swapping or meeting its cgroup's limit.
func Available() int64 { return available(os.DirFS("/")) }

func available(root fs.FS) int64 {
	least := addressable
	if kib, ok := field(root, "proc/meminfo", "MemAvailable:"); ok {
		least = min(kib<<10, int64(^uint(0)>>2))
	}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(parts) < 3:
		case parts[1] == "":
			least = min(least, cgroupV2.room(root, parts[2]))
		case parts[1] == "memory":
			least = min(least, cgroupV1.room(root, parts[2]))
		}
	}
	return max(least, 0)
}

// cgroupFiles names what a version of cgroups keeps. The reclaimable keys of memory.stat are what the kernel evicts
// before it kills, as in MemAvailable. Shared memory is not among them: it is on the anonymous lists.
type cgroupFiles struct {
	mount, limit, usage string
	reclaimable         []string
}

var (
	cgroupV1 = cgroupFiles{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", []string{"total_inactive_file", "total_active_file"}}
	cgroupV2 = cgroupFiles{"sys/fs/cgroup", "memory.max", "memory.current", []string{"inactive_file", "active_file", "slab_reclaimable"}}
)

// room is the least headroom of a cgroup and those above it.
func (c cgroupFiles) room(root fs.FS, group string) int64 {
	least := int64(1) << 62
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		dir := path.Join(c.mount, group)
		if limit, ok := field(root, path.Join(dir, c.limit), ""); ok && limit < 1<<62 {
			usage, _ := field(root, path.Join(dir, c.usage), "")
			stat, _ := fs.ReadFile(root, path.Join(dir, "memory.stat"))
			for _, key := range c.reclaimable {
				cache, _ := number(stat, key+" ")
				usage -= cache
			}
			least = min(least, limit-max(usage, 0)) // the statistics lag behind the usage
		}
		if group == "/" {
			return least
		}
	}
}

func field(root fs.FS, name, prefix string) (int64, bool) {
	text, _ := fs.ReadFile(root, name)
	return number(text, prefix)
}

// number reads the one after a prefix on the first line that has it.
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
