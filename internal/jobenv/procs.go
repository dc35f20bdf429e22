package jobenv

import (
	"os"
	"runtime"
)

// SpareProc gives a process that its launcher has bound to one CPU a second P, unless GOMAXPROCS is set.
// With no idle P, Go's monitor thread takes the only one from every cgo call of more than 20 µs,
// and then interrupts that CPU every few tens of microseconds for some milliseconds.
func SpareProc() {
	if runtime.NumCPU() == 1 && runtime.GOMAXPROCS(0) == 1 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(2)
	}
}
