package emulator_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric/mgd"
)

func TestDataMovesOverExpressRoutes(t *testing.T) {
	const four, eight = "express_links { pattern { start: 2 step: 4 } } ", "express_links { pattern { step: 8 } } "
	for _, c := range []struct {
		grid, links string
		down        []string
	}{
		{grid(32, 1, true, false), four + eight, nil},
		{grid(16, 2, false, false), four + eight, nil},
		{grid(16, 1, true, false), eight, nil}, // routes shun the link in the middle of each span
		{grid(8, 3, true, true), four, nil},
		{grid(8, 3, true, true), four, []string{"M0D6-M0D15"}},
		{grid(8, 3, true, true), four, []string{"M0D9"}},
	} {
		f := configured(t, strings.Replace(c.grid, "channels", c.links+"channels", 1), c.down...)
		traffic := run(t, f, watchdog, func(ctx context.Context, core *emulator.Core) error {
			rank, n := core.All.Rank(), core.All.Size()
			src, sum, dealt := make([]int32, n), make([]int32, n), make([]int32, n)
			for i := range src {
				src[i] = int32(rank*n + i)
			}
			if err := weft.AllReduce(ctx, core.All, src, sum, weft.Add); err != nil {
				return err
			}
			if err := weft.AllToAll(ctx, core.All, src, dealt); err != nil {
				return err
			}
			for i := range n {
				if int(sum[i]) != n*n*(n-1)/2+n*i || int(dealt[i]) != i*n+rank {
					return fmt.Errorf("%s without %v: element %d has the sum %d, and was dealt %d", c.links, c.down, i, sum[i], dealt[i])
				}
			}
			return nil
		})
		express := slices.ContainsFunc(traffic.Links, func(l emulator.Load) bool {
			return l.Bytes > 0 && slices.Contains(f.Graph().Meshes[0].Express, mgd.Pair{A: l.From.Chip, B: l.To.Chip})
		})
		if deadExpressPair := slices.Contains(c.down, "M0D6-M0D15"); express == deadExpressPair {
			t.Errorf("%s without %v: express links carried data: %t", c.links, c.down, express)
		}
	}
}
