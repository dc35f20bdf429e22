package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

func narrowTypes() []Type {
	return slices.DeleteFunc(Types(), func(t Type) bool { return !t.Narrow() })
}

// conversion is a table of inputs and the reference's outputs.
type conversion struct {
	typ, from, to Type
	in, want      []byte
}

// widenings holds every value of typ.
func widenings(typ Type) conversion {
	var in, want []uint64
	for bits := range 2 * signBit(typ) {
		in, want = append(in, bits), append(want, uint64(math.Float32bits(typ.Decode32(bits))))
	}
	return conversion{typ, typ, Float32, pack(typ, in...), pack(Float32, want...)}
}

// narrowings holds arbitrary floats, every value of typ, every midpoint between two, and their neighbours.
func narrowings(typ Type) conversion {
	in := operands(Float32, 1, 4096)[0]
	stride := uint64(1)
	if testing.Short() && typ.Size() == 2 {
		stride = 17
	}
	for bits := uint64(1); bits < 2*signBit(typ); bits += stride {
		value, below := typ.Decode32(bits), typ.Decode32(bits-1)
		half := (value - below) / 2
		for _, f := range []float32{value, value - half, value + half} {
			u := uint64(math.Float32bits(f))
			in = append(in, pack(Float32, u-1, u, u+1)...)
		}
	}
	var want []uint64
	for element := range slices.Chunk(in, 4) {
		want = append(want, typ.Encode32(Float32.Decode32(loadBits(pointer(element), 4))))
	}
	return conversion{typ, Float32, typ, in, pack(typ, want...)}
}

func (c conversion) run(d *dispatcher, dst, src []byte) {
	if c.to == Float32 {
		d.widen(c.typ, pointer(dst), pointer(src), len(src)/c.from.Size())
	} else {
		d.narrow(c.typ, pointer(dst), pointer(src), len(src)/c.from.Size())
	}
}

func TestConversions(t *testing.T) {
	var conversions []conversion
	for _, typ := range narrowTypes() {
		conversions = append(conversions, widenings(typ), narrowings(typ))
	}
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		const longest = 256
		dst, src := newArena(t, 4*longest+abi.Line), newArena(t, 4*longest+abi.Line)
		for _, c := range conversions {
			whole := make([]byte, len(c.want))
			c.run(d, whole, c.in)
			t.Run(c.from.String()+"-to-"+c.to.String(), func(t *testing.T) { requireSame(t, "conversion", c.to, whole, c.want) })

			for n := range longest + 1 {
				first := len(c.in)/c.from.Size() - n
				in, want := c.in[first*c.from.Size():], whole[first*c.to.Size():]
				for _, offset := range []int{0, atEnd, n % abi.Line} {
					dst.place(make([]byte, len(want)), offset)
					src.place(in, offset)
					c.run(d, dst.buffer, src.buffer)
					if !dst.holds(want) || !src.holds(in) {
						t.Fatalf("%v to %v, %d elements at offset %d:\n got %x\nwant %x", c.from, c.to, n, offset, dst.buffer, want)
					}
				}
			}
		}
	})
}
