package npy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/weftfabric/weft/internal/sysmem"
)

// Load reads the file at path, which may be a pipe. Its errors name the file.
func Load(path string) (*Array, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s: this is a folder, not a .npy file", path)
	}
	size := unknownSize
	if info.Mode().IsRegular() {
		size = info.Size()
	}
	a, err := read(f, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

const unknownSize int64 = -1

// read takes the file's size so that a header which overstates the data allocates nothing.
func read(r io.Reader, size int64) (*Array, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	want, err := h.dataBytes()
	if err != nil {
		return nil, err
	}
	truncated := func(have int64) error {
		return fmt.Errorf("truncated: shape %v of %v needs %d bytes of data, and the file has %d", h.shape, h.dtype, want, have)
	}
	if have := size - int64(h.length); size != unknownSize && have < int64(want) {
		return nil, truncated(have)
	}
	a, err := New(h.dtype, h.shape)
	if err != nil {
		return nil, err
	}
	have, err := io.ReadFull(r, a.Data)
	if endOfFile(err) {
		return nil, truncated(int64(have))
	} else if err != nil {
		return nil, err
	}
	if err := checkEnd(r, &h); err != nil {
		return nil, err
	}
	if h.bigEndian != cpu.IsBigEndian {
		swapBytes(a.Data, h.dtype.Size)
	}
	if h.fortran && len(h.shape) > 1 && want > 0 {
		return a.fromFortran()
	}
	return a, nil
}

// checkEnd refuses bytes after the data, which nothing would compare.
func checkEnd(r io.Reader, h *header) error {
	var next [len(magic)]byte
	n, err := io.ReadFull(r, next[:])
	switch {
	case string(next[:n]) == magic:
		return errors.New("the file holds more than one array: save each to a file of its own")
	case n > 0:
		return fmt.Errorf("the file holds more data than its header's shape %v of %v accounts for", h.shape, h.dtype)
	case !endOfFile(err):
		return err
	}
	return nil
}

// New returns an array of zeros, or an error if there is not the memory for it.
func New(dtype DType, shape Shape) (*Array, error) {
	bytes, err := (&header{dtype: dtype, shape: shape}).dataBytes()
	if err != nil {
		return nil, err
	}
	p, err := sysmem.Aligned(bytes)
	if err != nil {
		return nil, fmt.Errorf("shape %v of %v: %w", shape, dtype, err)
	}
	return &Array{DType: dtype, Shape: shape, Data: unsafe.Slice((*byte)(p), bytes)}, nil
}

// fromFortran reorders data in which the first axis varies fastest.
func (a *Array) fromFortran() (*Array, error) {
	c, err := New(a.DType, a.Shape)
	if err != nil {
		return nil, err
	}
	size := a.DType.Size
	index, steps := make([]int, len(a.Shape)), make([]int, len(a.Shape))
	step := size
	for axis, n := range a.Shape {
		steps[axis], step = step, step*n
	}
	from := 0
	for element := range slices.Chunk(c.Data, size) {
		copy(element, a.Data[from:])
		for axis, n := range slices.Backward(a.Shape) {
			from += steps[axis]
			index[axis]++
			if index[axis] < n {
				break
			}
			index[axis], from = 0, from-n*steps[axis]
		}
	}
	return c, nil
}
