package engine

import (
	"runtime"
	"strings"
)

// goroutineID reads the "goroutine 7" that starts a stack trace. It takes microseconds, so it serves only to lay blame.
func goroutineID() string {
	var trace [32]byte
	return strings.Fields(string(trace[:runtime.Stack(trace[:], false)]))[1]
}

// ClaimGoroutine makes the calling goroutine the rank's own: the one that Run started for it, or that joined. It precedes every call.
func (c *Comm) ClaimGoroutine() { c.family.goroutine = goroutineID() }

// aside reports whether the calling goroutine is another than the rank's own.
// On a stream's Comm, every goroutine counts as its own.
func (c *Comm) aside() bool { return !c.ofStream && goroutineID() != c.family.goroutine }

// calls changes with each collective or exchange that the rank makes.
func (f *family) calls() (sum uint64) {
	for _, c := range f.open() {
		sum += c.meter.calls.Load()
	}
	return sum
}
