package weft_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
	"github.com/weftfabric/weft/lnc"
)

func TestJoinBlamesAMissingRank(t *testing.T) {
	ranktest.NeedLinux(t)
	_, err := weft.Join(t.Context(), ranktest.FreshName(), 0, 2, weft.Options{Timeout: 10 * time.Millisecond})
	ranktest.ExpectBlame(t, err, &weft.RankError{Ranks: []int{1}, WorldRanks: []int{1}, Call: "Join", Err: context.DeadlineExceeded})
}

func TestCoreBarrierOnDifferentTilesBlamesBoth(t *testing.T) {
	pair := joinPair(t)
	expect.NoError(t, onBoth(func(rank int) error {
		core, attachErr := lnc.Attach(pair[rank], lnc.Options{})
		a, aErr := lnc.NewTile[int32](core, lnc.SharedHBM, 1, 4)
		b, bErr := lnc.NewTile[int32](core, lnc.SharedHBM, 1, 4)
		err := lnc.CoreBarrier(t.Context(), core, [...]lnc.Tile[int32]{a, b}[rank])
		if blame, ok := errors.AsType[*weft.RankError](err); !ok || len(blame.Ranks) != 2 || !errors.Is(blame, weft.ErrMismatch) {
			t.Errorf("got %#v in: %v", blame, err)
		}
		return errors.Join(attachErr, aErr, bErr)
	}))
}
