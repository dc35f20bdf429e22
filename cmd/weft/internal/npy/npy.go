// Package npy reads and writes NumPy's .npy files, versions 1 to 3, whose elements are plain numbers or raw bytes.
//
// The npyio module does not serve here: it refuses version 3, and trusts the lengths in a header.
package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

const magic = "\x93NUMPY"

// Kind is NumPy's letter for a family of element types.
type Kind byte

// The kinds that this package reads. ml_dtypes saves most of its floats as Raw.
const (
	Float    Kind = 'f'
	Signed   Kind = 'i'
	Unsigned Kind = 'u'
	Raw      Kind = 'V'
)

// DType is an element type, apart from its byte order.
type DType struct {
	Kind Kind
	Size int // bytes: 1, 2, 4 or 8
}

// String returns NumPy's short form, such as f4 or V2.
func (d DType) String() string { return fmt.Sprintf("%c%d", d.Kind, d.Size) }

// Shape is the length of each axis. A single number has no axes.
type Shape []int

// String writes the shape as Python does.
func (s Shape) String() string {
	if len(s) == 1 {
		return fmt.Sprintf("(%d,)", s[0])
	}
	return strings.NewReplacer("[", "(", " ", ", ", "]", ")").Replace(fmt.Sprint([]int(s)))
}

// Index returns the position of the i-th element in C order.
func (s Shape) Index(i int) []int {
	index := make([]int, len(s))
	for axis, n := range slices.Backward(s) {
		index[axis], i = i%n, i/n
	}
	return index
}

// Array holds its elements in C order and in this machine's byte order, however the file had them.
type Array struct {
	DType DType
	Shape Shape
	Data  []byte
}

// Len returns the number of elements.
func (a *Array) Len() int { return len(a.Data) / a.DType.Size }

// Write writes the array as numpy.save does on a little-endian machine.
func (a *Array) Write(w io.Writer) error {
	order, data := "<", a.Data
	if a.DType.Size == 1 || a.DType.Kind == Raw {
		order = "|"
	}
	if cpu.IsBigEndian {
		data = slices.Clone(data)
		swapBytes(data, a.DType.Size)
	}
	text := fmt.Sprintf("{'descr': '%s%v', 'fortran_order': False, 'shape': %v, }", order, a.DType, a.Shape)
	const prefix, alignment = len(magic) + 4, 64
	text += strings.Repeat(" ", -(prefix+len(text)+1)&(alignment-1)) + "\n"
	head := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(head, text...)); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

func swapBytes(data []byte, size int) {
	for element := range slices.Chunk(data, size) {
		slices.Reverse(element)
	}
}
