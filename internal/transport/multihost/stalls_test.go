package multihost_test

import (
	"sync"
	"testing"
	"time"

	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/transport/multihost"
)

func TestStalls(t *testing.T) {
	layouts := [][]int{twoByTwo, {1, 0, 1, 0, 2}, {0, 0, 0, 0}, {0, 1, 2, 3}}
	if testing.Short() { // under the race detector, more at once keep ranks from answering in time
		layouts = layouts[:2]
	}
	for _, batch := range conformance.Stalls() {
		var all sync.WaitGroup
		for _, hostOf := range layouts {
			for _, test := range batch {
				all.Go(func() {
					t.Run(name(hostOf)+"/"+test.Name, func(t *testing.T) { run(t, hostOf, multihost.Options{}, test.Run) })
				})
			}
		}
		all.Wait()
	}
}

// Rank 2 hears of the failure from rank 3, on its host, long before its own notice comes.
func TestAFoldStopsAtAFailureOnItsHost(t *testing.T) {
	t.Parallel()
	runWithLateNotices(t, []int{0, 0, 1, 1}, multihost.Options{}, map[int]time.Duration{2: 400 * time.Millisecond}, conformance.StuckFold)
}

func TestLongExchangesInPlace(t *testing.T) {
	for _, hostOf := range [][]int{twoByTwo, {0, 1, 2}} {
		t.Run(name(hostOf), func(t *testing.T) { run(t, hostOf, multihost.Options{}, conformance.LongInPlace) })
	}
}

func TestLostReceiversHoldNoMemory(t *testing.T) {
	for _, hostOf := range [][]int{{0, 0, 0, 0, 0, 0}, {0, 1, 1, 1, 2, 2}} {
		t.Run(name(hostOf), func(t *testing.T) {
			run(t, hostOf, multihost.Options{}, conformance.LostReceivers(conformance.HeapInUse))
		})
	}
}
