package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// maxShown keeps the message of a thoroughly broken file readable.
const maxShown = 50

// Problems gathers the errors of one file, so that they are reported together.
type Problems struct {
	File  string
	shown []problem
	more  int
}

type problem struct {
	line    int
	message string
}

// Addf records an error, once. Line 0 stands for the file as a whole.
func (p *Problems) Addf(line int, format string, args ...any) {
	if len(p.shown) == maxShown {
		p.more++
		return
	}
	if next := (problem{line, fmt.Sprintf(format, args...)}); !slices.Contains(p.shown, next) {
		p.shown = append(p.shown, next)
	}
}

// Any reports whether an error has been recorded.
func (p *Problems) Any() bool { return len(p.shown) > 0 }

// Err returns the errors in the order of their lines, or nil.
func (p *Problems) Err() error {
	slices.SortStableFunc(p.shown, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, one := range p.shown {
		all = append(all, errors.New(At(p.File, one.line, one.message)))
	}
	if p.more > 0 {
		all = append(all, fmt.Errorf("%s: and %d more errors", p.File, p.more))
	}
	return errors.Join(all...)
}

// At words a message as "file:line: message", leaving out what is not known.
func At(file string, line int, message string) string {
	switch {
	case file == "":
		return message
	case line == 0:
		return file + ": " + message
	}
	return fmt.Sprintf("%s:%d: %s", file, line, message)
}
