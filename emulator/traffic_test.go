package emulator_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

// checkLinksAreLive looks each counted link up in the cluster itself, by unique ids and channels.
func checkLinksAreLive(t *testing.T, p testbed, traffic *emulator.Traffic) {
	t.Helper()
	type port struct {
		chip    uint64
		channel int
	}
	live := map[[2]port]bool{}
	for _, l := range p.cluster.Links {
		a, b := port{p.cluster.Chips[l.A.Chip].UniqueID, l.A.Channel}, port{p.cluster.Chips[l.B.Chip].UniqueID, l.B.Channel}
		live[[2]port{a, b}], live[[2]port{b, a}] = true, true
	}
	id := func(n fabric.Node) uint64 {
		chip, _ := p.placement.Chip(n)
		return chip.UniqueID
	}
	for _, load := range traffic.Links {
		if !live[[2]port{{id(load.From), load.Lane.From}, {id(load.To), load.Lane.To}}] {
			t.Errorf("%+v is not a live link", load)
		}
	}
}

func allReduce[T weft.Element](n int) body {
	return func(ctx context.Context, core *emulator.Core) error {
		tile := make([]T, n)
		return weft.AllReduce(ctx, core.All, tile, tile, weft.Add)
	}
}

func total(traffic *emulator.Traffic) (bytes int64) {
	for _, load := range traffic.Links {
		bytes += load.Bytes
	}
	return bytes
}

func TestAnExchangeLoadsItsRouteAndNothingElse(t *testing.T) {
	loadsItsRoute(t, func(ctx context.Context, c *weft.Comm, data []uint8, to int) error {
		if c.Rank() == 0 {
			return weft.SendRecv(ctx, c, data, nil, to, weft.NoRank)
		}
		return weft.SendRecv(ctx, c, nil, data, weft.NoRank, 0)
	})
}

func TestAMessageLoadsItsRouteAndNothingElse(t *testing.T) {
	loadsItsRoute(t, func(ctx context.Context, c *weft.Comm, data []uint8, to int) error {
		if c.Rank() == 0 {
			return weft.Send(ctx, c, data, to, 0)
		}
		_, _, err := weft.Recv(ctx, c, data, 0, 0)
		return err
	})
}

// loadsItsRoute has rank 0 move data to a core of each chip. Those two call move.
func loadsItsRoute(t *testing.T, move func(ctx context.Context, c *weft.Comm, data []uint8, to int) error) {
	const bytes = 200_000
	for _, on := range fabrics {
		p := planned(t, on.descriptor, on.down...)
		nodes := p.Nodes()
		for chip, node := range nodes {
			hops, err := p.Route(nodes[0], node)
			expect.NoError(t, err)
			want := map[emulator.Load]bool{}
			for _, hop := range hops {
				for _, lane := range hop.Lanes {
					want[emulator.Load{From: hop.From, To: hop.To, Lane: lane, Bytes: bytes / int64(len(hop.Lanes))}] = true
				}
			}
			traffic := run(t, p.Fabric, watchdog, func(ctx context.Context, core *emulator.Core) error {
				if rank := core.All.Rank(); rank == 0 || rank == 2*chip+1 {
					return move(ctx, core.All, make([]uint8, bytes), 2*chip+1)
				}
				return nil
			})
			checkLinksAreLive(t, p, traffic)
			got := map[emulator.Load]bool{}
			for _, load := range traffic.Links {
				if load.Bytes > 0 {
					got[load] = true
				}
			}
			if !maps.Equal(got, want) {
				t.Errorf("%s, to %v: the links carried %v, want %v", on.name, node, got, want)
			}
		}
	}
}

func TestAllReduceIsBandwidthOptimal(t *testing.T) {
	const tile = 1 << 20
	for _, shape := range [][2]int{{1, 2}, {1, 7}, {6, 1}, {2, 4}, {3, 3}, {3, 4}, {5, 3}} {
		for wraps := range 4 {
			rows, cols, wrapY, wrapX := shape[0], shape[1], wraps&1 != 0, wraps&2 != 0
			if wrapY && rows < 3 || wrapX && cols < 3 {
				continue
			}
			t.Run(fmt.Sprint(shape, wrapY, wrapX), func(t *testing.T) {
				traffic := run(t, configured(t, grid(rows, cols, wrapY, wrapX)), watchdog, allReduce[float32](tile/4))
				sent := map[fabric.Node]int64{}
				for _, load := range traffic.Links {
					sent[load.From] += load.Bytes
				}
				if most := slices.Max(slices.Collect(maps.Values(sent))); float64(most) > 2.1*tile {
					t.Errorf("a chip sent %.2f tiles", float64(most)/tile)
				}
				// No all-reduce can move less, so this also shows that nothing went uncounted.
				if got, want := total(traffic), int64(2*(rows*cols-1)*tile); got != want {
					t.Errorf("the links carried %d bytes, want %d", got, want)
				}
				want := int64(tile / 2) // over two planes
				if wrapX && wrapY {
					want /= 2
				}
				if got := traffic.Busiest().Bytes; got != want {
					t.Errorf("the busiest link carried %d bytes, want %d", got, want)
				}
			})
		}
	}
}

func TestATorusKeepsBothPathsAfterOneFault(t *testing.T) {
	const bytes = 4000
	descriptor := grid(4, 3, true, true)
	for _, l := range configured(t, descriptor).Links() {
		for _, fault := range []string{fmt.Sprint(l.From, "-", l.To), l.From.String()} {
			if got := run(t, configured(t, descriptor, fault), watchdog, allReduce[int8](bytes)).Busiest().Bytes; got != bytes/4 {
				t.Errorf("without %s the busiest link carried %d bytes, want %d", fault, got, bytes/4)
			}
		}
	}
}

func TestBytesOfEachCollective(t *testing.T) {
	const chips, ranks, n = 6, 12, 1200 // n bfloat16 elements in the longer buffer
	type call = func(ctx context.Context, c *weft.Comm, long []reduce.BFloat16) error
	short := func() []reduce.BFloat16 { return make([]reduce.BFloat16, n/ranks) }
	f := configured(t, grid(2, 3, false, false))
	for name, test := range map[string]struct {
		perEdge int64
		call    call
	}{
		"all-reduce add": {4*n + 2*n, func(ctx context.Context, c *weft.Comm, s []reduce.BFloat16) error {
			return weft.AllReduce(ctx, c, s, s, weft.Add)
		}},
		"all-reduce max": {2*n + 2*n, func(ctx context.Context, c *weft.Comm, s []reduce.BFloat16) error {
			return weft.AllReduce(ctx, c, s, s, weft.Max)
		}},
		"reduce": {4 * n, func(ctx context.Context, c *weft.Comm, s []reduce.BFloat16) error {
			return weft.Reduce(ctx, c, s, s, 3, weft.Add)
		}},
		"reduce-scatter": {4 * n, func(ctx context.Context, c *weft.Comm, s []reduce.BFloat16) error {
			return weft.ReduceScatter(ctx, c, s, short(), weft.Add)
		}},
		"all-gather": {2 * n, func(ctx context.Context, c *weft.Comm, s []reduce.BFloat16) error {
			return weft.AllGather(ctx, c, short(), s)
		}},
		"broadcast": {2 * n, func(ctx context.Context, c *weft.Comm, s []reduce.BFloat16) error {
			return weft.Broadcast(ctx, c, s, 3)
		}},
		"barrier": {0, func(ctx context.Context, c *weft.Comm, _ []reduce.BFloat16) error { return c.Barrier(ctx) }},
	} {
		traffic := run(t, f, watchdog, func(ctx context.Context, core *emulator.Core) error {
			return test.call(ctx, core.All, make([]reduce.BFloat16, n))
		})
		if got, want := total(traffic), (chips-1)*test.perEdge; got != want {
			t.Errorf("%s: the links carried %d bytes, want %d", name, got, want)
		}
	}
}

func TestALostPlaneDoublesTheLeastTime(t *testing.T) {
	const bytes = 100_000 // 2 us at 400 Gb/s
	healthy := run(t, configured(t, grid(2, 2, false, false)), watchdog, allReduce[int8](bytes))
	degraded := run(t, configured(t, grid(2, 2, false, false), "M0D0-M0D1:1"), watchdog, allReduce[int8](bytes))
	if healthy.LeastTime() != time.Microsecond || degraded.LeastTime() != 2*time.Microsecond {
		t.Errorf("the least times are %v and %v, want 1us and 2us", healthy.LeastTime(), degraded.LeastTime())
	}
}

// meetOnChip uses the pair's own channel.
func meetOnChip(ctx context.Context, core *emulator.Core) error {
	tile, err := lnc.NewTile[int32](core.LNC, lnc.SBUF, 1, 1)
	if err != nil {
		return err
	}
	rank, other := int32(core.All.Rank()), 1-core.LNC.ProgramID()
	tile.Row(0)[0] = rank
	if err := lnc.SendRecvCompute(ctx, core.LNC, tile, tile, other, other, weft.Add); err != nil {
		return err
	}
	if got := tile.Row(0)[0]; got != rank+(rank^1) {
		return fmt.Errorf("the cores of %v summed their ranks to %d", core.Node, got)
	}
	return lnc.Free(core.LNC, tile)
}

func TestAChipsOwnExchangesCrossNoLink(t *testing.T) {
	if traffic := run(t, configured(t, grid(2, 2, false, false)), watchdog, meetOnChip); total(traffic) != 0 || len(traffic.Links) != 16 {
		t.Errorf("got %+v, want 16 idle links", traffic.Links)
	}
}

func TestTheOrderOfASumIsFixed(t *testing.T) {
	f := configured(t, grid(3, 4, true, true), "M0D5", "M0D0-M0D1")
	var first []uint32
	for _, opts := range []emulator.Options{watchdog, emulator.Tiny(watchdog), watchdog} {
		var bits []uint32
		run(t, f, opts, func(ctx context.Context, core *emulator.Core) error {
			random, tile := rand.New(rand.NewPCG(*seed, uint64(core.All.Rank()))), make([]float32, 5000)
			for i := range tile {
				tile[i] = float32(random.NormFloat64())
			}
			time.Sleep(rand.N(time.Millisecond))
			err := weft.AllReduce(ctx, core.All, tile, tile, weft.Add)
			for i := 0; i < len(tile) && core.All.Rank() == 0; i++ {
				bits = append(bits, math.Float32bits(tile[i]))
			}
			return err
		})
		if first == nil {
			first = bits
		} else if !slices.Equal(bits, first) {
			t.Error("two runs gave different sums")
		}
	}
}
