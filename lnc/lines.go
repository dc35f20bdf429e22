package lnc

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// lines finds the kernel's line that called into this package. It remembers them, since naming a frame is slow.
type lines struct {
	mu    sync.Mutex
	known map[callStack]string
}

type callStack struct {
	function string
	callers  [10]uintptr // more than this package ever nests
}

var ownFunctions = reflect.TypeFor[Target]().PkgPath() + "."

// calling returns, say, "DMACopy at /src/kernel.go:12".
func (l *lines) calling(function string) string {
	stack := callStack{function: function}
	n := runtime.Callers(2, stack.callers[:])
	l.mu.Lock()
	defer l.mu.Unlock()
	if line, ok := l.known[stack]; ok {
		return line
	}
	frames := runtime.CallersFrames(stack.callers[:n])
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, ownFunctions) {
		frame, more = frames.Next()
	}
	if l.known == nil {
		l.known = map[callStack]string{}
	}
	l.known[stack] = fmt.Sprintf("%s at %s:%d", function, frame.File, frame.Line)
	return l.known[stack]
}
