// Package abi is what the kernel families and their dispatcher agree on: element types, operations and the table of entry points.
package abi

import "fmt"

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

var typeNames = [NumTypes]string{
	"float64", "float32", "float16", "bfloat16", "float8_e4m3", "float8_e4m3fn", "float8_e5m2",
	"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
}

// typeSizes has a hexadecimal digit for each type, Float64's last, so that Size touches no memory.
const typeSizes uint64 = 0x8421_8421_111_22_48

// Size returns the bytes in one element, or 0 for an invalid type.
func (t Type) Size() int { return int(typeSizes >> (4 * uint(t)) & 0xF) }

// Valid reports whether t is one of the constants.
func (t Type) Valid() bool { return t < NumTypes }

// Float reports whether t is a floating-point type.
func (t Type) Float() bool { return t <= Float8E5M2 }

// Narrow reports whether t is a float of fewer than 32 bits.
func (t Type) Narrow() bool { return Float16 <= t && t <= Float8E5M2 }

// Signed reports whether t is a signed integer.
func (t Type) Signed() bool { return Int8 <= t && t <= Int64 }

// String returns the name that NumPy and ml_dtypes use.
func (t Type) String() string {
	if !t.Valid() {
		return fmt.Sprintf("Type(%d)", uint8(t))
	}
	return typeNames[t]
}

// ParseType is the inverse of [Type.String].
func ParseType(name string) (Type, error) { return parse("element type", name, Types()) }

// Types returns every element type.
func Types() []Type { return upTo[Type](NumTypes) }
