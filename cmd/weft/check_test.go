package main

import "testing"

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
		"check strict.textproto box.yaml --svg absent/out.svg":      exitBadInput,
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
