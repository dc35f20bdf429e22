//go:build mpi && cgo && linux

package mpi

import "testing"

func TestACrowdedMachineIsSeveralHosts(t *testing.T) {
	hellos := make([]hello, 140)
	hellos[1].place.machine, hellos[139].place.machine, hellos[2].place.networkNamespace = 1, 1, 7
	hostOf := assignHosts(hellos)
	for rank, want := range map[int]int{0: 0, 1: 1, 2: 2, 65: 0, 66: 66, 129: 66, 130: 130, 138: 130, 139: 1} {
		if hostOf[rank] != want {
			t.Errorf("rank %d is on host %d, want %d", rank, hostOf[rank], want)
		}
	}
}
