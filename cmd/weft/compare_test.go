package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The .npy files are bfloat16 arrays from numpy.save. The last row of got.npy was then
// edited to what a device gives that truncates, loses the sign of zero, and saturates.
func TestCompareCommand(t *testing.T) {
	const dir = "testdata/compare"
	testscript.Run(t, testscript.Params{
		Dir:   dir,
		Setup: func(env *testscript.Env) error { return os.CopyFS(env.WorkDir, os.DirFS(dir)) },
	})
}

func TestCompareExitCodes(t *testing.T) {
	t.Chdir("testdata/compare")
	checkExitCodes(t, map[string]int{
		"compare a.npy b.npy got.npy --dtype bfloat16 --ulp 1":  exitOK,
		"compare a.npy b.npy got.npy --dtype bfloat16":          exitFailed,
		"compare a.npy b.npy got.npy --dtype bfloat16 --json":   exitFailed,
		"compare a.npy b.npy got.npy":                           exitBadInput,
		"compare a.npy b.npy absent.npy --dtype bfloat16":       exitBadInput,
		"compare a.npy b.npy got.npy --dtype bfloat16 --ulp -1": exitBadInput,
	})
}
