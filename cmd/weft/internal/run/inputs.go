package run

import (
	"encoding/binary"
	"math/rand/v2"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

const seed = 0x77656674

// palette is the 256 values that inputs are drawn from, in ascending order.
//
// Floats are multiples of 1/64 from -2 to 2, so that in float32 every partial sum over
// 131,072 cores or fewer is exact, and no order of summing is more right than another.
// Integers cover their whole range, and their sums wrap.
type palette struct {
	values []byte
	width  int
}

func newPalette(t kernel.Type) palette {
	p := palette{make([]byte, 256*t.Size()), t.Size()}
	random := rand.NewPCG(seed, 0)
	for i := range 256 {
		at, value := unsafe.Pointer(&p.values[i*p.width]), float32(i-128)/64
		switch {
		case t == kernel.Float64:
			*(*float64)(at) = float64(value)
		case t == kernel.Float32:
			*(*float32)(at) = value
		case t.Narrow():
			kernel.Narrow(t, at, unsafe.Pointer(&value), 1)
		default:
			bits := uint64(i)<<56 | random.Uint64()>>8
			if t.Signed() {
				bits ^= 1 << 63
			}
			storeTop(p.values[i*p.width:][:p.width], bits)
		}
	}
	return p
}

func storeTop(dst []byte, bits uint64) {
	switch len(dst) {
	case 1:
		dst[0] = byte(bits >> 56)
	case 2:
		binary.NativeEndian.PutUint16(dst, uint16(bits>>48))
	case 4:
		binary.NativeEndian.PutUint32(dst, uint32(bits>>32))
	default:
		binary.NativeEndian.PutUint64(dst, bits)
	}
}

// fill makes the input of a core, which has some rank among the ranks of its group.
//
// Over many ranks a maximum of random values is the same whoever is left out. So for Max and Min
// the ranks take turns: each element has its extreme on one rank, and values well short of it on the rest.
func (p palette) fill(dst []byte, op kernel.Op, core, rank, ranks int) {
	random := rand.NewPCG(seed, uint64(core)+1)
	var picks [4096]byte
	for first := 0; first*p.width < len(dst); first += len(picks) {
		n := min(len(picks), len(dst)/p.width-first)
		for i := 0; i < n; i += 8 {
			binary.LittleEndian.PutUint64(picks[i:], random.Uint64())
		}
		if op != kernel.Add {
			takeTurns(picks[:n], op, (rank-first%ranks+ranks)%ranks, ranks)
		}
		switch part := dst[first*p.width:]; p.width {
		case 1:
			lookUp[uint8](part, p.values, picks[:n])
		case 2:
			lookUp[uint16](part, p.values, picks[:n])
		case 4:
			lookUp[uint32](part, p.values, picks[:n])
		default:
			lookUp[uint64](part, p.values, picks[:n])
		}
	}
}

// takeTurns leaves a gap between the extremes and the rest, which rounding to 8 bits does not close.
func takeTurns(picks []byte, op kernel.Op, first, every int) {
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

func lookUp[T uint8 | uint16 | uint32 | uint64](dst, values, picks []byte) {
	table, out := (*[256]T)(pointerTo(values)), unsafe.Slice((*T)(pointerTo(dst)), len(picks))
	for i, pick := range picks {
		out[i] = table[pick]
	}
}

func pointerTo(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }
