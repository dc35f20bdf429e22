package npy

import (
	"fmt"
	"slices"

	"golang.org/x/sys/cpu"
)

// Read fills dst with the elements from start on, in C order and in this machine's byte order, however the file has them.
func (a *Array) Read(dst []byte, start int) error {
	switch {
	case len(dst) == 0:
	case a.fortran != nil:
		a.readFortran(dst, start)
	default:
		if n, err := a.data.ReadAt(dst, int64(start)*int64(a.DType.Size)); n < len(dst) && endOfFile(err) {
			return fmt.Errorf("%s: the file was truncated while it was being read", a.Name)
		} else if n < len(dst) {
			return fmt.Errorf("%s: %w", a.Name, err)
		}
	}
	if a.bigEndian != cpu.IsBigEndian {
		swapBytes(dst, a.DType.Size)
	}
	return nil
}

func (a *Array) readFortran(dst []byte, start int) {
	index, steps := a.fortran.Index(start), make([]int, len(a.fortran))
	from, step := 0, a.DType.Size
	for axis, n := range a.fortran {
		from += index[axis] * step
		steps[axis], step = step, step*n
	}
	for element := range slices.Chunk(dst, a.DType.Size) {
		copy(element, a.held[from:])
		for axis, n := range slices.Backward(a.fortran) {
			from += steps[axis]
			index[axis]++
			if index[axis] < n {
				break
			}
			index[axis], from = 0, from-n*steps[axis]
		}
	}
}
