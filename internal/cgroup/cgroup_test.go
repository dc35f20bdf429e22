package cgroup_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weftfabric/weft/internal/cgroup"
)

func TestFolders(t *testing.T) {
	v2 := func(top, point string) string {
		return "30 20 0:26 " + top + " " + point + " rw shared:4 - cgroup2 cgroup2 rw\n"
	}
	v1 := func(top, point, controllers string) string {
		return "31 20 0:27 " + top + " " + point + " rw - cgroup cgroup rw," + controllers + "\n"
	}
	for name, test := range map[string]struct {
		groups, mounts, want string
		v1                   bool
	}{
		"no cgroups":      {},
		"not mounted":     {groups: "0::/a\n"},
		"damaged":         {groups: "0\n0::/a\n", mounts: "1 2 - cgroup2\n\n - \n"},
		"v2":              {"0::/a/b:c\n", v2("/", "/cg"), "cg/a/b:c cg/a cg", false},
		"a long line":     {"0::/a\n", "1 1 0:1 / / rw - overlay overlay " + strings.Repeat("x", 1<<16) + "\n" + v2("/", "/cg"), "cg/a cg", false},
		"own namespace":   {"0::/\n", v2("/", "/cg"), "cg", false},
		"host's mount":    {"0::/a\n", v2("/../..", "/cg"), "cg", false},
		"moved out":       {"0::/../a\n", v2("/", "/cg"), "", false},
		"moved, but seen": {"0::/../a\n", v2("/..", "/cg"), "cg/a cg", false},
		"another's mount": {"0::/ab\n", v2("/a", "/cg"), "", false},
		"widest mount":    {"0::/a/b\n", v2("/a/b", "/a") + v2("/", "/b") + v2("/a", "/c"), "b/a/b b/a b", false},
		"mounted over":    {"0::/a/b\n", v2("/", "/cg") + v2("/a", "/cg"), "cg/b cg", false},
		"escapes":         {`0::/a\x2db/c` + "\n", v2(`/a\134x2db`, `/c\040g`), "c g/c c g", false},
		"hybrid": {
			"3:cpuset:/x\n2:cpu,cpuacct:/a\n0::/y\n",
			v2("/", "/unified") + v1("/", "/set", "cpuset") + v1("/", "/cpu", "cpu,cpuacct"), "cpu/a cpu", true,
		},
		"v1 container": {"2:cpu:/docker/x/a\n", v1("/docker/x", "/cpu", "cpu"), "cpu/a cpu", true},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(test.groups)}, "proc/self/mountinfo": {Data: []byte(test.mounts)}}
		if got, v1 := cgroup.Folders(root, "cpu"); strings.Join(got, " ") != test.want || v1 != test.v1 {
			t.Errorf("%s: got %q and v1 %v, want %q and %v", name, got, v1, test.want, test.v1)
		}
	}
}
