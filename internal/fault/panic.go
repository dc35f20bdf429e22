package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrPanicked is what peers hear of a call that panics. The panic itself goes on up the caller's stack.
var ErrPanicked = errors.New("the call panicked")

var errExited = errors.New("its goroutine exited without returning")

// Panic is a recovered panic. It wraps its value, if that is an error.
type Panic struct {
	Value any
	text  string
}

func (p *Panic) Error() string { return p.text }

func (p *Panic) Unwrap() error {
	cause, _ := p.Value.(error)
	return cause
}

// Guard runs a function, and gives its result to ended even if it panics or ends its goroutine.
func Guard(run func() error, ended func(err error, exiting bool)) {
	err, exiting := errExited, true
	defer func() {
		if value := recover(); value != nil {
			err, exiting = &Panic{value, fmt.Sprintf("panic: %v\n\n%s", value, debug.Stack())}, false
		}
		ended(err, exiting)
	}()
	err = run()
	exiting = false
}
