package main

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weftfabric/weft/internal/launch"
)

// TestMain lets scripts run this test binary as the weft command.
func TestMain(m *testing.M) {
	launch.KeeperMain()
	testscript.Main(m, map[string]func(){"weft": main})
}

// TestScripts runs each folder's scripts, among copies of its files.
func TestScripts(t *testing.T) {
	for _, name := range []string{"bench", "compare", "info", "launch", "plan", "run"} {
		t.Run(name, func(t *testing.T) {
			dir := "testdata/" + name
			testscript.Run(t, testscript.Params{Dir: dir, Setup: func(env *testscript.Env) error { return os.CopyFS(env.WorkDir, os.DirFS(dir)) }})
		})
	}
}

// checkCommand wants an exit code, and some words in the output.
func checkCommand(t *testing.T, line string, code int, words string) {
	var output strings.Builder
	if got := execute(t.Context(), strings.Fields(line), &output, &output); got != code || !strings.Contains(output.String(), words) {
		t.Errorf("weft %s: exit code %d, want %d and %q\n%s", line, got, code, words, &output)
	}
}

func checkExitCodes(t *testing.T, codes map[string]int) {
	for line, code := range codes {
		checkCommand(t, line, code, "")
	}
}

func TestLostOutputFails(t *testing.T) {
	t.Chdir("testdata")
	const (
		bench   = "bench -e 32 -n 1"
		check   = "check plan/strict.textproto plan/box.yaml"
		route   = "route plan/strict.textproto"
		compare = "compare compare/a.npy compare/b.npy compare/got.npy --dtype bfloat16 --ulp 1"
		run     = "run --bytes 1K"
	)
	fails := func(line string, stdout io.Writer, message string) {
		var stderr strings.Builder
		if code := execute(t.Context(), strings.Fields(line), stdout, &stderr); code != exitFailed || !strings.Contains(stderr.String(), message) {
			t.Errorf("weft %s: exit code %d, want %d and %q\n%s", line, code, exitFailed, message, &stderr)
		}
	}
	reader, full := io.Pipe()
	reader.CloseWithError(errors.New("no space"))
	for _, line := range []string{bench, check, check + " --timeout 1ns", route, route + " --from M0D0 --to M0D1", compare, run, "info"} {
		for _, flag := range []string{"", " --json", " --help"} {
			fails(line+flag, full, "weft: no space")
		}
	}
	for _, line := range []string{"--help", "help run", "launch --help", "completion bash", bench + " --format csv", bench + " --format benchstat"} {
		fails(line, full, "weft: no space")
	}

	for _, line := range []string{bench + " --plot ", check + " --svg ", compare + " -o ", run + " --svg "} {
		if _, err := os.Stat("/dev/full"); err == nil {
			fails(line+"/dev/full", io.Discard, "cannot write /dev/full")
		}
		for _, path := range []string{"absent/out", "plan", "plan/box.yaml/out"} {
			fails(line+path, io.Discard, "cannot write "+path)
		}
	}
	const vectors = "vectors --dtype float32 --shape 4 -o "
	for _, line := range []string{check + " --bindings plan/apart.textproto/job", vectors + "plan/box.yaml", vectors + "plan/box.yaml/set"} {
		fails(line, io.Discard, "cannot write")
	}
	checkExitCodes(t, map[string]int{compare + " -o compare/a.npy": exitBadInput})
}
