package weft_test

import (
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestAnUnevenCallRefusesTheCapacityOfAClosedComm(t *testing.T) {
	old := joinPair(t)
	stale := allocOnes(t, old[0], 1<<12)
	closePair(t, old)
	pair := joinPair(t)
	err := onBoth(func(rank int) error {
		return failure(weft.AllGatherV(t.Context(), pair[rank], []int32{1}, [][]int32{stale[:0], nil}[rank], nil))
	})
	expect.Error(t, err, weft.ErrPeerLost, "Alloc memory whose Comm has closed")
}
