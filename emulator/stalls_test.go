package emulator_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestStalls(t *testing.T) {
	f := square(t)
	for _, batch := range conformance.Stalls() {
		var all sync.WaitGroup
		for _, test := range batch {
			all.Go(func() {
				t.Run(test.Name, func(t *testing.T) { expect.NoError(t, errors.Join(errorsOf(t, f, watchdog, test.Run)...)) })
			})
		}
		all.Wait()
	}
}

func TestLongExchangesInPlace(t *testing.T) {
	expect.NoError(t, errors.Join(errorsOf(t, square(t), watchdog, conformance.LongInPlace)...))
}

func TestLostReceiversHoldNoMemory(t *testing.T) {
	expect.NoError(t, errors.Join(errorsOf(t, square(t), watchdog, conformance.LostReceivers(conformance.HeapInUse))...))
}

// Core 2 waits in its column for core 7, which waits in its row for core 5.
func TestWaitsAreFollowedFromAxisToAxis(t *testing.T) {
	_, err := emulator.Run(t.Context(), square(t), watchdog, func(ctx context.Context, core *emulator.Core) error {
		switch core.All.Rank() {
		case 2:
			core.Axis[0].SetTimeout(500 * time.Millisecond)
			return weft.SendRecv(ctx, core.Axis[0], nil, []int{0}, weft.NoRank, 3)
		case 7:
			return weft.SendRecv(ctx, core.Axis[1], nil, []int{0}, weft.NoRank, 1)
		case 4:
			return meetOnChip(ctx, core)
		}
		<-ctx.Done()
		return nil
	})
	if blame, ok := errors.AsType[*weft.RankError](err); !ok || !slices.Equal(blame.WorldRanks, []int{5}) {
		t.Errorf("got %#v in: %v", blame, err)
	}
}
