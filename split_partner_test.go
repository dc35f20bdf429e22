package weft_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// Rank 1 receives only once its send is done, for which rank 0 must overwrite what it has yet to deliver.
func TestExchangeInPlaceWithPartnerThatSendsFirst(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		lengths := []int{8, 100, 150, 300, 3000}
		if !p.tiny && !testing.Short() {
			lengths = append(lengths, 3<<19) // more than any ring holds
		}
		for _, reduces := range []bool{false, true} {
			expect.NoError(t, p.run(t, 2, watchdog, func(ctx context.Context, c *weft.Comm) error {
				for _, n := range lengths {
					if err := exchangeWithSplitPartner(ctx, c, n, reduces); err != nil {
						return fmt.Errorf("%d elements, reducing %t: %w", n, reduces, err)
					}
				}
				return nil
			}))
		}
	})
}

func exchangeWithSplitPartner(ctx context.Context, c *weft.Comm, n int, reduces bool) error {
	peer := 1 - c.Rank()
	own, want := message{number: c.Rank(), length: n}.data(), message{number: peer, length: n}.data()
	exchange := func(to, from int) error { return weft.SendRecv(ctx, c, own, own, to, from) }
	if reduces {
		exchange = func(to, from int) error { return weft.SendRecvReduce(ctx, c, own, own, to, from, weft.Add) }
		for i := range want {
			want[i] += own[i]
		}
	}
	sides := [][2]int{{peer, peer}}
	if c.Rank() == 1 {
		sides = [][2]int{{peer, weft.NoRank}, {weft.NoRank, peer}}
	}
	for range 2 { // brings the ranks into step
		if err := c.Barrier(ctx); err != nil {
			return err
		}
	}
	for _, side := range sides {
		if err := exchange(side[0], side[1]); err != nil {
			return err
		}
	}
	if !slices.Equal(own, want) {
		return fmt.Errorf("rank %d has the wrong result", c.Rank())
	}
	return nil
}

// Rank 1 receives from rank 0 only after rank 2 has finished sending to rank 0.
func TestExchangeInPlaceWithAReceiverThatWaitsForTheSender(t *testing.T) {
	for _, p := range []place{{tiny: true}, {joined: true, tiny: true}} {
		expect.NoError(t, p.run(t, 3, watchdog, func(ctx context.Context, c *weft.Comm) error {
			own := message{number: c.Rank(), length: 3000}.data()
			sides := [][][2]int{{{1, 2}}, {{weft.NoRank, 2}, {weft.NoRank, 0}}, {{0, weft.NoRank}, {1, weft.NoRank}}}
			for _, side := range sides[c.Rank()] {
				if err := weft.SendRecv(ctx, c, own, own, side[0], side[1]); err != nil {
					return err
				}
			}
			if want := (message{number: []int{2, 0, 2}[c.Rank()], length: len(own)}).data(); !slices.Equal(own, want) {
				return fmt.Errorf("rank %d has the wrong result", c.Rank())
			}
			return nil
		}))
	}
}

// Rank 0 lends its buffer and falls asleep. Once it has acknowledged the post that served it,
// rank 1 reuses that for rank 2, so the race detector sees any later look at it.
func TestLenderIsDoneWithAPostWhenItAcknowledges(t *testing.T) {
	sent := message{length: 1000}.data()
	expect.NoError(t, place{}.run(t, 3, watchdog, func(ctx context.Context, c *weft.Comm) error {
		pass := func(from, to, n int) error {
			got := make([]int32, n)
			switch c.Rank() {
			case from:
				return weft.SendRecv(ctx, c, sent[:n], nil, to, weft.NoRank)
			case to:
				if n == len(sent) {
					time.Sleep(3 * time.Millisecond)
				}
				if err := weft.SendRecv(ctx, c, nil, got, weft.NoRank, from); err != nil || slices.Equal(got, sent[:n]) {
					return err
				}
				return fmt.Errorf("%d elements from rank %d are wrong", n, from)
			}
			return nil
		}
		for range 4 {
			for _, m := range [][3]int{{0, 1, 1}, {0, 1, 1}, {0, 1, len(sent)}, {1, 2, 8}, {1, 2, 8}} {
				if err := pass(m[0], m[1], m[2]); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}
