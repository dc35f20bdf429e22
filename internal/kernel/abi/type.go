// Package abi is what the kernel families and their dispatcher agree on: element types, operations and the table of entry points.
package abi

import (
	"fmt"
	"math"

	"github.com/weftfabric/weft/internal/kernel/minifloat"
)

// Type is an element type. The values equal those of weft_type in native/weft.h.
type Type uint8

// The element types.
const (
	Float64 Type = iota
	Float32
	Float16
	BFloat16
	Float8E4M3
	Float8E4M3FN
	Float8E5M2
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64

	NumTypes = iota
)

// Class says how the bits of a type are read.
type Class uint8

// The classes.
const (
	Float Class = iota + 1
	Signed
	Unsigned
)

var types = [NumTypes]struct {
	name  string
	size  uint8
	class Class
	// largest is for [Type.LargestOrdered].
	largest uint64
	// widen and narrow are set for the narrow floats.
	widen  func(uint16) float32
	narrow func(float32) uint16
}{
	Float64:      {"float64", 8, Float, 0x7FF0 << 48, nil, nil},
	Float32:      {"float32", 4, Float, 0x7F80 << 16, nil, nil},
	Float16:      {"float16", 2, Float, 0x7C00, minifloat.Float16.Widen, minifloat.Float16.Narrow},
	BFloat16:     {"bfloat16", 2, Float, 0x7F80, minifloat.WidenBFloat16, minifloat.NarrowBFloat16},
	Float8E4M3:   {"float8_e4m3", 1, Float, 0x78, minifloat.E4M3.Widen, minifloat.E4M3.Narrow},
	Float8E4M3FN: {"float8_e4m3fn", 1, Float, 0x7E, minifloat.E4M3FN.Widen, minifloat.E4M3FN.Narrow},
	Float8E5M2:   {"float8_e5m2", 1, Float, 0x7C, minifloat.E5M2.Widen, minifloat.E5M2.Narrow},
	Int8:         {"int8", 1, Signed, 0, nil, nil},
	Int16:        {"int16", 2, Signed, 0, nil, nil},
	Int32:        {"int32", 4, Signed, 0, nil, nil},
	Int64:        {"int64", 8, Signed, 0, nil, nil},
	Uint8:        {"uint8", 1, Unsigned, 0, nil, nil},
	Uint16:       {"uint16", 2, Unsigned, 0, nil, nil},
	Uint32:       {"uint32", 4, Unsigned, 0, nil, nil},
	Uint64:       {"uint64", 8, Unsigned, 0, nil, nil},
}

// sizes makes Size, which every small call needs, one load with no bounds check.
var sizes = func() (sizes [math.MaxUint8 + 1]uint8) {
	for t := range types {
		sizes[t] = types[t].size
	}
	return sizes
}()

// Size returns the bytes in one element, or 0 for an invalid type.
func (t Type) Size() int { return int(sizes[t]) }

// Valid reports whether t is one of the constants. The methods other than Size and String need that.
func (t Type) Valid() bool { return t < NumTypes }

// Class returns the class of t.
func (t Type) Class() Class { return types[t].class }

// Float reports whether t is a floating-point type.
func (t Type) Float() bool { return t.Class() == Float }

// Signed reports whether t is a signed integer.
func (t Type) Signed() bool { return t.Class() == Signed }

// Narrow reports whether t is a float of fewer than 32 bits.
func (t Type) Narrow() bool { return types[t].widen != nil }

// LargestOrdered returns the bits of the greatest value of the float t. Greater magnitudes are NaNs.
func (t Type) LargestOrdered() uint64 { return types[t].largest }

// Decode returns the value that these bits have in the float t.
func (t Type) Decode(bits uint64) float64 {
	if t == Float64 {
		return math.Float64frombits(bits)
	}
	return float64(t.Decode32(bits))
}

// Decode32 is Decode for float32 and the narrow floats.
func (t Type) Decode32(bits uint64) float32 {
	if t == Float32 {
		return math.Float32frombits(uint32(bits))
	}
	return types[t].widen(uint16(bits))
}

// Encode32 is the inverse of Decode32. It rounds to nearest even.
func (t Type) Encode32(f float32) uint64 {
	if t == Float32 {
		return uint64(math.Float32bits(f))
	}
	return uint64(types[t].narrow(f))
}

// IsNaN reports whether these bits are a NaN in t.
func (t Type) IsNaN(bits uint64) bool { return t.Float() && math.IsNaN(t.Decode(bits)) }

// String returns the name that NumPy and ml_dtypes use.
func (t Type) String() string {
	if !t.Valid() {
		return fmt.Sprintf("Type(%d)", uint8(t))
	}
	return types[t].name
}

// ParseType is the inverse of [Type.String].
func ParseType(name string) (Type, error) { return parse("element type", name, Types()) }

// Types returns every element type.
func Types() []Type { return upTo[Type](NumTypes) }
