package engine

import (
	"runtime"
	"strings"
)

// A rank's own goroutine is the one that Run started for it, or that joined. A message that waits on any other need not
// be what holds the rank up: see fault.Edges.

// goroutineID reads the "goroutine 7" that starts a stack trace. It takes microseconds, so it serves only to lay blame.
func goroutineID() string {
	var trace [32]byte
	return strings.Fields(string(trace[:runtime.Stack(trace[:], false)]))[1]
}

// aside reports whether the calling goroutine is another than the rank's own.
func (f *family) aside() bool { return goroutineID() != f.goroutine }
