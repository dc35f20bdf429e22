package quota

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

const mounts = "1 0 0:1 / /v2 rw - cgroup2 none rw\n2 0 0:2 /docker/x /v1 rw - cgroup none rw,cpu,cpuacct\n"

// limitsOf writes files under root, and reads them as a process in the group would.
func limitsOf(t *testing.T, root, group string, files map[string]string) []Limit {
	t.Helper()
	files["proc/self/cgroup"], files["proc/self/mountinfo"] = group, mounts
	for name, text := range files {
		name = filepath.Join(root, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		expect.NoError(t, os.WriteFile(name, []byte(text+"\n"), 0o600))
	}
	return limits(os.DirFS(root))
}

func TestLimitsComeTightestFirst(t *testing.T) {
	for name, test := range map[string]struct {
		group string
		files map[string]string
		want  []float64
	}{
		"none":         {"0::/a", map[string]string{"v2/a/cpu.max": "max 100000"}, nil},
		"damaged":      {"0::/a/b", map[string]string{"v2/a/b/cpu.max": "5 0", "v2/a/cpu.max": "5", "v2/cpu.max": "NaN 1"}, nil},
		"in namespace": {"0::/", map[string]string{"v2/cpu.max": "50000 100000"}, []float64{0.5}},
		"parent's":     {"0::/a/b", map[string]string{"v2/a/b/cpu.max": "400000 100000", "v2/a/cpu.max": "75000 50000"}, []float64{1.5, 4}},
		"v1 container": {"1:cpu,cpuacct:/docker/x/a\n0::/", map[string]string{
			"v1/a/cpu.cfs_quota_us": "-1", "v1/a/cpu.cfs_period_us": "100000",
			"v1/cpu.cfs_quota_us": "25000", "v1/cpu.cfs_period_us": "100000",
		}, []float64{0.25}},
	} {
		var got []float64
		for _, l := range limitsOf(t, t.TempDir(), test.group, test.files) {
			got = append(got, l.CPUs)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestRanksShareTheQuotasOfTheirCommonCgroups(t *testing.T) {
	root, files := t.TempDir(), map[string]string{
		"v2/a/cpu.max": "50 100", "v2/b/cpu.max": "50 100", "v2/large/cpu.max": "800 100",
		"v2/pod/cpu.max": "125 100", "v2/pod/a/cpu.max": "100 100", "v2/pod/b/cpu.max": "100 100",
	}
	for _, test := range []struct {
		groups []string
		want   float64
	}{
		{[]string{"free", "free"}, 0},
		{[]string{"a", "a", "a/below"}, 0.5},
		{[]string{"a", "b"}, 1},
		{[]string{"a", "free"}, 1.5},
		{[]string{"a", "large"}, 1.5},
		{[]string{"large", "large"}, 2},
		{[]string{"pod/a", "pod/a"}, 1},
		{[]string{"pod/a", "pod/a", "pod/b"}, 1.25},
	} {
		var ranks [][]Limit
		for _, group := range test.groups {
			ranks = append(ranks, limitsOf(t, root, "0::/"+group, files))
		}
		if got := Together(ranks); got != test.want {
			t.Errorf("ranks in %v have %v CPUs, want %v", test.groups, got, test.want)
		}
	}
}
