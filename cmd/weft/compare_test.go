package main

import "testing"

// The .npy files are bfloat16 arrays from numpy.save. The last row of got.npy was then
// edited to what a device gives that truncates, loses the sign of zero, and saturates.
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
