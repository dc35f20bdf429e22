package calls

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weftfabric/weft/internal/kernel"
)

// Mask turns a word of random bits into inputs: bits&Keep | Set. Their sums depend on the order.
type Mask struct{ Keep, Set uint64 }

// AnyBits gives every value of a type, NaNs and infinities included.
var AnyBits = Mask{Keep: math.MaxUint64}

// Bounded gives floats of either sign from 1/32 to 1/16. Those are normal in every type,
// and the largest group cannot sum them to infinity. Integers keep all their bits.
func Bounded(t kernel.Type) Mask { return octave(t, 1.0/32) }

// Factors gives floats of either sign from 1 to 2, whose products do not vanish. Integers keep all their bits.
func Factors(t kernel.Type) Mask { return octave(t, 1) }

// octave gives floats of either sign from a power of two to the next.
func octave(t kernel.Type, from float32) Mask {
	if !t.Float() {
		return AnyBits
	}
	word := func(value float32) uint64 {
		return binary.NativeEndian.Uint64(floats(t, slices.Repeat([]float32{value}, 8)))
	}
	least := word(from)
	sign := least ^ word(-from)
	ones := sign >> (8*t.Size() - 1)
	mantissa := word(2*from) - least - ones
	return Mask{Keep: sign | mantissa, Set: least}
}

// Fill writes the inputs that a seed and a stream stand for.
func (m Mask) Fill(dst []byte, seed, stream uint64) {
	random := rand.NewPCG(seed, stream)
	var word [8]byte
	for at := 0; at < len(dst); at += 8 {
		binary.NativeEndian.PutUint64(word[:], random.Uint64()&m.Keep|m.Set)
		copy(dst[at:], word[:])
	}
}

// floats converts values to the float type t.
func floats(t kernel.Type, values []float32) []byte {
	out := Buffer(len(values) * t.Size())
	switch {
	case t.Narrow():
		kernel.Narrow(t, pointer(out), pointer(values), len(values))
	case t == kernel.Float32:
		copy(As[float32](out), values)
	default:
		for i, value := range values {
			As[float64](out)[i] = float64(value)
		}
	}
	return out
}

// Exact gives inputs whose reduction is the same in any order. It draws them from 256 ascending values.
//
// Floats are multiples of 1/64 from -2 to 2, so that in float32 every partial sum over
// 131,072 ranks or fewer is exact. Integers cover their whole range, and their sums wrap.
type Exact struct {
	values []byte
	width  int
	float  bool
}

// NewExact chooses the values for a type.
func NewExact(t kernel.Type) Exact {
	if t.Float() {
		values := make([]float32, 256)
		for i := range values {
			values[i] = float32(i-128) / 64
		}
		return Exact{floats(t, values), t.Size(), true}
	}
	e := Exact{Buffer(256 * t.Size()), t.Size(), false}
	AnyBits.Fill(e.values, 0, 0)
	top := 0 // the most significant byte
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		top = e.width - 1
	}
	for i := range 256 {
		e.values[i*e.width+e.width-1-top] |= byte(i & 1) // odd picks are odd values
		e.values[i*e.width+top] = byte(i)
		if t.Signed() {
			e.values[i*e.width+top] -= 128
		}
	}
	return e
}

// Fill writes the input that a seed and a stream stand for, of one of so many ranks.
//
// Over many ranks a maximum of random values is the same whoever is left out. So for Max and Min
// each element has its extreme on one rank, in rotation, and values well short of it on the rest.
func (e Exact) Fill(dst []byte, seed, stream uint64, op kernel.Op, rank, ranks int) {
	random := rand.NewPCG(seed, stream)
	var picks [4096]byte
	for first := 0; first*e.width < len(dst); first += len(picks) {
		n := min(len(picks), len(dst)/e.width-first)
		for i := 0; i < n; i += 8 {
			binary.LittleEndian.PutUint64(picks[i:], random.Uint64())
		}
		turn := (rank - first%ranks + ranks) % ranks
		switch op {
		case kernel.Max, kernel.Min:
			placeExtremes(picks[:n], op, turn, ranks)
		case kernel.Prod:
			e.placeFactors(picks[:n], turn, ranks)
		}
		switch part := dst[first*e.width:]; e.width {
		case 1:
			lookUp[uint8](part, e.values, picks[:n])
		case 2:
			lookUp[uint16](part, e.values, picks[:n])
		case 4:
			lookUp[uint32](part, e.values, picks[:n])
		default:
			lookUp[uint64](part, e.values, picks[:n])
		}
	}
	if !e.float {
		Thin(dst, e.width, op, rank, ranks)
	}
}

// Thin makes a rank's random integers fit for And and Or, which over many ranks would give all zeros or all ones,
// whoever was left out. Each element keeps its bits on two ranks, in rotation, and is the identity on the rest.
func Thin(data []byte, width int, op kernel.Op, rank, ranks int) {
	if op != kernel.And && op != kernel.Or {
		return
	}
	var identity byte
	if op == kernel.And {
		identity = 0xFF
	}
	for at, place := 0, rank; at < len(data); at += width {
		if place >= 2 {
			for i := range width {
				data[at+i] = identity
			}
		}
		if place++; place == ranks {
			place = 0
		}
	}
}

// placeExtremes leaves a gap between the extremes and the rest, which rounding to 8 bits does not close.
func placeExtremes(picks []byte, op kernel.Op, first, every int) {
	var flip byte
	if op == kernel.Min {
		flip = 0xFF
	}
	for i, pick := range picks {
		picks[i] = byte(uint(pick)*160>>8) ^ flip
	}
	for i := first; i < len(picks); i += every {
		picks[i] = (picks[i] | 0xC0) ^ flip
	}
}

// placeFactors keeps a product exact, and away from zero. Integers are odd. A float has at most seven
// significant bits, so three fit float32: each element has that many, in rotation, and 1 or -1 on the other ranks.
func (e Exact) placeFactors(picks []byte, first, every int) {
	const minusOne, toOne = 64, 128
	for i := range picks {
		if !e.float {
			picks[i] |= 1
		} else if (i+every-first)%every >= 3 {
			picks[i] = minusOne | picks[i]&toOne
		}
	}
}

func lookUp[T uint8 | uint16 | uint32 | uint64](dst, values, picks []byte) {
	table, out := (*[256]T)(As[T](values)), As[T](dst)[:len(picks)]
	for i, pick := range picks {
		out[i] = table[pick]
	}
}
