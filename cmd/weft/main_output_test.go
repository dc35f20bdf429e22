package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestOutputSpellsOutControlsHoweverItIsSplit(t *testing.T) {
	const text, want = "é\t\x1b[2J\r\u009b\x9b\u202e\x7f\ufffd✓\n\xe2\x9c", "é\t" + `\u001b[2J\u000d\u009b\x9b\u202e\u007f` + "\ufffd✓\n" + `\xe2\x9c`
	for split := range len(text) {
		var got strings.Builder
		out := &output{w: &got}
		for _, part := range []string{text[:split], text[split:]} {
			if n, err := out.Write([]byte(part)); n != len(part) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(part), err)
			}
		}
		if err := out.finish(); err != nil || got.String() != want {
			t.Errorf("split at %d: %q, %v", split, &got, err)
		}
	}
}

func TestNoCommandPrintsEscapeCodes(t *testing.T) {
	const name = "a\x1b[2J\u009bb"
	capture, err := os.ReadFile("testdata/plan/box.yaml")
	expect.NoError(t, err)
	path := filepath.Join(t.TempDir(), name+".yaml")
	if err := os.WriteFile(path, append(capture, "\nodd: 1\n"...), 0o600); err != nil {
		t.Skip("this file system refuses the name:", err)
	}
	const descriptor = "testdata/plan/strict.textproto"
	printed := func(args ...string) string {
		var all strings.Builder
		execute(t.Context(), args, &all, &all)
		if text := all.String(); strings.ContainsAny(text, "\x1b\u009b") || !strings.Contains(text, "[2J") {
			t.Errorf("weft %q prints %q", args, text)
		}
		return all.String()
	}
	for _, args := range [][]string{
		{"check", name, name}, {"check", descriptor, path}, {"route", descriptor, path}, {"run", descriptor, path, "--bytes", "1K"},
		{"compare", name, name, name}, {"bench", "--against", name}, {"--" + name},
	} {
		printed(args...)
	}
	var report struct {
		Meshes []struct{ Chips []struct{ Host string } }
	}
	expect.NoError(t, json.Unmarshal([]byte(printed("check", descriptor, path, "--json")), &report))
	if host := report.Meshes[0].Chips[0].Host; host != name {
		t.Errorf("the JSON names the host %q", host)
	}
}

func TestVersion(t *testing.T) {
	checkCommand(t, "--version", exitOK, "weft version "+version())
	commit := []debug.BuildSetting{{Key: "vcs.revision", Value: "50a2c33"}, {Key: "vcs.modified", Value: "true"}}
	for want, info := range map[string]*debug.BuildInfo{
		"v1.2.3":        {Main: debug.Module{Version: "v1.2.3"}, Settings: commit},
		"50a2c33":       {Main: debug.Module{Version: "(devel)"}, Settings: commit[:1]},
		"50a2c33+dirty": {Settings: commit},
		"(devel)":       {},
	} {
		if got := versionOf(info); got != want {
			t.Errorf("the version is %s, want %s", got, want)
		}
	}
}
