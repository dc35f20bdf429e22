// Package expect ends a test whose error is not the one it should be.
package expect

import (
	"errors"
	"strings"
	"testing"
)

// NoError wants nil.
func NoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Error wants an error that says each of words, and matches sentinel unless that is nil.
func Error(tb testing.TB, err, sentinel error, words ...string) {
	tb.Helper()
	if err == nil || sentinel != nil && !errors.Is(err, sentinel) {
		tb.Fatalf("got error %v, want one matching %v", err, sentinel)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			tb.Fatalf("error %q does not say %q", err, word)
		}
	}
}
