package lnc_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
)

const isRace = ": race: "

// access is one way to use a 2x2 view of shared HBM.
type access struct {
	name, line string
	writes     bool
	do         func(core *lnc.Core, t lnc.Tile[float32]) error
}

var (
	load = access{"load", line(1), false, func(core *lnc.Core, t lnc.Tile[float32]) error {
		return lnc.DMACopy(core, sbuf(core, 2, 2), t)
	}}
	store = access{"store", line(1), true, func(core *lnc.Core, t lnc.Tile[float32]) error {
		return lnc.DMACopy(core, t, filled[float32](core, lnc.SBUF, 1, 2, 2))
	}}
	storeByRow = access{"Row", line(1), true, func(_ *lnc.Core, t lnc.Tile[float32]) error {
		copy(t.Row(1), []float32{7, 8})
		return nil
	}}
)

// attached is Run made of weft.Run and Attach. It returns the errors of both cores.
func attached(ctx context.Context, opts [2]lnc.Options, k kernel) error {
	var errs [2]error
	err := weft.Run(ctx, 2, weft.Options{Timeout: watchdog.Timeout}, func(ctx context.Context, c *weft.Comm) error {
		core, err := lnc.Attach(c, opts[c.Rank()])
		if err == nil {
			err = k(ctx, core)
		}
		errs[c.Rank()] = err
		return nil
	})
	return errors.Join(err, errs[0], errs[1])
}

// Core 0 is done before core 1 starts, so both orders of each pair of accesses are tried.
func TestRacesAreFoundInEitherOrder(t *testing.T) {
	all := []access{load, store, storeByRow}
	for i := range 9 * 8 {
		pair, callers, barrierAfter, apart := [2]access{all[i%3], all[i/3%3]}, i/9&1 != 0, i/9&2 != 0, i/9&4 != 0
		if callers && (pair[0].name == "Row" || pair[1].name == "Row") {
			continue
		}
		t.Run(fmt.Sprintf("%s,%s,Shared=%t,barrier=%t,apart=%t", pair[0].name, pair[1].name, callers, barrierAfter, apart), func(t *testing.T) {
			data, first := make([]float32, 8), make(chan struct{})
			err := lnc.Run(t.Context(), checked, func(ctx context.Context, core *lnc.Core) error {
				me, shared := core.ProgramID(), must(lnc.Shared(data, 2, 4))
				if !callers {
					shared = tile[float32](core, lnc.SharedHBM, 2, 4)
				}
				check(store.do(core, must(shared.Columns(2*me, 2*me+2))))
				check(lnc.CoreBarrier(ctx, core, shared))
				column := me
				if apart {
					column = 2 * me
				}
				if me == 1 {
					<-first
				}
				_ = pair[me].do(core, must(shared.Columns(column, column+2))) // Run must tell of it all the same
				if me == 0 {
					close(first)
				}
				if barrierAfter {
					return lnc.CoreBarrier(ctx, core, shared)
				}
				return nil
			})
			if apart || !pair[0].writes && !pair[1].writes {
				expect.NoError(t, err)
			} else {
				expect.Error(t, err, nil, isRace, pair[0].line, pair[1].line)
			}
		})
	}
}

func TestAReadThatComesBeforeTheFirstWriteIsARace(t *testing.T) {
	for _, write := range []access{store, storeByRow} {
		err := lnc.Run(t.Context(), checked, func(ctx context.Context, core *lnc.Core) error {
			if core.ProgramID() == 0 {
				return load.do(core, tile[float32](core, lnc.SharedHBM, 2, 2))
			}
			<-ctx.Done()
			return write.do(core, tile[float32](core, lnc.SharedHBM, 2, 2))
		})
		expect.Error(t, err, nil, isRace, load.line, write.line)
		t.Log(err)
	}
	err := lnc.Run(t.Context(), checked, func(_ context.Context, core *lnc.Core) error {
		return load.do(core, tile[float32](core, lnc.SharedHBM, 2, 2))
	})
	expect.Error(t, err, nil, "nothing wrote", load.line)
}

func TestAnExchangeOrdersNothing(t *testing.T) {
	data := make([]float32, 4)
	k := func(ctx context.Context, core *lnc.Core) error {
		shared, token := must(lnc.Shared(data, 2, 2)), holding[int8](core, 1)
		if core.ProgramID() == 0 {
			return errors.Join(store.do(core, shared), addAcross(ctx, core, token, token))
		}
		return errors.Join(addAcross(ctx, core, token, token), load.do(core, shared))
	}
	expect.Error(t, lnc.Run(t.Context(), checked, k), nil, isRace, load.line, store.line)
	expect.Error(t, attached(t.Context(), [2]lnc.Options{checked, checked}, k), nil, isRace, load.line, store.line)
}

// reuse swaps through one buffer twice, which needs a barrier after the loads too.
func reuse(barriers int) kernel {
	return func(ctx context.Context, core *lnc.Core) error {
		me, shared := core.ProgramID(), tile[float32](core, lnc.SharedHBM, 2, 4)
		for range 2 {
			for step, do := range []access{store, load} {
				column := 2 * (me ^ step)
				err := do.do(core, must(shared.Columns(column, column+2)))
				if err == nil && step < barriers {
					err = lnc.CoreBarrier(ctx, core, shared)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func TestAReusedBufferNeedsASecondBarrier(t *testing.T) {
	run(t, checked, reuse(2))
	for barriers := range 2 {
		expect.Error(t, lnc.Run(t.Context(), checked, reuse(barriers)), nil, isRace, load.line, store.line)
	}
}

// randomOwners has each element written by one core or neither between barriers, by DMA or through a row taken long
// before, and wants both cores to read all of it afterwards.
func randomOwners(ctx context.Context, core *lnc.Core) error {
	const rows, columns = 3, 37
	me, random := core.ProgramID(), rand.New(rand.NewPCG(5, 6))
	shared, local := tile[uint8](core, lnc.SharedHBM, rows, columns), tile[uint8](core, lnc.SBUF, rows, columns)
	held := [rows][]uint8{shared.Row(0), shared.Row(1), shared.Row(2)}
	want := make([]uint8, rows*columns)
	for round := range 20 {
		for i := range want {
			owner, value, byDMA := random.IntN(2+round), uint8(random.Uint32()), random.IntN(4) == 0
			if owner < 2 {
				want[i] = value
			}
			switch p, c := i/columns, i%columns; {
			case owner != me:
			case byDMA:
				check(lnc.DMACopy(core, must(must(shared.Partitions(p, p+1)).Columns(c, c+1)), holding(core, value)))
			default:
				held[p][c] = value
			}
		}
		check(lnc.CoreBarrier(ctx, core, shared))
		check(lnc.DMACopy(core, local, shared))
		check(prints(elements(local), fmt.Sprintf("%d", want)))
		check(prints(held[2], fmt.Sprintf("%d", want[2*columns:])))
		check(lnc.CoreBarrier(ctx, core, shared))
	}
	return lnc.Free(core, shared)
}

// handOver has core 0 write a tile and free it before core 1 has made it.
func handOver(ctx context.Context, core *lnc.Core) error {
	flag := tile[int8](core, lnc.SharedHBM, 1)
	if core.ProgramID() == 0 {
		shared := tile[int16](core, lnc.SharedHBM, 1, 2)
		copy(shared.Row(0), []int16{3, 4})
		check(lnc.Free(core, shared))
		return lnc.CoreBarrier(ctx, core, flag)
	}
	check(lnc.CoreBarrier(ctx, core, flag))
	got := sbuf(core, 1, 2)
	check(lnc.DMACopy(core, got, tile[int16](core, lnc.SharedHBM, 1, 2)))
	return prints(got.Row(0), "[3 4]")
}

func TestCheckPassesCorrectKernels(t *testing.T) {
	for _, k := range []kernel{randomOwners, handOver, oneColumn, ownTile} {
		run(t, checked, k)
		run(t, lnc.Options{Check: true, FillNaN: true}, k)
	}
}

func TestAMismatchHasBothLines(t *testing.T) {
	err := lnc.Run(t.Context(), checked, func(ctx context.Context, core *lnc.Core) error {
		if t := holding[int8](core, 1); core.ProgramID() == 0 {
			return lnc.SendRecv(ctx, core, t, t, 1, 1, 0)
		}
		return lnc.CoreBarrier(ctx, core, tile[int8](core, lnc.SharedHBM, 1))
	})
	expect.Error(t, err, weft.ErrMismatch, line(-4), line(-2))
	t.Log(err)
}

func TestCoresThatDisagreeOnCheck(t *testing.T) {
	exchange := func(ctx context.Context, core *lnc.Core) error {
		t := holding[int8](core, 1)
		return addAcross(ctx, core, t, t)
	}
	barrier := func(ctx context.Context, core *lnc.Core) error {
		t, err := lnc.NewTile[int8](core, lnc.SharedHBM, 1)
		if err != nil {
			return err
		}
		return lnc.CoreBarrier(ctx, core, t)
	}
	for _, k := range []kernel{exchange, barrier} {
		for _, opts := range [][2]lnc.Options{{checked, {}}, {{}, checked}, {checked, {Check: true, FillNaN: true}}} {
			err := attached(t.Context(), opts, k)
			expect.Error(t, err, weft.ErrMismatch, "with Check")
			t.Log(err)
		}
	}
}

func checkedProcessCases() map[string]pairCase {
	// A core that came first learns of the race at a barrier, or has only found that nothing wrote.
	racy := func(k kernel, lines ...string) kernel {
		return func(ctx context.Context, core *lnc.Core) error {
			err := k(ctx, core)
			if err == nil {
				err = lnc.CoreBarrier(ctx, core, tile[int8](core, lnc.SharedHBM, 1))
			}
			if errors.Is(err, weft.ErrPeerLost) {
				return fails(err, err, isRace)
			}
			if err != nil && strings.Contains(err.Error(), "nothing wrote") {
				return fails(lnc.CoreBarrier(ctx, core, tile[int8](core, lnc.SharedHBM, 1)), weft.ErrPeerLost, isRace)
			}
			if err == nil {
				return errors.New("no race was found")
			}
			return fails(err, err, lines...)
		}
	}
	rowsThenFree := func(_ context.Context, core *lnc.Core) error {
		t := tile[float32](core, lnc.SharedHBM, 2, 2)
		return errors.Join(storeByRow.do(core, t), lnc.Free(core, t))
	}
	ownSlices := func(_ context.Context, core *lnc.Core) error {
		return store.do(core, must(lnc.Shared(make([]float32, 4), 2, 2)))
	}
	both := [2]bool{true, true}
	return map[string]pairCase{
		"checked, random owners": {checks: both, kernel: randomOwners},
		"checked, hand over":     {checks: both, kernel: handOver},
		"checked, own slices":    {checks: both, kernel: ownSlices},
		"checked, no barrier":    {checks: both, kernel: racy(reuse(0), isRace, load.line, store.line)},
		"checked, one barrier":   {checks: both, kernel: racy(reuse(1), isRace, load.line, store.line)},
		"checked, Row":           {checks: both, kernel: racy(rowsThenFree, isRace, storeByRow.line)},
		"checked on one core": {checks: [2]bool{true}, kernel: func(ctx context.Context, core *lnc.Core) error {
			t := holding[int8](core, 1)
			return fails(addAcross(ctx, core, t, t), weft.ErrMismatch, "with Check")
		}},
	}
}

func TestAnAttachedReaderWaitsForTheWritersLine(t *testing.T) {
	_ = attached(t.Context(), [2]lnc.Options{checked, checked}, func(_ context.Context, core *lnc.Core) error {
		shared, start := tile[float32](core, lnc.SharedHBM, 2, 2), time.Now()
		if core.ProgramID() == 1 {
			time.Sleep(20 * time.Millisecond)
			return store.do(core, shared)
		}
		err := load.do(core, shared)
		if time.Since(start) < 2*time.Second { // on a loaded machine the writer may be later than that
			expect.Error(t, err, nil, isRace, load.line, store.line)
		}
		return err
	})
}

// BenchmarkCheck swaps 128x512 float32 through shared HBM.
func BenchmarkCheck(b *testing.B) {
	for _, opts := range []lnc.Options{{}, checked} {
		b.Run(fmt.Sprint(opts.Check), func(b *testing.B) {
			run(b, opts, func(ctx context.Context, core *lnc.Core) error {
				me, local := core.ProgramID(), filled[float32](core, lnc.SBUF, 1, 128, 512)
				shared := tile[float32](core, lnc.SharedHBM, 2, 128, 512)
				for range b.N {
					check(lnc.DMACopy(core, must(shared.Partitions(me, me+1)), local))
					check(lnc.CoreBarrier(ctx, core, shared))
					check(lnc.DMACopy(core, local, must(shared.Partitions(1-me, 2-me))))
					check(lnc.CoreBarrier(ctx, core, shared))
				}
				return nil
			})
		})
	}
}
