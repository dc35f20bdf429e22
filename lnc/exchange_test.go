package lnc_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

func TestAViolationIsExplainedToBothCores(t *testing.T) {
	type pair = func(core *lnc.Core) (src, dst lnc.Tile[float32])
	tiles := func(makePair pair) kernel {
		return func(ctx context.Context, core *lnc.Core) error {
			src, dst := makePair(core)
			return addAcross(ctx, core, src, dst)
		}
	}
	spaces := func(from, to lnc.Space) kernel {
		return tiles(func(core *lnc.Core) (_, _ lnc.Tile[float32]) {
			return tile[float32](core, from, 2, 2), tile[float32](core, to, 2, 2)
		})
	}
	shapes := func(dst ...int) kernel {
		return tiles(func(core *lnc.Core) (_, _ lnc.Tile[float32]) { return sbuf(core, 4, 6), sbuf(core, dst...) })
	}
	arguments := func(to, from int, op weft.Op) kernel {
		return func(ctx context.Context, core *lnc.Core) error {
			return lnc.SendRecvCompute(ctx, core, sbuf(core, 2, 2), sbuf(core, 2, 2), to, from, op)
		}
	}
	for words, violate := range map[string]kernel{
		"cannot send to rank 2":                  arguments(2, 1, weft.Add),
		"cannot receive from rank -1":            arguments(1, weft.NoRank, weft.Add),
		"name the same core twice":               arguments(0, 1, weft.Add),
		"unknown operation 9":                    arguments(1, 1, 9),
		"no operation avg: want Add, Max or Min": arguments(1, 1, weft.Avg),
		"no operation prod":                      arguments(1, 1, weft.Prod),
		"no operation xor":                       arguments(1, 1, weft.Xor),
		"spaces cannot be mixed":                 spaces(lnc.SBUF, lnc.PrivateHBM),
		"PSUM cannot be exchanged":               spaces(lnc.PSUM, lnc.PSUM),
		"shared HBM cannot be exchanged":         spaces(lnc.SharedHBM, lnc.SharedHBM),
		"partition counts differ":                shapes(6, 4),
		"elements per partition differ":          shapes(4, 5),
		"src is 4x6 float32 and dst is 4":        shapes(4, 2, 3),
		"pipe -1 is negative":                    onPipe(-1),
		"dst is the zero Tile": tiles(func(core *lnc.Core) (_, zero lnc.Tile[float32]) {
			return sbuf(core, 2, 2), zero
		}),
		"src has been freed": tiles(func(core *lnc.Core) (_, _ lnc.Tile[float32]) {
			gone := sbuf(core, 2, 2)
			check(lnc.Free(core, gone))
			return gone, sbuf(core, 2, 2)
		}),
		"dst overlaps src": tiles(func(core *lnc.Core) (_, _ lnc.Tile[float32]) {
			whole := sbuf(core, 2, 3)
			return must(whole.Columns(0, 2)), must(whole.Columns(1, 3))
		}),
		"both must be in SBUF": func(ctx context.Context, core *lnc.Core) error {
			t := tile[int8](core, lnc.PrivateHBM, 2, 2)
			return lnc.SendRecv(ctx, core, t, t, 1, 1, 0)
		},
		"must be in shared HBM or SBUF": func(ctx context.Context, core *lnc.Core) error {
			return lnc.CoreBarrier(ctx, core, tile[float32](core, lnc.PSUM, 2, 2))
		},
	} {
		for _, opts := range bothModes {
			run(t, opts, func(ctx context.Context, core *lnc.Core) error {
				if core.ProgramID() == 0 {
					expect.Error(t, violate(ctx, core), nil, words)
				} else {
					expect.Error(t, addAcross(ctx, core, sbuf(core, 2, 2), sbuf(core, 2, 2)), weft.ErrPeerLost, words)
				}
				return nil
			})
		}
	}
}

func TestBarriersAloneAndOnSBUF(t *testing.T) {
	for _, opts := range bothModes {
		for opts.Degree = 1; opts.Degree <= 2; opts.Degree++ {
			run(t, opts, func(ctx context.Context, core *lnc.Core) error {
				me, last, shared := core.ProgramID(), core.NumPrograms()-1, tile[float32](core, lnc.SharedHBM, 2, 1)
				value := holding(core, float32(7+me))
				check(lnc.DMACopy(core, must(shared.Partitions(me, me+1)), value))
				check(lnc.CoreBarrier(ctx, core, sbuf(core, 2, 2)))
				check(lnc.DMACopy(core, value, must(shared.Partitions(last-me, last-me+1))))
				check(lnc.CoreBarrier(ctx, core, shared))
				return prints(value.Row(0)[0], fmt.Sprint(7+last-me))
			})
		}
	}
}

func TestOneCoreCannotExchange(t *testing.T) {
	oneCore(t, checked, func(core *lnc.Core) {
		x := sbuf(core, 2, 2)
		expect.Error(t, lnc.SendRecvCompute(t.Context(), core, x, x, 0, 0, weft.Add), nil, "LNC degree above 1")
	})
}

func TestATileIsItsCoresAlone(t *testing.T) {
	leaked := make(chan lnc.Tile[float32], 1)
	run(t, checked, func(ctx context.Context, core *lnc.Core) error {
		if core.ProgramID() == 0 {
			leaked <- sbuf(core, 2, 2)
			return nil
		}
		theirs := <-leaked
		expect.Error(t, lnc.Free(core, theirs), nil, "another core")
		expect.Error(t, addAcross(ctx, core, theirs, theirs), nil, "SBUF of another core")
		return nil
	})
}

func TestASecondExchangeIsRefused(t *testing.T) {
	refused := make(chan struct{})
	run(t, checked, func(ctx context.Context, core *lnc.Core) error {
		results := make(chan error, 2)
		exchange := func() { results <- addAcross(ctx, core, sbuf(core, 2, 2), sbuf(core, 2, 2)) }
		if core.ProgramID() == 0 {
			<-refused
			exchange()
			return <-results
		}
		go exchange()
		go exchange()
		first := <-results
		close(refused)
		expect.Error(t, first, nil, "one at a time")
		return <-results
	})
}

func TestTimeoutNamesTheOtherCore(t *testing.T) {
	err := lnc.Run(t.Context(), lnc.Options{Timeout: 20 * time.Millisecond}, func(ctx context.Context, core *lnc.Core) error {
		if core.ProgramID() == 1 {
			<-ctx.Done()
			return nil
		}
		return onPipe(0)(ctx, core)
	})
	expect.Error(t, err, nil, "timed out", "rank 1")
}

func TestBadSetUp(t *testing.T) {
	ctx, idle := t.Context(), func(context.Context, *lnc.Core) error { return nil }
	expect.Error(t, lnc.Run(ctx, lnc.Options{Degree: 3}, idle), nil, "1 or 2, not 3")
	expect.Error(t, lnc.Run(ctx, lnc.Options{Target: 7}, idle), nil, "unknown target")
	expect.Error(t, lnc.Run(ctx, lnc.Options{}, nil), nil, "kernel is nil")
	expect.Error(t, errorOf(lnc.Attach(nil, lnc.Options{})), nil, "Comm is nil")
	expect.Error(t, errorOf(lnc.NewTile[int](nil, lnc.SBUF, 1)), nil, "Core is nil")
	expect.Error(t, lnc.CoreBarrier(ctx, nil, lnc.Tile[int]{}), nil, "Core is nil")
	expect.NoError(t, weft.Run(ctx, 3, weft.Options{}, func(_ context.Context, c *weft.Comm) error {
		expect.Error(t, errorOf(lnc.Attach(c, lnc.Options{})), nil, "size 2", "size 3")
		return nil
	}))
}

func TestInstructionsDoNotAllocate(t *testing.T) {
	for _, opts := range bothModes {
		instructionsDoNotAllocate(t, opts)
	}
}

func instructionsDoNotAllocate(t *testing.T, opts lnc.Options) {
	const runs = 200
	input := must(lnc.Shared(make([]float32, 16*32), 16, 32))
	run(t, opts, func(ctx context.Context, core *lnc.Core) error {
		whole, narrow := sbuf(core, 16, 64), tile[reduce.BFloat16](core, lnc.SBUF, 16, 32)
		shared, peer := tile[float32](core, lnc.SharedHBM, 16, 32), 1-core.ProgramID()
		me, padded, counts := core.ProgramID(), sbuf(core, 16, 8), filled[int16](core, lnc.SBUF, 0, 16, 8)
		check(lnc.Memset(core, must(padded.Columns(0, 3)), 0))
		padded.Row(0)
		step := func() {
			check(addAcross(ctx, core, padded, padded))
			check(addAcross(ctx, core, counts, counts))
			check(lnc.DMACopy(core, must(whole.Columns(0, 32)), input))
			check(lnc.DMACopy(core, must(shared.Partitions(me, me+1)), must(input.Partitions(0, 1))))
			shared.Row(2 + me)[0]++
			left, right := must(whole.Columns(0, 32)), must(whole.Columns(32, 64))
			check(addAcross(ctx, core, whole, whole))
			check(addAcross(ctx, core, left, right))
			check(lnc.SendRecv(ctx, core, left, right, peer, peer, 1))
			check(lnc.CoreBarrier(ctx, core, shared))
			check(lnc.DMACopy(core, left, shared))
			check(lnc.CoreBarrier(ctx, core, shared))
			check(lnc.Memset(core, right, 1))
			// These two use a sync.Pool, which under -race drops a quarter of what it is given. One core keeps that well under one a step.
			if core.ProgramID() == 1 {
				return
			}
			check(lnc.TensorCopy(core, narrow, right))
			check(lnc.TensorTensor(core, left, narrow, must(right.Reshape(16, 2, 16)), weft.Max))
		}
		if core.ProgramID() == 0 {
			return prints(testing.AllocsPerRun(runs, step), "0")
		}
		for range runs + 1 {
			step()
		}
		return nil
	})
}
