//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestTimeoutCoversAPipeThatNobodyWrites(t *testing.T) {
	const descriptor = " testdata/plan/strict.textproto "
	pipe := filepath.Join(t.TempDir(), "pipe")
	expect.NoError(t, unix.Mkfifo(pipe, 0o600))
	t.Cleanup(func() { // lets the readers go
		if f, err := os.OpenFile(pipe, os.O_RDWR, 0); err == nil {
			_ = f.Close()
		}
	})
	done := make(chan bool)
	lines := map[string]string{
		"run " + pipe:                                "within --timeout 1ms",
		"check" + descriptor + pipe + " --json":      `"status": "undecided"`,
		"route" + descriptor + "--placement " + pipe: "within --timeout 1ms",
	}
	for line, words := range lines {
		go func() {
			checkCommand(t, line+" --timeout 1ms", exitUndecided, words)
			done <- true
		}()
	}
	for range lines {
		<-done
	}
}
