package shm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// Only the root of these has the long buffer, so the others must find its size in the signature.
func TestGatherAndScatterInRounds(t *testing.T) {
	const size = 5
	for _, ownCPUs := range []bool{false, true} {
		name := fmt.Sprint("rounds-", os.Getpid(), ownCPUs)
		expect.NoError(t, engine.RunRanks(t.Context(), size, func(ctx context.Context, rank int) error {
			c, err := Join(ctx, name, rank, size, Options{Tiny: true, OwnCPUs: ownCPUs})
			if err != nil {
				return err
			}
			for i, n := range []int{0, 1, 32, 33, 160, 161, 1000} {
				for _, kind := range []engine.Kind{engine.Gather, engine.Scatter} {
					err = errors.Join(err, checkCall(ctx, c.Do, kind, rank, i%size, size, n))
				}
			}
			return errors.Join(err, c.Close())
		}, func(int) {}))
	}
}
