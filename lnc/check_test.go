package lnc_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

var checked = lnc.Options{Check: true, Timeout: watchdog.Timeout}

// line words the line that is some lines below its caller's, as errors do.
func line(below int) string {
	_, file, n, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, n+below)
}

func filled[T weft.Element](core *lnc.Core, space lnc.Space, value T, shape ...int) lnc.Tile[T] {
	t := tile[T](core, space, shape...)
	check(lnc.Memset(core, t, value))
	return t
}

func TestMemsetAndTensorCopy(t *testing.T) {
	for _, opts := range []lnc.Options{{}, checked} {
		oneCore(t, opts, func(core *lnc.Core) {
			sums, out := filled[float32](core, lnc.PSUM, 2.5, 2, 5), filled[int8](core, lnc.SBUF, -1, 2, 6)
			check(lnc.Memset(core, must(sums.Columns(1, 4)), 300))
			check(lnc.TensorCopy(core, must(out.Columns(1, 6)), sums))
			check(prints(elements(out), "[-1 2 127 127 127 2 -1 2 127 127 127 2]"))

			hbm := tile[float32](core, lnc.PrivateHBM, 2, 5)
			expect.Error(t, lnc.Memset(core, hbm, 0), nil, "Memset", "private HBM", "SBUF or PSUM")
			expect.Error(t, lnc.Memset(core, lnc.Tile[int8]{}, 0), nil, "zero Tile")
			expect.Error(t, lnc.TensorCopy(core, hbm, sums), nil, "TensorCopy", "SBUF or PSUM")
			expect.Error(t, lnc.TensorCopy(core, sums, hbm), nil, "SBUF or PSUM")
			expect.Error(t, lnc.TensorCopy(core, sbuf(core, 5, 2), sums), nil, "partition counts differ")
			expect.Error(t, lnc.TensorCopy(core, must(out.Columns(0, 2)), must(out.Columns(1, 3))), nil, "overlaps")
		})
	}
	expect.Error(t, lnc.Memset(nil, lnc.Tile[int8]{}, 0), nil, "Core is nil")
}

func TestCheckFindsUnwrittenElements(t *testing.T) {
	oneCore(t, checked, func(core *lnc.Core) {
		src, dst := sbuf(core, 4, 6), sbuf(core, 4, 6)
		check(lnc.Memset(core, must(src.Columns(0, 5)), 1))
		expect.Error(t, lnc.DMACopy(core, dst, src), nil, line(0), "[0 5] of src", "nothing wrote")
		expect.Error(t, lnc.TensorCopy(core, src, dst), nil, line(0), "[0 0] of src") // the refused copy wrote nothing
		check(lnc.Memset(core, dst, 2))
		expect.Error(t, lnc.TensorTensor(core, dst, dst, src, weft.Prod), nil, line(0), "[0 5] of b")
		check(lnc.Memset(core, must(src.Columns(5, 6)), 3))
		check(lnc.TensorTensor(core, dst, dst, src, weft.Prod))
		check(prints(dst.Row(3), "[2 2 2 2 2 6]"))

		// An accumulator that was never cleared.
		sums := sbuf(core, 1, 1)
		sums.Row(0)[0] += 1
		expect.Error(t, lnc.TensorCopy(core, sbuf(core, 1, 1), sums), nil, "nothing wrote")
	})
	err := lnc.Run(t.Context(), checked, func(ctx context.Context, core *lnc.Core) error {
		return lnc.SendRecv(ctx, core, sbuf(core, 2, 2), sbuf(core, 2, 2), 1-core.ProgramID(), 1-core.ProgramID(), 0)
	})
	expect.Error(t, err, nil, line(-2), "nothing wrote")
}

// halfFilledThroughRow wants the filled half readable, and the other not.
func halfFilledThroughRow[T weft.Element](t *testing.T, core *lnc.Core) {
	src, dst := tile[T](core, lnc.SBUF, 2, 32), tile[T](core, lnc.SBUF, 2, 16)
	clear(src.Row(0)[:16])
	expect.Error(t, lnc.DMACopy(core, dst, must(src.Columns(0, 16))), nil, "[1 0] of src")
	clear(src.Row(1)[:16])
	check(lnc.DMACopy(core, dst, must(src.Columns(0, 16))))
	expect.Error(t, lnc.DMACopy(core, dst, must(src.Columns(16, 32))), nil, "[0 0] of src", "nothing wrote")
}

func TestCheckSeesWhatRowLeaves(t *testing.T) {
	oneCore(t, checked, func(core *lnc.Core) {
		halfFilledThroughRow[float32](t, core)
		halfFilledThroughRow[reduce.BFloat16](t, core)
		halfFilledThroughRow[reduce.Float8E4M3FN](t, core)
		halfFilledThroughRow[int8](t, core)
		halfFilledThroughRow[uint32](t, core)

		// No value of a narrow type is mistaken for the filler, wherever it stands among unwritten ones.
		dst := tile[uint8](core, lnc.SBUF, 1, 1)
		for i := range 256 * 8 {
			src := tile[uint8](core, lnc.SBUF, 1, 8)
			src.Row(0)[i%8] = uint8(i / 8)
			check(lnc.DMACopy(core, dst, must(src.Columns(i%8, i%8+1))))
		}
		nan := holding(core, float32(math.NaN()))
		check(lnc.TensorCopy(core, nan, nan))
	})
	oneCore(t, lnc.Options{Check: true, FillNaN: true}, func(core *lnc.Core) {
		fours := tile[int32](core, lnc.SBUF, 1, 2)
		expect.Error(t, lnc.TensorCopy(core, fours, fours), nil, "nothing wrote")
		check(prints(fours.Row(0), "[4 4]"))
		check(prints(sbuf(core, 1, 3).Row(0), "[NaN NaN NaN]"))
		check(prints(tile[reduce.Float16](core, lnc.SBUF, 1, 4).Row(0), "[NaN NaN NaN NaN]"))
	})
}

func TestCheckPartitionStarts(t *testing.T) {
	oneCore(t, checked, func(core *lnc.Core) {
		whole, other := filled[float32](core, lnc.SBUF, 1, 128, 3, 2), filled[float32](core, lnc.SBUF, 1, 128, 4)
		for _, count := range []int{1, 32, 33, 64, 65, 128} {
			for start := 0; start+count <= 128; start++ {
				part := must(must(must(whole.Partitions(start, start+count)).Slice(1, 1, 3)).Reshape(count, 4))
				low := must(other.Partitions(0, count))
				check(lnc.DMACopy(core, low, part))
				allowed := start == 0 || start == 64 && count <= 64 || (start == 32 || start == 96) && count <= 32
				for _, err := range []error{
					lnc.Memset(core, part, 1), lnc.TensorCopy(core, low, part), lnc.TensorCopy(core, part, low),
					lnc.TensorTensor(core, low, low, part, weft.Max), lnc.TensorTensor(core, part, low, low, weft.Max),
				} {
					if allowed {
						check(err)
					} else {
						expect.Error(t, err, nil, "check_test.go:", fmt.Sprintf("partitions %d:%d", start, start+count))
					}
				}
			}
		}
	})
}

func TestCheckRefusesWideTypes(t *testing.T) {
	oneCore(t, checked, func(core *lnc.Core) {
		expect.Error(t, errorOf(lnc.NewTile[float64](core, lnc.SBUF, 1)), nil, line(0), "float64")
		expect.Error(t, errorOf(lnc.NewTile[uint64](core, lnc.SharedHBM, 1)), nil, "uint64")
		expect.Error(t, lnc.DMACopy(core, sbuf(core, 1), must(lnc.Shared([]int64{1}, 1))), nil, line(0), "src is of int64")
	})
}

func TestCheckIntegerResults(t *testing.T) {
	const odd = 1<<24 + 1
	oneCore(t, checked, func(core *lnc.Core) {
		small := holding[int8](core, 5, 100)
		expect.Error(t, lnc.TensorTensor(core, small, small, small, weft.Add), nil, line(0), "[0 1] of dst", "127 on the chip", "-56 here")
		expect.Error(t, lnc.TensorTensor(core, small, small, small, weft.Prod), nil, "127 on the chip", "16 here")
		check(lnc.TensorTensor(core, small, small, small, weft.Max))
		wide := tile[int16](core, lnc.SBUF, 1, 2)
		check(lnc.TensorTensor(core, wide, small, small, weft.Prod))
		check(prints(wide.Row(0), "[25 10000]"))
		check(lnc.DMACopy(core, small, wide)) // both saturate

		big, one, sum := holding[int32](core, odd), holding[int32](core, 1), tile[int32](core, lnc.PSUM, 1, 1)
		unsigned := tile[uint32](core, lnc.SBUF, 1, 1)
		check(lnc.TensorTensor(core, unsigned, big, one, weft.Prod))
		check(lnc.TensorCopy(core, sum, big))
		for _, err := range []error{
			lnc.DMACopy(core, unsigned, big), lnc.TensorCopy(core, unsigned, sum),
			lnc.TensorTensor(core, big, sum, one, weft.Prod), lnc.TensorTensor(core, sum, big, one, weft.Max),
			lnc.TensorTensor(core, big, big, holding[int8](core, 0), weft.Add),
		} {
			expect.Error(t, err, nil, "16777216 on the chip", "16777217 here")
		}

		long := filled[uint8](core, lnc.SBUF, 1, 3, 2000)
		long.Row(2)[1500] = 200
		part := must(long.Columns(100, 1900))
		expect.Error(t, lnc.TensorTensor(core, part, part, part, weft.Add), nil, "[2 1400]", "255 on the chip", "144 here")
	})
}

func TestCheckPassesTheSoftmax(t *testing.T) {
	scores := make([]float32, 16*64)
	for i := range scores {
		scores[i] = float32(math.Sin(float64(i)))
	}
	var results [2][16 * 64]float32
	for i, opts := range []lnc.Options{watchdog, checked} {
		run(t, opts, func(ctx context.Context, core *lnc.Core) error {
			return softmax(ctx, core, must(lnc.Shared(results[i][:], 16, 64)), must(lnc.Shared(scores, 16, 64)))
		})
	}
	if results[0] != results[1] {
		t.Error("Check changed the result")
	}
}
