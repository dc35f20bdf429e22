// Package sharedtest finds the reference files that tests read from the folder "shared" beside the checkout.
package sharedtest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns the absolute path of a file or folder under ../shared.
// Without it the test is skipped, or fails when the variable CI is set.
func Path(tb testing.TB, elem ...string) string {
	tb.Helper()
	_, self, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(self), "..", "..", "..", "..", "shared")
	path := filepath.Join(append([]string{root}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") != "" {
			tb.Fatalf("CI needs the reference files beside the checkout: %v", err)
		}
		tb.Skipf("no reference files beside the checkout: %v", err)
	}
	return path
}
