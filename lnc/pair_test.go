package lnc_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/launch"
	"github.com/weftfabric/weft/lnc"
)

// pairCase is a kernel that returns nil on both cores if all was as promised.
type pairCase struct {
	unchecked [2]bool // Options.Unchecked of each core
	kernel    kernel
}

const caseVariable = "LNC_TEST_CASE"

func TestMain(m *testing.M) {
	launch.KeeperMain()
	name := os.Getenv(caseVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	ctx, test := context.Background(), pairCases(true)[name]
	c := must(weft.JoinEnv(ctx, weft.Options{Timeout: checked.Timeout}))
	check(test.kernel(ctx, must(lnc.Attach(c, lnc.Options{Unchecked: test.unchecked[c.Rank()]}))))
}

func TestCoresAsGoroutines(t *testing.T) {
	cases := pairCases(false)
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			run(t, lnc.Options{Unchecked: cases[name].unchecked[0], Timeout: checked.Timeout}, cases[name].kernel)
		})
	}
}

func TestCoresAsProcesses(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("process ranks need Linux")
	}
	for _, name := range slices.Sorted(maps.Keys(pairCases(true))) {
		t.Run(name, func(t *testing.T) {
			var output strings.Builder
			env := []string{caseVariable + "=" + name, "GORACE=atexit_sleep_ms=0"}
			if err := launch.Run(t.Context(), launch.Job{Ranks: 2, Command: os.Args[:1], Env: env, Stderr: &output}); err != nil {
				t.Fatalf("%v\n%s", err, &output)
			}
		})
	}
}

func pairCases(processes bool) map[string]pairCase {
	newShared := func(columns int) kernel {
		return func(ctx context.Context, core *lnc.Core) error {
			t, err := lnc.NewTile[float32](core, lnc.SharedHBM, 2, columns)
			if err != nil {
				return err
			}
			return lnc.CoreBarrier(ctx, core, t)
		}
	}
	barrierOn := func(i int) kernel {
		return func(ctx context.Context, core *lnc.Core) error {
			tiles := []lnc.Tile[int8]{tile[int8](core, lnc.SharedHBM, 4), tile[int8](core, lnc.SharedHBM, 4)}
			return lnc.CoreBarrier(ctx, core, tiles[i])
		}
	}
	callersMemory := func(ctx context.Context, core *lnc.Core) error {
		return lnc.CoreBarrier(ctx, core, must(lnc.Shared(make([]float32, 4), 2, 2)))
	}
	usual := compute[float32](lnc.SBUF, weft.Add, 4, 6)
	cases := map[string]pairCase{
		"one column":       {kernel: oneColumn},
		"own tile":         {kernel: ownTile},
		"random views":     {kernel: randomViews},
		"shared HBM":       {kernel: swapThroughSharedHBM},
		"random owners":    {kernel: randomOwners},
		"hand over":        {kernel: handOver},
		"caller's memory":  {kernel: callersMemory},
		"one core returns": {kernel: oneCoreReturns},

		"other length":       diverge(compute[float32](lnc.SBUF, weft.Add, 100, 2560), compute[float32](lnc.SBUF, weft.Add, 128, 2560), "100x2560", "128x2560"),
		"other shape":        diverge(usual, compute[float32](lnc.SBUF, weft.Add, 6, 4), "4x6", "6x4"),
		"other operation":    diverge(usual, compute[float32](lnc.SBUF, weft.Max, 4, 6), "add", "max"),
		"other type":         diverge(usual, compute[int32](lnc.SBUF, weft.Add, 4, 6), "float32", "int32"),
		"other space":        diverge(usual, compute[float32](lnc.PrivateHBM, weft.Add, 4, 6), "SBUF", "private HBM"),
		"other instruction":  diverge(usual, onPipe(0), "lnc.SendRecvCompute(", "lnc.SendRecv("),
		"other pipe":         diverge(onPipe(0), onPipe(2), "pipe 0", "pipe 2"),
		"barrier against it": diverge(usual, newShared(2), "lnc.SendRecvCompute", "lnc.CoreBarrier"),
		"other shared shape": diverge(newShared(2), newShared(3), "2x2", "2x3"),
		"other shared tile":  diverge(barrierOn(0), barrierOn(1), "different tiles"),
	}
	if processes {
		cases["caller's memory"] = diverge(callersMemory, callersMemory, "different processes")
	}
	for name, c := range maps.Clone(cases) {
		cases[name+", unchecked"] = pairCase{[2]bool{true, true}, c.kernel}
	}
	cases["shared HBM is NaN"], cases["random padding"] = pairCase{kernel: sharedIsNaN}, pairCase{kernel: randomPadding[float32]}
	cases["integers in doubt"] = pairCase{kernel: oneCoreHasLargeIntegers}
	if processes {
		maps.Copy(cases, racyProcessCases())
	}
	return cases
}

func compute[T weft.Element](space lnc.Space, op weft.Op, shape ...int) kernel {
	return func(ctx context.Context, core *lnc.Core) error {
		t, peer := tile[T](core, space, shape...), 1-core.ProgramID()
		return lnc.SendRecvCompute(ctx, core, t, t, peer, peer, op)
	}
}

func onPipe(pipe int) kernel {
	return func(ctx context.Context, core *lnc.Core) error {
		return lnc.SendRecv(ctx, core, sbuf(core, 4, 6), sbuf(core, 4, 6), 1-core.ProgramID(), 1-core.ProgramID(), pipe)
	}
}

// fails is [expect.Error] for the kernels that also run as processes, where there is no test to end.
func fails(err, sentinel error, words ...string) error {
	lacks := func(word string) bool { return !strings.Contains(err.Error(), word) }
	if err == nil || !errors.Is(err, sentinel) || slices.ContainsFunc(words, lacks) {
		return fmt.Errorf("want %q saying %q, got: %s", sentinel.Error(), words, fmt.Sprint(err))
	}
	return nil
}

func diverge(first, second kernel, shown ...string) pairCase {
	return pairCase{kernel: func(ctx context.Context, core *lnc.Core) error {
		err := []kernel{first, second}[core.ProgramID()](ctx, core)
		return fails(err, weft.ErrMismatch, shown...)
	}}
}

func oneColumn(ctx context.Context, core *lnc.Core) error {
	t, me := sbuf(core, 2, 2), float32(core.ProgramID())
	copy(t.Row(0), []float32{1 + me, 7})
	copy(t.Row(1), []float32{10 + me, 8})
	column := must(t.Columns(0, 1))
	check(addAcross(ctx, core, column, column))
	check(prints(elements(t), "[3 7 21 8]"))
	check(addAcross(ctx, core, column, must(t.Columns(1, 2))))
	return prints(elements(t), "[3 6 21 42]")
}

func ownTile(ctx context.Context, core *lnc.Core) error {
	if core.ProgramID() == 1 {
		return nil
	}
	t := holding[int16](core, 3, -4)
	check(lnc.SendRecvCompute(ctx, core, t, t, 0, 0, weft.Add))
	return prints(t.Row(0), "[6 -8]")
}

func oneCoreReturns(ctx context.Context, core *lnc.Core) error {
	t := sbuf(core, 2, 2)
	if core.ProgramID() == 1 {
		return nil
	}
	return fails(addAcross(ctx, core, t, t), weft.ErrPeerLost)
}

func swapThroughSharedHBM(ctx context.Context, core *lnc.Core) error {
	me := core.ProgramID()
	for round := range 50 {
		shared := tile[int32](core, lnc.SharedHBM, 2, 1+round*500)
		shared.Row(me)[round] = int32(round + me)
		check(lnc.CoreBarrier(ctx, core, must(shared.Partitions(me, me+1))))
		check(prints(shared.Row(1 - me)[round], fmt.Sprint(round+1-me)))
		check(lnc.Free(core, shared))
	}
	return nil
}

func sharedIsNaN(_ context.Context, core *lnc.Core) error {
	for _, v := range elements(tile[float32](core, lnc.SharedHBM, 3, 50_001)) {
		if !math.IsNaN(float64(v)) {
			return fmt.Errorf("a new tile holds %v", v)
		}
	}
	return nil
}

// window is a view of a three-axis tile, with the positions of its elements in the whole.
type window struct {
	whole, view lnc.Tile[int32]
	positions   []int
}

func newWindow(core *lnc.Core, space lnc.Space, shape [3]int, random *rand.Rand) window {
	var first, whole [3]int
	for axis, n := range shape {
		margin := random.IntN(2) * random.IntN(3)
		first[axis], whole[axis] = random.IntN(margin+1), n+margin
	}
	w := window{whole: tile[int32](core, space, whole[:]...)}
	w.view = w.whole
	for axis, n := range shape {
		w.view = must(w.view.Slice(axis, first[axis], first[axis]+n))
	}
	for i := range shape[0] * shape[1] {
		start := ((first[0]+i/shape[1])*whole[1]+first[1]+i%shape[1])*whole[2] + first[2]
		for k := range shape[2] {
			w.positions = append(w.positions, start+k)
		}
	}
	return w
}

// randomViews exchanges views whose strides differ between the cores, at sizes that reach every protocol.
func randomViews(ctx context.Context, core *lnc.Core) error {
	me, peer := core.ProgramID(), 1-core.ProgramID()
	both, own := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, uint64(me)))
	for round := range 150 {
		shape := [3]int{1 + both.IntN(126), 1 + both.IntN(4), 1 + both.IntN(1<<both.IntN(8))}
		if round%30 == 0 {
			shape = [3]int{126, 2, 1500}
		} else if round%5 == 0 {
			shape[0] = 1 + both.IntN(2)
		}
		input := func(rank, i int) int32 { return int32((i+round)*(2*rank+3)*40503) % 1000 }
		op, space := both.IntN(4), lnc.SBUF
		if op < 3 && both.IntN(2) == 0 {
			space = lnc.PrivateHBM
		}
		src := newWindow(core, space, shape, own)
		dst := src
		if own.IntN(3) > 0 {
			dst = newWindow(core, space, shape, own)
		}
		var rows [][]int32
		for p := range src.whole.Shape()[0] {
			rows = append(rows, src.whole.Row(p))
		}
		for i, at := range src.positions {
			rows[at/len(rows[0])][at%len(rows[0])] = input(me, i)
		}
		want := elements(dst.whole)
		for i, at := range dst.positions {
			a, b := input(me, i), input(peer, i)
			want[at] = [...]int32{weft.Add: a + b, weft.Max: max(a, b), weft.Min: min(a, b), 3: b}[op]
		}
		if op < 3 {
			check(lnc.SendRecvCompute(ctx, core, src.view, dst.view, peer, peer, weft.Op(op)))
		} else {
			check(lnc.SendRecv(ctx, core, src.view, dst.view, peer, peer, round))
		}
		if !slices.Equal(elements(dst.whole), want) {
			return fmt.Errorf("round %d: wrong elements in %v, of which %v was the destination", round, dst.whole, dst.view)
		}
		check(lnc.Free(core, src.whole))
		if dst.whole != src.whole {
			check(lnc.Free(core, dst.whole))
		}
	}
	return nil
}
