// Package minifloat converts single values between float32 and the narrow floating-point formats.
//
// Narrowing rounds to nearest even and keeps subnormals. A NaN keeps its sign and as much of its payload as fits.
package minifloat

import "math"

const (
	sign32     = 1 << 31
	inf32      = 0x7F800000
	quiet32    = 1 << 22
	mantissa32 = 23
	bias32     = 127
)

// WidenBFloat16 returns the value of a bfloat16.
func WidenBFloat16(b uint16) float32 { return math.Float32frombits(uint32(b) << 16) }

// NarrowBFloat16 rounds f to bfloat16.
func NarrowBFloat16(f float32) uint16 {
	u := math.Float32bits(f)
	if f != f {
		return uint16((u | quiet32) >> 16)
	}
	return uint16((u + 0x7FFF + u>>16&1) >> 16)
}

// Format describes a float with fewer exponent bits than float32.
type Format struct {
	width, mantissa, bias uint32
	// overflow is the first magnitude past the finite ones: Inf, or the one NaN of a format without Inf.
	overflow uint32
}

// The formats, named as in ml_dtypes.
var (
	Float16 = Format{width: 16, mantissa: 10, bias: 15, overflow: 0x7C00}
	E5M2    = Format{width: 8, mantissa: 2, bias: 15, overflow: 0x7C}
	E4M3    = Format{width: 8, mantissa: 3, bias: 7, overflow: 0x78}
	E4M3FN  = Format{width: 8, mantissa: 3, bias: 7, overflow: 0x7F}
)

// Widen returns the value of the bit pattern b.
func (t *Format) Widen(b uint16) float32 {
	sign := uint32(b) >> (t.width - 1) << 31
	magnitude := uint32(b) & (1<<(t.width-1) - 1)
	aligned := magnitude << (mantissa32 - t.mantissa)
	switch {
	case magnitude >= t.overflow:
		if aligned&(1<<mantissa32-1) != 0 {
			aligned |= quiet32
		}
		return math.Float32frombits(sign | inf32 | aligned)
	case magnitude < 1<<t.mantissa:
		smallest := math.Float32frombits((bias32 + 1 - t.bias - t.mantissa) << mantissa32)
		return math.Float32frombits(sign | math.Float32bits(float32(magnitude)*smallest))
	}
	return math.Float32frombits(sign | (aligned + (bias32-t.bias)<<mantissa32))
}

// Narrow rounds f to the format. Overflow gives Inf, or NaN where there is no Inf.
func (t *Format) Narrow(f float32) uint16 {
	u := math.Float32bits(f)
	sign := u >> 31 << (t.width - 1)
	u &^= sign32
	dropped := mantissa32 - t.mantissa
	switch {
	case u > inf32:
		payload := (u | quiet32) >> dropped & (1<<t.mantissa - 1)
		return uint16(sign | t.overflow | payload)
	case u < (bias32+1-t.bias)<<mantissa32:
		// The last place of this power of two is the smallest subnormal, so the addition does the rounding.
		anchor := (bias32 + 1 - t.bias + dropped) << mantissa32
		sum := math.Float32frombits(u) + math.Float32frombits(anchor)
		return uint16(sign | (math.Float32bits(sum) - anchor))
	}
	u -= (bias32 - t.bias) << mantissa32
	rounded := (u + 1<<(dropped-1) - 1 + u>>dropped&1) >> dropped
	return uint16(sign | min(rounded, t.overflow))
}

// RoundToOdd truncates v, and sets the last bit if that lost anything. Rounding the result to a narrow float is then
// the same as rounding v, whereas rounding to nearest on the way could land on a tie that v was beside.
func RoundToOdd(v float64) float32 {
	nearest := float32(v)
	switch got, want := math.Abs(float64(nearest)), math.Abs(v); {
	case got > want:
		return math.Float32frombits((math.Float32bits(nearest) - 1) | 1)
	case got < want:
		return math.Float32frombits(math.Float32bits(nearest) | 1)
	}
	return nearest
}
