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
	from, to Type
	in, want []byte
}

func newConversion(from, to Type, in []byte) conversion {
	var want []uint64
	for element := range slices.Chunk(in, from.Size()) {
		bits := LoadBits(pointer(element), from.Size())
		if to.Narrow() && from.IsNaN(bits) {
			want = append(want, math.MaxUint64)
		} else {
			want = append(want, to.Encode32(from.Decode32(bits)))
		}
	}
	return conversion{from, to, in, pack(to, want...)}
}

// floatsToNarrow returns arbitrary floats, every value of typ, every midpoint between two, and their neighbours.
func floatsToNarrow(typ Type) []byte {
	in := operands(Float32, 1, 4096)[0]
	stride := uint64(1)
	if testing.Short() && typ.Size() == 2 {
		stride = 17
	}
	for bits := uint64(1); bits < 2*signBit(typ); bits += stride {
		value, below := typ.Decode32(bits), typ.Decode32(bits-1)
		half := (value - below) / 2
		for _, f := range []float32{value, value - half, value + half} {
			u := Float32.Encode32(f)
			in = append(in, pack(Float32, u-1, u, u+1)...)
		}
	}
	return in
}

func (c conversion) run(d *dispatcher, dst, src []byte) {
	if c.to == Float32 {
		d.widen(c.from, pointer(dst), pointer(src), len(src)/c.from.Size())
	} else {
		d.narrow(c.to, pointer(dst), pointer(src), len(src)/c.from.Size())
	}
}

func TestConversions(t *testing.T) {
	var conversions []conversion
	for _, typ := range narrowTypes() {
		conversions = append(conversions, newConversion(typ, Float32, pack(typ, everyValue(typ)...)))
		conversions = append(conversions, newConversion(Float32, typ, floatsToNarrow(typ)))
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
