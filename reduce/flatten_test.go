package reduce_test

import (
	"slices"
	"structs"
	"testing"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/reduce"
)

type (
	bin         struct{ G, H float64 }
	meters      float64
	gradient    reduce.BFloat16
	foreignHalf uint16
)

func (m meters) Float32() float32    { return float32(m) }
func (foreignHalf) Float32() float32 { return 0 }

func checkFlat[N reduce.Element, T any](t *testing.T, s []T, want ...N) {
	t.Helper()
	got, err := reduce.Flatten[N](s)
	if err != nil || !slices.Equal(got, want) || unsafe.Pointer(&got[0]) != unsafe.Pointer(&s[0]) {
		t.Errorf("%T flattens to %v, %v; want %v in the same memory", s, got, err, want)
	}
}

func TestFlatten(t *testing.T) {
	type nested struct {
		_ structs.HostLayout
		bin
		rows   [2][1]bin
		length meters
	}
	checkFlat[float64](t, []bin{{1, 2}, {3, 4}}, 1, 2, 3, 4)
	checkFlat[float64](t, []nested{{bin: bin{1, 2}, rows: [2][1]bin{{{3, 4}}, {{5, 6}}}, length: 7}}, 1, 2, 3, 4, 5, 6, 7)
	checkFlat[uint8](t, [][3]byte{{1, 2, 3}, {4, 5, 6}}, 1, 2, 3, 4, 5, 6)
	checkFlat[int64](t, []time.Duration{5, 6}, 5, 6)
	checkFlat(t, []int{5, 6}, 5, 6)
	one, two := reduce.NewBFloat16(1), reduce.NewBFloat16(2)
	checkFlat(t, []struct {
		reduce.BFloat16
		G gradient
	}{{one, gradient(two)}}, one, two)
}

func TestFlattenReachesOnlyWhatTheSliceDoes(t *testing.T) {
	bins := make([]bin, 8)
	for _, s := range [][]bin{nil, {}, bins, bins[1:3], bins[1:3:3], bins[2:2:5], bins[8:]} {
		got, err := reduce.Flatten[float64](s)
		if err != nil || len(got) != 2*len(s) || cap(got) != 2*cap(s) || (got == nil) != (s == nil) {
			t.Errorf("length %d and capacity %d became %d and %d, %v", len(s), cap(s), len(got), cap(got), err)
		}
	}
}

func refusal[N reduce.Element, T any]() error {
	_, err := reduce.Flatten[N, T](nil)
	return err
}

func TestFlattenRefusals(t *testing.T) {
	type (
		counted struct {
			Sum   float64
			Count uint8
		}
		trailing struct {
			X   float64
			End struct{}
		}
		aligned struct {
			A uint8
			_ [0]uint32
			B [4]uint8
		}
		lookalike struct{ half uint16 }
	)
	for want, err := range map[string]error{
		"reduce_test.bin to float32: field G has type float64": refusal[float32, bin](),
		"field Count has type uint8":                           refusal[float64, counted](),
		"field Rows[0].Count has type uint8":                   refusal[float64, struct{ Rows [2]counted }](),
		"element [0].G has type float64":                       refusal[int64, [2]bin](),
		"field Next has type *float64":                         refusal[float64, struct{ Next *float64 }](),
		"field S has type []float64":                           refusal[float64, struct{ S []float64 }](),
		"the element has type *reduce_test.bin":                refusal[float64, *bin](),
		"the element has type error":                           refusal[uint64, error](),
		"has type bool":                                        refusal[uint8, bool](),
		"to int64: the element has type int":                   refusal[int64, int](),
		"has type uintptr":                                     refusal[uint, uintptr](),
		"field Z has type complex128":                          refusal[float64, struct{ Z complex128 }](),
		"padding after field End":                              refusal[float64, trailing](),
		"padding after field In.A":                             refusal[uint8, struct{ In aligned }](),
		"struct {} to int8: its size is zero":                  refusal[int8, struct{}](),
		"[0]int8 to int8: its size is zero":                    refusal[int8, [0]int8](),
		"to uint16: field X has type reduce.Float16":           refusal[uint16, struct{ X reduce.Float16 }](),
		"to reduce.BFloat16: field X has type reduce.Float16":  refusal[reduce.BFloat16, struct{ X reduce.Float16 }](),
		"to reduce.Float16: field X has type uint16":           refusal[reduce.Float16, struct{ X uint16 }](),
		"field half has type uint16":                           refusal[reduce.Float16, lookalike](),
		"to uint16: the element has type reduce_test.gradient": refusal[uint16, gradient](),
		"has type reduce.Float8E4M3FN":                         refusal[reduce.Float8E4M3, reduce.Float8E4M3FN](),
		"foreignHalf, whose Float32 method":                    refusal[uint16, [2]foreignHalf](),
	} {
		expect.Error(t, err, nil, want)
	}
	checkFlat[uint16](t, []lookalike{{half: 7}}, 7)
}

func TestFlattenDoesNotAllocate(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		var bins [4]bin
		if got, err := reduce.Flatten[float64](bins[:]); len(got) != 8 || err != nil {
			t.Errorf("got %d numbers, %v", len(got), err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
