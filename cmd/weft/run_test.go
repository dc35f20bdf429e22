package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

func TestRunExitCodes(t *testing.T) {
	checkExitCodes(t, map[string]int{
		"run --bytes 1K":                          exitOK,
		"run --bytes 1K --down M0D1 --json":       exitOK,
		"run --bytes 1K --down M0D1 --down M0D5":  exitFailed,
		"run --bytes 1K --exclude example-host:0": exitFailed,
		"run --bytes 1T":                          exitBadInput,
		"run --collective kernel":                 exitBadInput,
		"run --bytes 3":                           exitBadInput,
		"run --down M9D9":                         exitBadInput,
		"run absent.textproto":                    exitBadInput,
	})
}

func TestRunAndBenchTakeTheSameNames(t *testing.T) {
	for _, call := range []struct{ inBench, inRun, others string }{
		{"all-reduce", "all-reduce", "allr AllReduce all_reduce_perf"},
		{"reduce-scatter", "reduce-scatter", "redsct REDUCE_SCATTER"},
		{"all-gather", "all-gather", "allg"},
		{"all-to-all", "all-to-all", "alltoall_perf"},
		{"reduce", "reduce", ""},
		{"broadcast", "broadcast", "bcast"},
		{"barrier", "barrier", ""},
		{"sendrecv", "send-recv", "SendRecv"},
		{"sendrecv-reduce", "send-recv-reduce", "fused send_recv_reduce"},
	} {
		for _, name := range append(strings.Fields(call.others), call.inBench, call.inRun) {
			checkCommand(t, "bench --json -e 32 -n 1 "+name, exitOK, `"call": "`+call.inBench+`"`)
			checkCommand(t, "run --json --bytes 64 --collective "+name, exitOK, `"collective": "`+call.inRun+`"`)
		}
	}
}

func TestTenstorrentsFiles(t *testing.T) {
	t.Chdir(sharedtest.Path(t, "corpus"))
	const (
		t3k = "mgd/t3k_mesh_graph_descriptor.textproto clusters/wormhole/t3k_cluster_desc/t3k_cluster_desc.yaml"
		qb  = "_mesh_graph_descriptor.textproto clusters/blackhole/bh_qb_4x4/bh_qb_4x4_cluster_desc_mapping.yaml"
	)
	type verdict struct {
		exit          int
		status        string
		cores, planes int
	}
	for args, want := range map[string]verdict{
		t3k:                         {exitOK, "healthy", 16, 2},
		t3k + " --down M0D0-M0D1:1": {exitFailed, "failed", 0, 1},
		"mgd/single_galaxy_torus_xy_graph_descriptor.textproto clusters/wormhole/6u_cluster_desc/6u_cluster_desc.yaml": {exitOK, "healthy", 64, 4},
		"mgd-hard/bh_qb_4x4_strict_reduced" + qb:                  {exitOK, "healthy", 32, 2},
		"mgd-hard/bh_qb_4x4_relaxed" + qb:                         {exitOK, "degraded", 32, 2},
		"mgd-hard/bh_qb_4x4_relaxed" + qb + " --down M0D0-M0D1:1": {exitOK, "degraded", 32, 1},
		"mgd-hard/bh_qb_4x4_strict_invalid" + qb:                  {exitFailed, "failed", 0, 2},
	} {
		checkExitCodes(t, map[string]int{"check " + args: want.exit, "route " + args: want.exit})
		var stdout, stderr strings.Builder
		exit := execute(t.Context(), strings.Fields("run --json --bytes 16K "+args), &stdout, &stderr)
		var report struct {
			Status, Kernel string
			Cores          int
			Wrong          *int
			Meshes         []struct{ Planes int }
		}
		if err := json.Unmarshal([]byte(stdout.String()), &report); err != nil || len(report.Meshes) != 1 {
			t.Fatalf("weft run %s: %v\n%s", args, err, &stderr)
		}
		got := verdict{exit, report.Status, report.Cores, report.Meshes[0].Planes}
		if got != want || report.Wrong == nil || *report.Wrong != 0 || report.Kernel == "" {
			t.Errorf("weft run %s: got %+v, want %+v and nothing wrong\n%s", args, got, want, &stdout)
		}
	}
}
