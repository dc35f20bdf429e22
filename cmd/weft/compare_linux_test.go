package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestCompareSaysThatItWaitsForAPipe(t *testing.T) {
	got, err := os.ReadFile("testdata/compare/got.npy")
	expect.NoError(t, err)
	pipe := t.TempDir() + "/pipe"
	expect.NoError(t, unix.Mkfifo(pipe, 0o600))
	stderr, log := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- execute(t.Context(), []string{"compare", "--dtype=bf16", "--expected=testdata/compare/got.npy", pipe}, io.Discard, log)
		_ = log.Close()
	}()
	if line, _ := bufio.NewReader(stderr).ReadString('\n'); !strings.Contains(line, "waiting for another program to write it") {
		t.Fatalf("said %q", line)
	}
	expect.NoError(t, os.WriteFile(pipe, got, 0o600))
	if rest, _ := io.ReadAll(stderr); <-code != exitOK {
		t.Errorf("failed once the pipe was written: %s", rest)
	}
}

// The files are sparse, and together larger than the limit.
func TestCompareUnderAMemoryLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("reads a gigabyte")
	}
	limited := func(args ...string) ([]byte, error) {
		return exec.Command("sh", append([]string{"-c", `ulimit -d 524288 && exec weft "$@"`, "sh"}, args...)...).CombinedOutput()
	}
	if output, err := limited("--version"); err != nil {
		t.Skipf("this build cannot start under the limit: %.100s", output)
	}
	path := t.TempDir() + "/zeros.npy"
	for order, want := range map[string]string{"False": "0 of 67108864 elements differ", "True ": "in Fortran order, so it is held in memory"} {
		header := "\x93NUMPY\x01\x00\x40\x00{'descr': '<f4', 'fortran_order': " + order + ", 'shape': (8192, 8192)}\n"
		expect.NoError(t, os.WriteFile(path, []byte(header), 0o600))
		expect.NoError(t, os.Truncate(path, int64(len(header))+256<<20))
		if output, _ := limited("compare", path, path, path); !bytes.Contains(output, []byte(want)) {
			t.Errorf("got %.300s, want %q", output, want)
		}
	}
}
