package shm

import (
	"sync/atomic"
	"testing"
	"time"
)

// A Recv would get over a lost ring at its next look, so no test of results sees one.
func TestARelayRingsItsBell(t *testing.T) {
	var word atomic.Uint32
	var r relay
	r.init(&word)
	defer r.stop()
	for range 100 {
		word.Store(1)
		r.start()
		(&group{}).ring(&word, 0)
		select {
		case <-r.bell:
		case <-time.After(time.Minute):
			t.Fatal("the bell has not rung")
		}
	}
}
