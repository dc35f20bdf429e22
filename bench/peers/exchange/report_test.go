//go:build linux && amd64 && cgo

package main

import (
	"strings"
	"testing"
)

func TestReportTakesTheWorstMPINearAndFarApart(t *testing.T) {
	small, large := cell{"AllReduce", 32}, cell{"AllReduce", 4096}
	round := func(c cell, own, unfused float64, handshakes ...float64) sample {
		return sample{c, handshakes, map[string]float64{weftSlices: 100, mpiOwn: own, mpiUnfused: unfused}}
	}
	r := results{ranks: 2, mpis: []installation{{kind: openMPI}, {kind: mpich}}, cells: []cell{small, large}, meanSizes: []int{32, 4096}, rounds: [][]sample{
		{round(small, 900, 400, 70), round(large, 300, 300, 70), round(small, 150, 150, 270), round(large, 10, 10, 70, 270)},
		{round(small, 500, 500, 70), round(large, 100, 200, 70), round(small, 250, 250, 270), round(large, 200, 200, 270)},
	}}
	var text strings.Builder
	r.write(&text, callsTable, 160, false)
	near, far, _ := strings.Cut(text.String(), "## calls, far")
	if want := "| 32 B | 4.00 |\n| 4 KiB | 1.00 |\n| Geometric mean | 2.00 |\n\nWeakest: 1.00, AllReduce at 4 KiB.\n"; !strings.Contains(near, want) {
		t.Errorf("near cores have\n%s\nwant\n%s", near, want)
	}
	// The first MPI has no round of 4 KiB that was far throughout.
	if !strings.Contains(far, "| 32 B | 1.50 |") || strings.Contains(far, "4 KiB") {
		t.Errorf("far cores have\n%s\nwant only 32 B, at 1.50", far)
	}
}
