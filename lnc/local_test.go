package lnc_test

import (
	"math"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel/abi"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

func converted[D, S weft.Element](core *lnc.Core, values ...S) []D {
	dst := tile[D](core, lnc.PrivateHBM, len(values))
	check(lnc.DMACopy(core, dst, holding(core, values...)))
	return elements(dst)
}

func TestDMACopyConverts(t *testing.T) {
	nan, half := float32(math.NaN()), reduce.NewFloat16
	oneCore(t, unchecked, func(core *lnc.Core) {
		expect.NoError(t, prints(converted[reduce.BFloat16, float32](core, 257, 259, nan), "[256 260 NaN]"))
		expect.NoError(t, prints(converted[reduce.Float8E4M3](core, half(240), half(480), half(-1.5)), "[240 +Inf -1.5]"))
		expect.NoError(t, prints(converted[float32](core, half(0.5)), "[0.5]"))
		expect.NoError(t, prints(converted[float64](core, half(-2048)), "[-2048]"))
		expect.NoError(t, prints(converted[reduce.Float16](core, 2049.0, 1e300), "[2048 +Inf]"))
		expect.NoError(t, prints(converted[float32](core, 0.25, 1e300), "[0.25 +Inf]"))
		expect.NoError(t, prints(converted[int8, float32](core, 0.5, 1.5, 2.5, -2.5, 300, -300, nan), "[0 2 2 -2 127 -128 0]"))
		expect.NoError(t, prints(converted[uint64](core, -1.0, 1<<63, 1<<64), "[0 9223372036854775808 18446744073709551615]"))
		expect.NoError(t, prints(converted[int64](core, math.Inf(-1), 1<<63), "[-9223372036854775808 9223372036854775807]"))
		expect.NoError(t, prints(converted[float32, int32](core, 1<<24+1), "[1.6777216e+07]"))
		expect.NoError(t, prints(converted[float64, int32](core, 1<<24+1), "[1.6777217e+07]"))
		expect.NoError(t, prints(converted[uint32, int64](core, -5, 1<<24+1, 1<<40), "[0 16777217 4294967295]"))
		expect.NoError(t, prints(converted[int16, uint64](core, 7, math.MaxUint64), "[7 32767]"))
	})
}

func combined[D, A, B weft.Element](core *lnc.Core, op weft.Op, a A, b B) D {
	dst := tile[D](core, lnc.PSUM, 1, 1)
	check(lnc.TensorTensor(core, dst, holding(core, a), holding(core, b), op))
	return dst.Row(0)[0]
}

func TestTensorTensorArithmetic(t *testing.T) {
	bf := reduce.NewBFloat16
	oneCore(t, unchecked, func(core *lnc.Core) {
		expect.NoError(t, prints(combined[reduce.BFloat16](core, weft.Add, bf(256), bf(1)), "256"))
		expect.NoError(t, prints(combined[float32](core, weft.Add, bf(256), bf(1)), "257"))
		expect.NoError(t, prints(combined[reduce.BFloat16](core, weft.Add, float32(257), bf(1)), "258"))
		expect.NoError(t, prints(combined[float64](core, weft.Add, float32(1<<24), int8(1)), "1.6777217e+07"))
		expect.NoError(t, prints(combined[int8](core, weft.Add, float32(100), int8(100)), "127"))
		expect.NoError(t, prints(combined[int8](core, weft.Add, int8(100), int8(100)), "127"))
		expect.NoError(t, prints(combined[int8](core, weft.Add, int8(100), uint8(100)), "127"))
		expect.NoError(t, prints(combined[int32](core, weft.Add, int32(-2), uint32(1<<30+1)), "1073741824"))
		expect.NoError(t, prints(combined[uint64](core, weft.Max, int64(-1), uint64(5)), "5"))
		expect.NoError(t, prints(combined[int8](core, weft.Prod, int16(-3), uint8(100)), "-128"))
		expect.NoError(t, prints(combined[float32](core, weft.Prod, bf(1.5), int8(-3)), "-4.5"))
		expect.NoError(t, prints(combined[int16](core, weft.Prod, int16(-3), int16(100)), "-300"))
		expect.NoError(t, prints(combined[int64](core, weft.Min, int8(-1), uint64(math.MaxUint64)), "-1"))
		expect.NoError(t, prints(combined[float32](core, weft.Min, bf(1), math.NaN()), "NaN"))
		for _, op := range abi.Ops() {
			if op == abi.Avg || op.Bitwise() {
				continue
			}
			mixed, same := combined[int32](core, weft.Op(op), int8(-3), uint8(5)), combined[int32](core, weft.Op(op), int32(-3), int32(5))
			if mixed != same {
				t.Errorf("%v of -3 and 5 is %d in mixed types, and %d in one", op, mixed, same)
			}
		}
	})
}

func TestTensorTensorOnBits(t *testing.T) {
	const x, y = 0x7123_4567, 0xF0F0_F0F1 // float32 holds neither
	for _, opts := range bothModes {
		oneCore(t, opts, func(core *lnc.Core) {
			for op, want := range map[weft.Op]uint32{weft.And: x & y, weft.Or: x | y, weft.Xor: x ^ y} {
				if got := combined[int32](core, op, int32(x), uint32(y)); uint32(got) != want {
					t.Errorf("%v is %#x, want %#x", op, uint32(got), want)
				}
			}
			bytes, ones := filled[int8](core, lnc.SBUF, -128, 2, 3), filled[uint8](core, lnc.SBUF, 0x81, 2, 2)
			part := must(bytes.Columns(1, 3))
			check(lnc.TensorTensor(core, part, part, ones, weft.Xor))
			check(prints(elements(bytes), "[-128 1 1 -128 1 1]"))

			expect.Error(t, lnc.TensorTensor(core, sbuf(core, 2, 2), ones, ones, weft.Or), nil, "dst holds float32", "or needs integers")
			expect.Error(t, lnc.TensorTensor(core, ones, ones, tile[int16](core, lnc.SBUF, 2, 2), weft.And), nil, "b int16", "one width")
		})
	}
}

func TestLocalInstructionsOnLongViews(t *testing.T) {
	const width = 2500 // more than is converted at once
	oneCore(t, unchecked, func(core *lnc.Core) {
		counts, floats := tile[int16](core, lnc.SBUF, 3, width), sbuf(core, 3, 2*width+1)
		for i := range 3 * width {
			counts.Row(i / width)[i%width] = int16(i)
		}
		left, right := must(floats.Columns(0, width)), must(floats.Columns(width+1, 2*width+1))
		check(lnc.DMACopy(core, left, counts))
		check(lnc.TensorTensor(core, right, left, counts, weft.Add))
		check(lnc.TensorTensor(core, left, left, right, weft.Add))
		for i := range 3 * width {
			row, column := floats.Row(i/width), i%width
			if row[column] != float32(3*i) || row[width] != 0 || row[width+1+column] != float32(2*i) {
				t.Errorf("element %d: left %v, gap %v, right %v", i, row[column], row[width], row[width+1+column])
				return
			}
		}
	})
}

func TestLocalViolations(t *testing.T) {
	oneCore(t, checked, func(core *lnc.Core) {
		x, psum, hbm := sbuf(core, 2, 3), tile[float32](core, lnc.PSUM, 2, 3), tile[float32](core, lnc.PrivateHBM, 2, 3)
		left, right := must(x.Columns(0, 2)), must(x.Columns(1, 3))
		for words, err := range map[string]error{
			"does not reach PSUM":           lnc.DMACopy(core, x, psum),
			"dst has 4 and src has 6":       lnc.DMACopy(core, left, hbm),
			"dst overlaps src":              lnc.DMACopy(core, left, right),
			"all must be in SBUF or PSUM":   lnc.TensorTensor(core, x, x, hbm, weft.Add),
			"both in PSUM":                  lnc.TensorTensor(core, x, psum, psum, weft.Add),
			"no operation avg":              lnc.TensorTensor(core, x, x, x, weft.Avg),
			"unknown operation":             lnc.TensorTensor(core, x, x, x, 9),
			"partition counts differ":       lnc.TensorTensor(core, x, x, sbuf(core, 3, 2), weft.Add),
			"elements per partition differ": lnc.TensorTensor(core, left, x, x, weft.Add),
			"dst overlaps b":                lnc.TensorTensor(core, left, left, right, weft.Add),
			"b is the zero Tile":            lnc.TensorTensor(core, x, x, lnc.Tile[int]{}, weft.Add),
		} {
			expect.Error(t, err, nil, words)
		}
		expect.NoError(t, lnc.TensorTensor(core, psum, psum, x, weft.Add))
	})
}

func TestMemsetAndTensorCopy(t *testing.T) {
	for _, opts := range bothModes {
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
