// Package quota reads how much CPU time Linux's control groups allow this process.
package quota

import (
	"cmp"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/cgroup"
)

// Limit is one cgroup's quota, which all the processes in and below it share.
type Limit struct {
	CPUs   float64
	Cgroup ID
}

// ID is the device and inode of a cgroup's folder. Unlike its path, they are the same from every container.
type ID [2]uint64

type reading struct {
	cpus float64
	at   time.Time
}

var latest atomic.Pointer[reading]

// CPUs returns this process's tightest quota, or 0 if it has none. The answer may be a second old, which makes it cheap.
func CPUs() float64 {
	if r := latest.Load(); r != nil && time.Since(r.at) < time.Second {
		return r.cpus
	}
	r := reading{at: time.Now()}
	if all := Limits(); len(all) > 0 {
		r.cpus = all[0].CPUs
	}
	latest.Store(&r)
	return r.cpus
}

// Limits returns the quotas of this process's cgroup and of those above it that it can see, tightest first.
func Limits() []Limit {
	if runtime.GOOS != "linux" {
		return nil
	}
	return limits(os.DirFS("/"))
}

func limits(root fs.FS) []Limit {
	var found []Limit
	folders, v1 := cgroup.Folders(root, "cpu")
	for _, folder := range folders {
		read := func(name string) string {
			text, _ := fs.ReadFile(root, folder+"/"+name)
			return strings.TrimSpace(string(text))
		}
		var allowed, period string
		if v1 {
			allowed, period = read("cpu.cfs_quota_us"), read("cpu.cfs_period_us")
		} else {
			allowed, period, _ = strings.Cut(read("cpu.max"), " ")
		}
		// No quota is "max" or -1.
		a, _ := strconv.ParseUint(allowed, 10, 64)
		p, _ := strconv.ParseUint(period, 10, 64)
		if a > 0 && p > 0 {
			found = append(found, Limit{float64(a) / float64(p), identify(root, folder)})
		}
	}
	slices.SortStableFunc(found, func(a, b Limit) int { return cmp.Compare(a.CPUs, b.CPUs) })
	return found
}

// Together returns how many CPUs' worth of time some ranks can use at once, given the limits of each, or 0 if
// none has any. A rank uses at most one CPU, so the result is below their number exactly when a quota throttles some.
func Together(ranks [][]Limit) float64 {
	var total float64
	used := map[ID]float64{}
	// Cgroups nest, so serving the ranks in any order gives the greatest total.
	for _, limits := range ranks {
		share := 1.0
		for _, l := range limits {
			share = max(min(share, l.CPUs-used[l.Cgroup]), 0)
		}
		for _, l := range limits {
			used[l.Cgroup] += share
		}
		total += share
	}
	if len(used) == 0 {
		return 0
	}
	return total
}
