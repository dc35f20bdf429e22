package launch

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// The levels of a machine, outermost first.
const (
	levelPackage = iota
	levelNode
	levelL3
	levelL2
	levelCore
	levelThread
	levels
)

// cpu is a hardware thread: at each level, a number for the domain that it is in. The last is its own number.
type cpu [levels]int

// readTopology places CPUs by the files of /sys/devices/system/cpu, and sorts neighbours together.
// A level that the kernel does not describe is one domain, but each CPU is then a core.
func readTopology(sys fs.FS, numbers []int) []cpu {
	cpus := make([]cpu, len(numbers))
	for i, number := range numbers {
		c, folder := cpu{levelThread: number}, fmt.Sprint("cpu", number)
		c[levelPackage] = firstNumber(sys, folder+"/topology/physical_package_id", 0)
		c[levelCore] = firstNumber(sys, folder+"/topology/thread_siblings_list", number)
		nodes, _ := fs.Glob(sys, folder+"/node[0-9]*")
		for _, node := range nodes {
			c[levelNode], _ = strconv.Atoi(strings.TrimPrefix(path.Base(node), "node"))
		}
		caches, _ := fs.Glob(sys, folder+"/cache/index*")
		for _, cache := range caches {
			switch firstNumber(sys, cache+"/level", 0) {
			case 2:
				c[levelL2] = firstNumber(sys, cache+"/shared_cpu_list", 0)
			case 3:
				c[levelL3] = firstNumber(sys, cache+"/shared_cpu_list", 0)
			}
		}
		// A virtual machine may give a core's threads different caches, which must not separate them.
		if sibling := slices.IndexFunc(cpus[:i], func(s cpu) bool { return s[levelCore] == c[levelCore] }); sibling >= 0 {
			copy(c[:levelCore], cpus[sibling][:])
		}
		cpus[i] = c
	}
	slices.SortFunc(cpus, func(a, b cpu) int { return slices.Compare(a[:], b[:]) })
	return cpus
}

// firstNumber reads a number, or the first of a list such as "0-3,8".
func firstNumber(sys fs.FS, name string, otherwise int) int {
	text, _ := fs.ReadFile(sys, name)
	var n int
	if _, err := fmt.Sscanf(string(text), "%d", &n); err != nil {
		return otherwise
	}
	return n
}

// domains cuts sorted CPUs into the domains of a level.
func domains(cpus []cpu, level int) [][]cpu {
	var parts [][]cpu
	for start, end := 0, 1; start < len(cpus); end++ {
		if end == len(cpus) || !slices.Equal(cpus[end][:level+1], cpus[start][:level+1]) {
			parts, start = append(parts, cpus[start:end]), end
		}
	}
	return parts
}

// divide gives each rank CPUs of its own, in whole domains of the unit's level, of which there must be enough.
// From the given level inwards, a rank either takes whole domains or stays within one.
func divide(cpus []cpu, ranks, level, unit int) (shares [][]cpu) {
	parts := domains(cpus, level)
	if ranks <= len(parts) {
		for rank := range ranks {
			shares = append(shares, slices.Concat(parts[rank*len(parts)/ranks:(rank+1)*len(parts)/ranks]...))
		}
		return shares
	}
	units, assigned := make([]int, len(parts)), make([]int, len(parts))
	for i, part := range parts {
		units[i] = len(domains(part, unit))
	}
	for range ranks { // each goes where its share would be largest
		best := 0
		for i := range parts {
			if units[i]*(assigned[best]+1) > units[best]*(assigned[i]+1) {
				best = i
			}
		}
		assigned[best]++
	}
	for i, part := range parts {
		shares = append(shares, divide(part, assigned[i], level+1, unit)...)
	}
	return shares
}

// bindings returns the CPUs of each rank, out of those allowed, and a warning if ranks must share cores.
func bindings(sys fs.FS, allowed []int, ranks int) (_ [][]int, warning string, _ error) {
	cpus, unit := readTopology(sys, allowed), levelCore
	switch cores := len(domains(cpus, levelCore)); {
	case ranks > len(cpus):
		return nil, "", fmt.Errorf("cannot bind %d ranks to CPUs of their own: this process may use %d; start fewer ranks, or leave out --bind", ranks, len(cpus))
	case ranks > cores:
		unit, warning = levelThread, fmt.Sprintf("%d ranks outnumber the cores (%d), so they are bound to hardware threads, and some share a core", ranks, cores)
	}
	numbers := make([][]int, ranks)
	for rank, share := range divide(cpus, ranks, levelPackage, unit) {
		for _, c := range share {
			numbers[rank] = append(numbers[rank], c[levelThread])
		}
	}
	return numbers, warning, nil
}
