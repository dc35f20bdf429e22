package main

import "testing"

func TestDiffExitCodes(t *testing.T) {
	t.Chdir("testdata/plan")
	checkExitCodes(t, map[string]int{
		"diff box.yaml box.yaml":              exitOK,
		"diff box.yaml unplugged.yaml":        exitFailed,
		"diff unplugged.yaml box.yaml --json": exitFailed,
		"diff box.yaml absent.yaml":           exitBadInput,
		"diff box.yaml":                       exitBadInput,
		"diff box.yaml box.yaml box.yaml":     exitBadInput,
	})
}

// These are the files behind docs/fabric.svg.
func TestCheckNamesACardsCable(t *testing.T) {
	t.Chdir("testdata/lab")
	for _, end := range []string{"rack1 board 0xa5 (PCIe chip 5) QSFP_DD port 1", "rack2 board 0xb3 (PCIe chip 3) QSFP_DD port 2"} {
		checkCommand(t, "check ring.textproto hosts", exitOK, end)
	}
}
