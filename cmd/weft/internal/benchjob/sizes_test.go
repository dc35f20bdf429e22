package benchjob

import (
	"math"
	"slices"
	"testing"
)

func TestSizes(t *testing.T) {
	for _, c := range []struct {
		first, last, step int64
		factor            float64
		want              []int64 // nil for an error
	}{
		{8, 64, 0, 2, []int64{8, 16, 32, 64}},
		{8, 127, 0, 4, []int64{8, 32}},
		{0, 4, 0, 2, []int64{0, 1, 2, 4}},
		{1, 6, 0, 1.5, []int64{1, 2, 3, 4, 6}},
		{8, 8, 0, 1, []int64{8}},
		{10, 35, 10, 2, []int64{10, 20, 30}},
		{1 << 62, math.MaxInt64, 0, 2, []int64{1 << 62}},
		{8, 64, math.MaxInt64, 2, []int64{8}},
		{8, 64, 0, math.Inf(1), []int64{8}},
		{64, 8, 0, 2, nil},
		{8, 64, 0, 1, nil},
		{8, 64, 0, math.NaN(), nil},
		{1, 1 << 30, 1, 2, nil},
	} {
		if got, err := Sizes(c.first, c.last, c.step, c.factor); !slices.Equal(got, c.want) || (err == nil) != (c.want != nil) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}
