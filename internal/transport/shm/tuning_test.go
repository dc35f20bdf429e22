package shm

import "testing"

func TestChannelMemoryIsBounded(t *testing.T) {
	for _, l2 := range []int{-1, 256 * kib, mib, 2 * mib, 32 * mib} {
		for _, cpus := range []int{1, 2, 8, 64, 256} {
			for _, w := range []world{{machine: machine{Ranks: MaxProcesses}}, {machine: machine{Ranks: MaxGoroutines}, sameHeap: true}} {
				w.machine.L2, w.machine.CPUs = l2, cpus
				if bytes := w.groupBytes(w.machine.Ranks); bytes >= 256*mib {
					t.Errorf("%+v needs %d MiB", w.machine, bytes/mib)
				}
			}
		}
	}
}
