package jobenv

import (
	"os"
	"runtime"
	"runtime/metrics"
	"sync"
)

// spare counts the callers of SpareProc that have yet to release the second P.
var spare struct {
	sync.Mutex
	users int
}

// SpareProc gives a process that its launcher has bound to one CPU a second P, unless it has chosen its GOMAXPROCS.
// With no idle P, Go's monitor thread takes the only one from every cgo call of more than 20 µs,
// and then interrupts that CPU every few tens of microseconds for some milliseconds.
//
// The last release restores Go's default and its automatic updates, unless the program has since set another value.
// Calling release again does nothing.
func SpareProc() (release func()) {
	spare.Lock()
	defer spare.Unlock()
	if spare.users == 0 {
		if runtime.NumCPU() > 1 || os.Getenv("GOMAXPROCS") != "" || !oneProcByDefault() {
			return func() {}
		}
		runtime.GOMAXPROCS(2)
	}
	spare.users++
	return sync.OnceFunc(func() {
		spare.Lock()
		defer spare.Unlock()
		if spare.users--; spare.users == 0 && runtime.GOMAXPROCS(0) == 2 {
			runtime.SetDefaultGOMAXPROCS()
		}
	})
}

// oneProcByDefault reports whether GOMAXPROCS is 1 without the program having set it. The runtime
// tells that only indirectly: SetDefaultGOMAXPROCS stops the world just when it has a setting to undo.
func oneProcByDefault() bool {
	if runtime.GOMAXPROCS(0) != 1 {
		return false
	}
	before := worldStops()
	runtime.SetDefaultGOMAXPROCS()
	if worldStops() != before {
		runtime.GOMAXPROCS(1)
		return false
	}
	return true
}

// worldStops counts the runtime's stop-the-world pauses, except the garbage collector's.
func worldStops() (stops uint64) {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(sample)
	for _, count := range sample[0].Value.Float64Histogram().Counts {
		stops += count
	}
	return stops
}
