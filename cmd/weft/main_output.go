package main

import (
	"cmp"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// output is a standard stream. All that a command prints goes through one.
//
// It spells out the characters that steer a terminal, since names and contents of files end up in
// messages. The spelling is JSON's, so a JSON document keeps its meaning.
type output struct {
	w       io.Writer
	partial []byte // the start of a character whose rest is yet to come
	// err is the first error, so that lost output fails the command whoever wrote it: cobra drops the errors of its help.
	err error
}

func (o *output) Write(p []byte) (int, error) {
	text := p
	if len(o.partial) > 0 {
		text = append(o.partial, p...)
	}
	safe := make([]byte, 0, len(text))
	for utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			safe = fmt.Appendf(safe, `\x%02x`, text[0])
		case steers(r):
			safe = fmt.Appendf(safe, `\u%04x`, r)
		default:
			safe = append(safe, text[:size]...)
		}
		text = text[size:]
	}
	o.partial = append([]byte(nil), text...)
	if err := o.send(safe); err != nil {
		return 0, err
	}
	return len(p), nil
}

// finish writes a character that was never completed, and returns the first error of all writes.
func (o *output) finish() error {
	for _, b := range o.partial {
		_ = o.send(fmt.Appendf(nil, `\x%02x`, b))
	}
	o.partial = nil
	return o.err
}

func (o *output) send(p []byte) error {
	_, err := o.w.Write(p)
	o.err = cmp.Or(o.err, err)
	return err
}

func steers(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}
