package fold

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/minifloat"
)

// Piece is a run of elements in this machine's byte order.
type Piece struct {
	Type kernel.Type
	Data []byte
}

// NewPiece returns n zeros.
func NewPiece(t kernel.Type, n int) Piece { return Piece{t, calls.Buffer(n * t.Size())} }

// Len returns the number of elements.
func (p Piece) Len() int { return len(p.Data) / p.Type.Size() }

// First returns the first n elements.
func (p Piece) First(n int) Piece { return Piece{p.Type, p.Data[:n*p.Type.Size()]} }

// Bits returns the bit pattern of element i.
func (p Piece) Bits(i int) uint64 { return calls.Bits(p.Type, p.Data, i) }

// Set gives element i the low bits of a pattern.
func (p Piece) Set(i int, bits uint64) {
	switch p.Type.Size() {
	case 1:
		p.Data[i] = byte(bits)
	case 2:
		binary.NativeEndian.PutUint16(p.Data[2*i:], uint16(bits))
	case 4:
		binary.NativeEndian.PutUint32(p.Data[4*i:], uint32(bits))
	default:
		binary.NativeEndian.PutUint64(p.Data[8*i:], bits)
	}
}

func (p Piece) pointer() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(p.Data)) }

// Convert sets dst to src. Floats round once to nearest even, and integers wrap. It does not make integers of floats.
func Convert(dst, src Piece) {
	to, from, n := dst.Type, src.Type, src.Len()
	switch {
	case to == from:
		copy(dst.Data, src.Data)
	case to == kernel.Float32 && from.Narrow():
		kernel.Widen(from, dst.pointer(), src.pointer(), n)
	case from == kernel.Float32 && to.Narrow():
		kernel.Narrow(to, dst.pointer(), src.pointer(), n)
	default:
		for i := range n {
			dst.Set(i, convert(to, from, src.Bits(i)))
		}
	}
}

func convert(to, from kernel.Type, bits uint64) uint64 {
	switch {
	case from.Float() || to == kernel.Float64:
		return Encode(to, Value(from, bits))
	case to.Float() && from.Signed(): // not by way of float64, which would round twice
		return to.Encode32(float32(Integer(from, bits)))
	case to.Float():
		return to.Encode32(float32(bits))
	case from.Signed():
		return uint64(Integer(from, bits))
	}
	return bits
}

// Integer returns the value of an element of a signed type.
func Integer(t kernel.Type, bits uint64) int64 {
	unused := 64 - 8*t.Size()
	return int64(bits) << unused >> unused
}

// Value returns an element of any type as a float64.
func Value(t kernel.Type, bits uint64) float64 {
	switch {
	case t.Float():
		return t.Decode(bits)
	case t.Signed():
		return float64(Integer(t, bits))
	}
	return float64(bits)
}

// Encode rounds v once to the float t.
func Encode(t kernel.Type, v float64) uint64 {
	if t == kernel.Float64 {
		return math.Float64bits(v)
	}
	if t.Narrow() {
		return t.Encode32(minifloat.RoundToOdd(v))
	}
	return t.Encode32(float32(v))
}

// Sign returns the top bit of t.
func Sign(t kernel.Type) uint64 { return 1 << (8*t.Size() - 1) }

// SmallestNormal returns the bits of that value of the float t, which are also one step of its exponent.
func SmallestNormal(t kernel.Type) uint64 { return Encode(t, 2) - Encode(t, 1) }
