package main

import (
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

func TestCheckRealSystems(t *testing.T) {
	t.Chdir(sharedtest.Path(t, "corpus"))
	const (
		quietBox = "_mesh_graph_descriptor.textproto clusters/blackhole/bh_qb_4x4/bh_qb_4x4_cluster_desc_mapping.yaml"
		t3k      = "mgd/t3k_mesh_graph_descriptor.textproto clusters/wormhole/t3k_cluster_desc/t3k_cluster_desc.yaml"
	)
	checkExitCodes(t, map[string]int{
		"check mgd-hard/bh_qb_4x4_strict_reduced" + quietBox:                  exitOK,
		"check mgd-hard/bh_qb_4x4_relaxed" + quietBox + " --down M0D0-M0D1:1": exitOK,
		"check mgd-hard/bh_qb_4x4_strict_invalid" + quietBox:                  exitFailed,
		"check " + t3k + " --down M0D0-M0D1:1":                                exitFailed,
		"route " + t3k:                                                        exitOK,
	})
}
