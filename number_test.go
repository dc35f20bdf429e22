package weft_test

import (
	"context"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// sumOf compiles only if a caller that is generic over Element can instantiate the calls that take a Number.
func sumOf[T weft.Element](ctx context.Context, c *weft.Comm, s []T) error {
	var allReduce func(context.Context, *weft.Comm, []T, []T, weft.Op) error = weft.AllReduce[T] //nolint:staticcheck // the type is the point
	return allReduce(ctx, c, s, s, weft.Add)
}

func TestEveryElementIsANumber(t *testing.T) {
	expect.NoError(t, weft.Run(t.Context(), 2, ranktest.Watchdog, func(ctx context.Context, c *weft.Comm) error {
		s := []uint16{1, 2}
		err := sumOf(ctx, c, s)
		if err == nil && !slices.Equal(s, []uint16{2, 4}) {
			t.Errorf("got %v", s)
		}
		return err
	}))
}
