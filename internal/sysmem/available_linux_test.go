package sysmem

import (
	"testing"
	"testing/fstest"
)

func TestAvailableIsTheTightestLimit(t *testing.T) {
	const meminfo = "MemTotal: 8000 kB\nMemAvailable:    4000 kB\n"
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
		"v1, mounted at the container's own group": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "500\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "600\n",
		}, 0},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte(meminfo)}}
		for path, text := range test.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := available(root); got != test.want {
			t.Errorf("%s: %d bytes available, want %d", name, got, test.want)
		}
	}
}
