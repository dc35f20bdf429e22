package sysmem

import (
	"testing"
	"testing/fstest"
)

func TestAvailableIsTheTightestLimit(t *testing.T) {
	const meminfo = "MemTotal: 8000 kB\nMemAvailable:    4000 kB\n"
	const mounts = "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 none rw\n2 1 0:2 / /sys/fs/cgroup/memory rw - cgroup none rw,memory\n"
	for name, test := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroup": {map[string]string{}, 4000 << 10},
		"v2, limit on the parent": {map[string]string{
			"proc/self/cgroup":               "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":   "max\n",
			"sys/fs/cgroup/a/memory.max":     "1000\n",
			"sys/fs/cgroup/a/memory.current": "700\n",
			"sys/fs/cgroup/a/memory.stat":    "anon 600\ninactive_file 100\n",
		}, 400},
		"v2, full of page cache and some shared memory": {map[string]string{
			"proc/self/cgroup":             "0::/\n",
			"sys/fs/cgroup/memory.max":     "8000\n",
			"sys/fs/cgroup/memory.current": "7990\n",
			"sys/fs/cgroup/memory.stat": "anon 500\nfile 7240\nshmem 1000\ninactive_anon 1500\ninactive_file 40\nactive_file 6200\n" +
				"slab_reclaimable 200\nslab_unreclaimable 50\nslab 250\n",
		}, 10 + 40 + 6200 + 200},
		"v1, full of its children's page cache": {map[string]string{
			"proc/self/cgroup": "4:memory:/job\n",
			"sys/fs/cgroup/memory/job/memory.limit_in_bytes": "8000\n",
			"sys/fs/cgroup/memory/job/memory.usage_in_bytes": "7990\n",
			"sys/fs/cgroup/memory/job/memory.stat": "inactive_file 1\nactive_file 2\ntotal_cache 7240\ntotal_shmem 1000\n" +
				"total_inactive_file 40\ntotal_active_file 6200\n",
		}, 10 + 40 + 6200},
		"statistics that lag": {map[string]string{
			"proc/self/cgroup":             "0::/\n",
			"sys/fs/cgroup/memory.max":     "1000\n",
			"sys/fs/cgroup/memory.current": "100\n",
			"sys/fs/cgroup/memory.stat":    "active_file 900\n",
		}, 1000},
		"v1, mounted at the container's own group": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/docker/x\n",
			"proc/self/mountinfo":                        "2 1 0:2 /docker/x /sys/fs/cgroup/memory rw - cgroup none rw,memory\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "500\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "600\n",
		}, 0},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte(meminfo)}, "proc/self/mountinfo": {Data: []byte(mounts)}}
		for path, text := range test.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := available(root); got != test.want {
			t.Errorf("%s: %d bytes available, want %d", name, got, test.want)
		}
	}
}
