package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

func TestCheckAndRouteExitCodes(t *testing.T) {
	t.Chdir("testdata/plan")
	checkExitCodes(t, map[string]int{
		"check strict.textproto box.yaml":                           exitOK,
		"check relaxed.textproto box.yaml --down M0D1":              exitOK,
		"check strict.textproto box.yaml --down M0D1":               exitFailed,
		"check strict.textproto box.yaml --exclude box --json":      exitFailed,
		"check strict.textproto box.yaml --timeout 1ns":             exitUndecided,
		"check strict.textproto box.yaml --timeout -1s":             exitBadInput,
		"check strict.textproto box.yaml --exclude crate":           exitBadInput,
		"check strict.textproto box.yaml --placement absent.json":   exitBadInput,
		"check strict.textproto box.yaml --svg absent/out.svg":      exitFailed,
		"check strict.textproto box.yaml --ideal":                   exitBadInput,
		"check strict.textproto":                                    exitBadInput,
		"check box.yaml strict.textproto":                           exitBadInput,
		"check":                                                     exitBadInput,
		"route strict.textproto":                                    exitOK,
		"route strict.textproto unplugged.yaml":                     exitFailed,
		"route apart.textproto --from M0D0 --to M4D0 --json":        exitFailed,
		"route relaxed.textproto --from M0D0 --to M0D1 --down M0D1": exitFailed,
		"route strict.textproto box.yaml --timeout 1ns":             exitUndecided,
		"route strict.textproto --from M0D0":                        exitBadInput,
		"route strict.textproto --from M0D0 --to M0D4":              exitBadInput,
		"route strict.textproto --from 0 --to M0D1":                 exitBadInput,
		"route": exitBadInput,
	})
}

func TestFailOnAndBindingsExitCodes(t *testing.T) {
	t.Chdir("testdata/plan")
	const short = "check relaxed.textproto box.yaml --down M0D0-M0D1:1"
	bindings := " --bindings " + t.TempDir()
	checkExitCodes(t, map[string]int{
		"check strict.textproto box.yaml --fail-on warning": exitOK,
		short + " --fail-on degraded":                       exitFailed,
		short + " --fail-on warning":                        exitFailed,
		short + " --fail-on healthy":                        exitBadInput,
		short + " --fail-on=":                               exitBadInput,
		short + " --fail-on warning --timeout 1ns":          exitUndecided,
		short + bindings:                                    exitOK,
		short + bindings + " --timeout 1ns":                 exitUndecided,
		short + " --bindings box.yaml":                      exitBadInput,
		short + " --bindings apart.textproto":               exitBadInput,
		short + " --hostname box":                           exitBadInput,
		short + " --hostname crate=a":                       exitBadInput,
		short + " --hostname box=a,b":                       exitBadInput,
		short + " --hostname box=a --hostname box=b":        exitBadInput,
		"check strict.textproto --ideal" + bindings:         exitBadInput,
		"check strict.textproto unplugged.yaml" + bindings:  exitFailed,
	})
}

func TestDevicesGoByAddressOnHardware(t *testing.T) {
	job := t.TempDir()
	t.Chdir(sharedtest.Path(t, "cases", "fabric"))
	checkCommand(t, "check pair-and-one.textproto bus-order.yaml --bindings "+job, exitOK, "for ranks 0 to 1")
	for file, want := range map[string]string{"rank_bindings.yaml": `"1,2" "0"`, "mock_rank_bindings.yaml": `"0,1" "2"`} {
		text, err := os.ReadFile(filepath.Join(job, file))
		if got := strings.Join(regexp.MustCompile(`"[0-9,]+"`).FindAllString(string(text), -1), " "); err != nil || got != want {
			t.Errorf("%s has the devices %s (%v), want %s", file, got, err, want)
		}
	}
}
