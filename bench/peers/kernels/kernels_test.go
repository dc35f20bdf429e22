//go:build cgo

package kernels

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
	"github.com/x448/float16"

	"github.com/weftfabric/weft/bench/peers/internal/stats"
	"github.com/weftfabric/weft/reduce"
)

// contender does the work that many times.
type contender func(repeats int)

// timeBoth times the two in alternate rounds of about a millisecond, so that both meet the same noise.
// It reports median times, Weft's bytes of dst per second, and the median of rival time over Weft's.
func timeBoth(b *testing.B, bytes int, weft, rival contender) {
	clock := func(run contender, repeats int) float64 {
		start := time.Now()
		run(repeats)
		return float64(time.Since(start)) / float64(repeats)
	}
	calibrate := func(run contender) int {
		run(1)
		return 1 + int(float64(time.Millisecond)/clock(run, 1+64<<10/bytes))
	}
	ourRepeats, theirRepeats := calibrate(weft), calibrate(rival)
	var ours, theirs, ratios []float64
	for b.Loop() {
		x, y := clock(weft, ourRepeats), clock(rival, theirRepeats)
		ours, theirs, ratios = append(ours, x), append(theirs, y), append(ratios, y/x)
	}
	b.ReportMetric(stats.Median(ours), "ns/op")
	b.ReportMetric(stats.Median(theirs), "rival-ns/op")
	b.ReportMetric(float64(bytes)/stats.Median(ours), "GB/s")
	b.ReportMetric(stats.Median(ratios), "speedup")
}

// operands returns a destination and two sources of random values.
func operands[T any](bytes int, from func(float32) T) (dst, x, y []T) {
	random := rand.New(rand.NewPCG(1, 2))
	n := bytes / int(unsafe.Sizeof(x[0]))
	dst, x, y = make([]T, n), make([]T, n), make([]T, n)
	for i := range n {
		x[i], y[i] = from(float32(20*random.NormFloat64())), from(float32(20*random.NormFloat64()))
	}
	return dst, x, y
}

func plain[T cNumber](f float32) T { return T(f) }

// add is Weft's contender.
func add[T reduce.Element](b *testing.B, dst, x, y []T) contender {
	return func(repeats int) {
		for range repeats {
			if err := reduce.Into(dst, x, y, reduce.Add); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// checkSameResult runs each contender once on the same contents of dst, and compares what they leave there.
func checkSameResult[T comparable](b *testing.B, dst []T, weft, rival contender) {
	before := slices.Clone(dst)
	weft(1)
	ours := slices.Clone(dst)
	copy(dst, before)
	rival(1)
	if !slices.Equal(ours, dst) || slices.Equal(ours, before) {
		b.Fatal("the results differ, or there are none")
	}
}

// versus checks that the two give the same dst, and times them.
func versus[T comparable](b *testing.B, dst []T, weft, rival contender) {
	checkSameResult(b, dst, weft, rival)
	timeBoth(b, len(dst)*int(unsafe.Sizeof(dst[0])), weft, rival)
}

func eachSize(b *testing.B, name string, sizes []int, run func(b *testing.B, bytes int)) {
	for _, bytes := range sizes {
		b.Run(fmt.Sprintf("%s/size=%d", name, bytes), func(b *testing.B) { run(b, bytes) })
	}
}

var sizes = []int{32, 128, 512, 4 << 10, 64 << 10, 1 << 20, 8 << 20, 64 << 20}

// BenchmarkVek has vek's Add_Into as the rival with three slices, and its Add_Inplace with two.
func BenchmarkVek(b *testing.B) {
	versusVek(b, "float32", func(dst, x, y []float32, repeats int) {
		for range repeats {
			vek32.Add_Into(dst, x, y)
		}
	}, func(x, y []float32, repeats int) {
		for range repeats {
			vek32.Add_Inplace(x, y)
		}
	})
	versusVek(b, "float64", func(dst, x, y []float64, repeats int) {
		for range repeats {
			vek.Add_Into(dst, x, y)
		}
	}, func(x, y []float64, repeats int) {
		for range repeats {
			vek.Add_Inplace(x, y)
		}
	})
}

func versusVek[T float32 | float64](b *testing.B, name string, into func(dst, x, y []T, repeats int), inPlace func(x, y []T, repeats int)) {
	eachSize(b, "type="+name+"/form=into", sizes, func(b *testing.B, bytes int) {
		dst, x, y := operands(bytes, plain[T])
		versus(b, dst, add(b, dst, x, y), func(repeats int) { into(dst, x, y, repeats) })
	})
	eachSize(b, "type="+name+"/form=inplace", sizes, func(b *testing.B, bytes int) {
		_, x, y := operands(bytes, plain[T])
		versus(b, x, add(b, x, x, y), func(repeats int) { inPlace(x, y, repeats) })
	})
}

// BenchmarkC has a C loop built with -O3 -march=native as the rival.
func BenchmarkC(b *testing.B) {
	versusC[float32](b)
	versusC[float64](b)
	versusC[int8](b)
	versusC[int16](b)
	versusC[int32](b)
	versusC[int64](b)
}

func versusC[T cNumber](b *testing.B) {
	eachSize(b, fmt.Sprintf("type=%T", *new(T)), sizes[3:], func(b *testing.B, bytes int) {
		dst, x, y := operands(bytes, plain[T])
		versus(b, dst, add(b, dst, x, y), func(repeats int) { addInC(dst, x, y, repeats) })
	})
}

const narrowBytes = 64 << 10

// BenchmarkFloat32 has Weft's own float32 addition of as many bytes as the rival.
func BenchmarkFloat32(b *testing.B) {
	versusFloat32(b, "float16", reduce.NewFloat16)
	versusFloat32(b, "bfloat16", reduce.NewBFloat16)
}

type narrow interface {
	reduce.NarrowFloat
	Float32() float32
}

func versusFloat32[T narrow](b *testing.B, name string, from func(float32) T) {
	eachSize(b, "type="+name, []int{narrowBytes, 1 << 20, 8 << 20}, func(b *testing.B, bytes int) {
		dst, x, y := operands(bytes, from)
		weft := add(b, dst, x, y)
		checkSameResult(b, dst, weft, func(int) {
			for i := range dst {
				dst[i] = from(x[i].Float32() + y[i].Float32())
			}
		})
		dst32, x32, y32 := operands(bytes, plain[float32])
		timeBoth(b, bytes, weft, add(b, dst32, x32, y32))
	})
}

// BenchmarkX448 has a loop over x448/float16 as the rival.
func BenchmarkX448(b *testing.B) {
	dst, x, y := operands(narrowBytes, float16.Fromfloat32)
	weft := add(b, reduce.AsFloat16(dst), reduce.AsFloat16(x), reduce.AsFloat16(y))
	versus(b, dst, weft, func(repeats int) {
		for range repeats {
			for i := range dst {
				dst[i] = float16.Fromfloat32(x[i].Float32() + y[i].Float32())
			}
		}
	})
}

// BenchmarkTable has a lookup of each sum in a 64 KiB table as the rival.
func BenchmarkTable(b *testing.B) {
	versusTable(b, "float8_e4m3", reduce.NewFloat8E4M3, reduce.AsFloat8E4M3[uint8])
	versusTable(b, "float8_e4m3fn", reduce.NewFloat8E4M3FN, reduce.AsFloat8E4M3FN[uint8])
	versusTable(b, "float8_e5m2", reduce.NewFloat8E5M2, reduce.AsFloat8E5M2[uint8])
}

type float8 interface {
	narrow
	Bits() uint8
}

func versusTable[T float8](b *testing.B, name string, from func(float32) T, view func([]uint8) []T) {
	var table [1 << 16]uint8
	for i := range table {
		pair := view([]uint8{uint8(i >> 8), uint8(i)})
		table[i] = from(pair[0].Float32() + pair[1].Float32()).Bits()
	}
	eachSize(b, "type="+name, []int{narrowBytes}, func(b *testing.B, bytes int) {
		dst, x, y := operands(bytes, func(f float32) uint8 { return from(f).Bits() })
		weft := add(b, view(dst), view(x), view(y))
		versus(b, dst, weft, func(repeats int) {
			for range repeats {
				lookUp(&table, dst, x, y)
			}
		})
	})
}

//go:noinline
func lookUp(table *[1 << 16]uint8, dst, x, y []uint8) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] = table[uint(x[i])<<8|uint(y[i])]
	}
}
