package benchjob

import (
	"errors"
	"fmt"
	"math"
)

const maxSizes = 4096

// Sizes steps from first to at most last: by adding step, or if that is zero by multiplying with factor.
func Sizes(first, last, step int64, factor float64) ([]int64, error) {
	switch {
	case first > last:
		return nil, fmt.Errorf("the smallest size, %d, is above the largest, %d", first, last)
	case step == 0 && first < last && (math.IsNaN(factor) || factor <= 1):
		return nil, errors.New("the step factor must be above 1")
	}
	sizes := []int64{first}
	for size := first; size < last; sizes = append(sizes, size) {
		next := math.Floor(float64(size) * factor)
		switch {
		case step > last-size, step == 0 && (next > float64(last) || next >= math.MaxInt64):
			return sizes, nil
		case len(sizes) == maxSizes:
			return nil, fmt.Errorf("that is more than %d sizes: take larger steps", maxSizes)
		case step > 0:
			size += step
		case size == 0:
			size = 1
		default:
			size = max(size+1, int64(next))
		}
	}
	return sizes, nil
}
