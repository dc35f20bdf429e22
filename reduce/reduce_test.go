package reduce_test

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/reduce"
)

// checkType uses values that tell each type from every other of its size.
func checkType[T reduce.Element](t *testing.T, x, y T, results map[reduce.Op]T) {
	t.Helper()
	for op, want := range results {
		for _, n := range []int{0, 1, 33, kernel.DirectBytes / int(unsafe.Sizeof(x)), 9000} {
			dst := make([]T, n)
			err := reduce.Into(dst, slices.Repeat([]T{x}, n), slices.Repeat([]T{y}, n), op)
			if err != nil || !slices.Equal(dst, slices.Repeat([]T{want}, n)) {
				t.Errorf("%v of %d %T: %v, %v; want %v", op, n, x, dst[:min(n, 3)], err, want)
			}
		}
	}
}

func checkInteger[T int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | uint](t *testing.T) {
	t.Helper()
	checkType(t, ^T(0), 3, map[reduce.Op]T{reduce.Add: 2, reduce.Max: max(^T(0), 3), reduce.Min: min(^T(0), 3), reduce.Prod: ^T(2)})
	x, y := ^T(0x35), T(0x53)
	checkType(t, x, y, map[reduce.Op]T{reduce.And: x & y, reduce.Or: x | y, reduce.Xor: x ^ y})
	for _, n := range []int{0, 1, 9000} {
		s := make([]T, n)
		expect.Error(t, reduce.Into(s, s, s, reduce.Avg), nil, "avg needs floating-point elements")
	}
}

func checkFloat[T reduce.Element](t *testing.T, from func(float32) T, large float32) {
	t.Helper()
	bitwise := []reduce.Op{reduce.And, reduce.Or, reduce.Xor}
	for _, op := range bitwise {
		for _, n := range []int{0, 1, 9000} {
			s := make([]T, n)
			expect.Error(t, reduce.Into(s, s, s, op), nil, op.String()+" needs integer elements, not ", "float")
		}
	}
	for _, pair := range [][2]float32{{-1, 3}, {large, large}, {1, 1.25}} {
		x, y := pair[0], pair[1]
		results := map[reduce.Op]T{
			reduce.Add: from(x + y), reduce.Max: from(max(x, y)), reduce.Min: from(min(x, y)), reduce.Avg: from((x + y) / 2), reduce.Prod: from(x * y),
		}
		if checked := len(results) + len(bitwise); checked != len(kernel.Ops()) {
			t.Fatalf("%d operations are exported and checked, want %v", checked, kernel.Ops())
		}
		if x == large { // its square may be a NaN
			delete(results, reduce.Prod)
		}
		checkType(t, from(x), from(y), results)
	}
}

func TestIntoEveryType(t *testing.T) {
	checkFloat(t, func(f float32) float64 { return float64(f) }, 1e30)
	checkFloat(t, func(f float32) float32 { return f }, 1e30)
	checkFloat(t, reduce.NewFloat16, 60000)
	checkFloat(t, reduce.NewBFloat16, 1e30)
	checkFloat(t, reduce.NewFloat8E4M3, 192)
	checkFloat(t, reduce.NewFloat8E4M3FN, 192)
	checkFloat(t, reduce.NewFloat8E5M2, 32768)
	for _, check := range []func(*testing.T){
		checkInteger[int8], checkInteger[int16], checkInteger[int32], checkInteger[int64], checkInteger[int],
		checkInteger[uint8], checkInteger[uint16], checkInteger[uint32], checkInteger[uint64], checkInteger[uint],
	} {
		check(t)
	}
}

func TestIntoBeyondTheCaches(t *testing.T) {
	if testing.Short() {
		t.Skip("needs 64 MiB")
	}
	const n = 4<<20 + 3
	dst, src := make([]uint64, n), make([]uint64, n+1)
	for i := range src {
		src[i] = uint64(i)
	}
	expect.NoError(t, reduce.Into(dst[1:], src[1:n], src[2:], reduce.Add))
	for i, got := range dst[1:] {
		if want := uint64(2*i + 3); got != want {
			t.Fatalf("element %d is %d, want %d", i, got, want)
		}
	}
}

func TestOverlap(t *testing.T) {
	for _, n := range []int{1, 5, kernel.DirectBytes + 1} {
		checkOverlap[int8](t, n)
		checkOverlap[int32](t, n)
		checkOverlap[float64](t, n)
	}
}

func checkOverlap[T int8 | int32 | float64](t *testing.T, n int) {
	for _, start := range []int{0, 1, 2, n, n + 1, n + 2, 2 * n, 2*n + 1, 2*n + 2} {
		memory, other := make([]T, 3*n+2), slices.Repeat([]T{1}, n)
		dst, src := memory[n+1:][:n], memory[start:][:n]
		var want error
		if distance := max(start-n-1, n+1-start); 0 < distance && distance < n {
			want = reduce.ErrOverlap
		}
		for _, err := range []error{reduce.Into(dst, src, other, reduce.Max), reduce.Into(dst, other, src, reduce.Max)} {
			if !errors.Is(err, want) || (err == nil) != slices.Equal(dst, other) {
				t.Errorf("%d %T, source at %d: dst begins %v and error %v, want error %v", n, dst[0], start-n-1, dst[0], err, want)
			}
		}
		expect.NoError(t, reduce.Into(dst[:0], src[:0], nil, reduce.Add))
	}
}

func TestBadArguments(t *testing.T) {
	dst, src := []float32{7, 7, 7, 7}, []float32{1, 2, 3, 4}
	halves := reduce.AsFloat16(unsafe.Slice((*uint16)(unsafe.Pointer(&dst[0])), 8))
	for want, err := range map[string]error{
		"dst has 4 elements, a 3 and b 4": reduce.Into(dst, src[:3], src, reduce.Add),
		"dst has 4 elements, a 4 and b 0": reduce.Into(dst, src, nil, reduce.Add),
		"dst has 2 elements, a 4 and b 4": reduce.Into(dst[:2], src, src, reduce.Add),
		"Min, Avg, Prod, And, Or or Xor":  reduce.Into(dst, src, src, reduce.Op(len(kernel.Ops()))),
		"unknown operation Op(255)":       reduce.Into[int](nil, nil, nil, 255),
		"dst has 4 elements and src 8":    reduce.Widen(dst, halves),
		"dst has 8 elements and src 4":    reduce.Narrow(halves, src),
		"dst overlaps":                    reduce.Widen(dst[:2], halves[3:5]),
		"overlaps a source":               reduce.Narrow(halves[:4], dst),
	} {
		expect.Error(t, err, nil, want)
	}
	if !slices.Equal(dst, []float32{7, 7, 7, 7}) {
		t.Errorf("a failed call left %v", dst)
	}
	expect.NoError(t, reduce.Widen(dst[:2], halves[4:6])) // adjacent
}

func TestUnknownKernel(t *testing.T) {
	const unknown = "abacus"
	if os.Getenv("WEFT_KERNEL") != unknown {
		child := exec.Command(os.Args[0], "-test.run=^TestUnknownKernel$")
		child.Env = append(os.Environ(), "WEFT_KERNEL="+unknown)
		output, err := child.CombinedOutput()
		if _, ran := errors.AsType[*exec.ExitError](err); ran {
			t.Fatalf("%v\n%s", err, output)
		} else if err != nil {
			t.Skipf("cannot start this program again, as under an emulator: %v", err)
		}
		return
	}
	dst, src, halves := []float32{7}, []float32{1}, make([]reduce.Float16, 1)
	for _, err := range []error{reduce.Into(dst, src, src, reduce.Add), reduce.Widen(dst, halves), reduce.Narrow(halves, src)} {
		if err == nil || !strings.Contains(err.Error(), unknown) || dst[0] != 7 || halves[0].Bits() != 0 {
			t.Errorf("got %v, %v and error %v", dst, halves, err)
		}
	}
}

func TestNoAllocation(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		var floats [4096]float32
		var halves [4096]reduce.BFloat16
		err := errors.Join(
			reduce.Into(floats[:8], floats[8:16], floats[16:24], reduce.Add),
			reduce.Into(floats[:], floats[:], floats[:], reduce.Min),
			reduce.Narrow(halves[:], floats[:]),
			reduce.Widen(floats[:], halves[:]),
		)
		expect.NoError(t, err)
	})
	if allocations != 0 {
		t.Errorf("%v allocations, want none", allocations)
	}
}

type narrow[B uint8 | uint16] interface {
	reduce.NarrowFloat
	Bits() B
	Float32() float32
	String() string
}

// checkFormat takes the bits and value of the largest finite number, and the value of the smallest.
func checkFormat[B uint8 | uint16, T narrow[B]](t *testing.T, from func(float32) T, fromBits func(B) T, as func([]B) []T, top B, largest, smallest float32) {
	t.Helper()
	if fromBits(top).Float32() != largest || fromBits(1).Float32() != smallest || from(-1.5).String() != "-1.5" {
		t.Errorf("%T spans %v to %v, want %v to %v", from(0), fromBits(1), fromBits(top), smallest, largest)
	}
	// Every value survives a round trip, and every midpoint goes to the even neighbour.
	var floats []float32
	var want []B
	for bits := B(0); bits < top; bits++ {
		low, high := fromBits(bits).Float32(), fromBits(bits+1).Float32()
		middle := low + (high-low)/2
		floats = append(floats, low, math.Nextafter32(middle, low), middle, math.Nextafter32(middle, high))
		want = append(want, bits, bits, bits+bits&1, bits+1)
	}
	floats, want = append(floats, float32(math.Inf(1)), math.MaxFloat32), append(want, top+1, top+1)
	got := make([]B, len(want))
	expect.NoError(t, reduce.Narrow(as(got), floats))
	for i, f := range floats {
		if got[i] != want[i] || from(f).Bits() != want[i] || from(-f).Bits() != want[i]|^(^B(0)>>1) {
			t.Fatalf("%T of ±%g is %#x and %#x, or %#x in a slice; want %#x", from(f), f, from(f).Bits(), from(-f).Bits(), got[i], want[i])
		}
	}
	for _, bits := range []uint32{0x7F800001, 0x7FC00000, 0xFFFFFFFF} {
		if nan := from(math.Float32frombits(bits)); nan.String() != "NaN" {
			t.Errorf("%T of the NaN %#x is %v", nan, bits, nan)
		}
	}
	if view := as(got[:1]); len(view) != 1 || cap(view) != cap(got) || as(nil) != nil {
		t.Errorf("a view of %T has length %d and capacity %d", from(0), len(view), cap(view))
	}
}

func TestFormats(t *testing.T) {
	checkFormat(t, reduce.NewFloat16, reduce.Float16FromBits, reduce.AsFloat16[uint16], 0x7BFF, 65504, 0x1p-24)
	checkFormat(t, reduce.NewBFloat16, reduce.BFloat16FromBits, reduce.AsBFloat16[uint16], 0x7F7F, 0x1.FEp127, 0x1p-133)
	checkFormat(t, reduce.NewFloat8E4M3, reduce.Float8E4M3FromBits, reduce.AsFloat8E4M3[uint8], 0x77, 240, 0x1p-9)
	checkFormat(t, reduce.NewFloat8E4M3FN, reduce.Float8E4M3FNFromBits, reduce.AsFloat8E4M3FN[uint8], 0x7E, 448, 0x1p-9)
	checkFormat(t, reduce.NewFloat8E5M2, reduce.Float8E5M2FromBits, reduce.AsFloat8E5M2[uint8], 0x7B, 57344, 0x1p-16)
}
