package kernel

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// form is one way to reduce sources into one or two destinations.
type form struct {
	name             string
	sources, targets int
	run              func(d *dispatcher, typ Type, op Op, dst, src []unsafe.Pointer, n int)
}

func twice(stream bool) func(*dispatcher, Type, Op, []unsafe.Pointer, []unsafe.Pointer, int) {
	return func(d *dispatcher, typ Type, op Op, dst, src []unsafe.Pointer, n int) {
		d.reduceTwice(typ, op, dst[0], dst[1], src[0], src[1], n, stream)
	}
}

func many(d *dispatcher, typ Type, op Op, dst, src []unsafe.Pointer, n int) {
	d.many(typ, op, dst[0], src, n)
}

const mostSources = 5

var forms = []form{
	{"Reduce", 2, 1, func(d *dispatcher, typ Type, op Op, dst, src []unsafe.Pointer, n int) {
		d.reduce(typ, op, dst[0], src[0], src[1], n)
	}},
	{"ReduceStream", 2, 1, func(d *dispatcher, typ Type, op Op, dst, src []unsafe.Pointer, n int) {
		d.reduceLong(typ, op, dst[0], src[0], src[1], n, true)
	}},
	{"ReduceTwice", 2, 2, twice(false)},
	{"ReduceTwice streaming", 2, 2, twice(true)},
	{"Many of 1", 1, 1, many},
	{"Many of 2", 2, 1, many},
	{"Many of 3", 3, 1, many},
	{"Many of 5", mostSources, 1, many},
}

// layout says which elements a call takes and where its buffers lie.
type layout struct {
	first, n int
	// offset places the first destination, and each further buffer skew bytes later in its own arena.
	offset, skew int
	// inPlace makes the destinations sources, counting from source number rotation.
	inPlace  bool
	rotation int
}

// rig checks calls on the elements of one table of operands.
type rig struct {
	t      *testing.T
	d      *dispatcher
	arenas []*arena
	typ    Type
	op     Op
	data   [][]byte
	// want holds the results by the number of sources. Every call must give these very bits, NaNs included.
	want map[int][]byte
}

func newRig(t *testing.T, d *dispatcher, bytes int) *rig {
	r := &rig{t: t, d: d}
	for range mostSources + 2 {
		r.arenas = append(r.arenas, newArena(t, bytes+2*abi.Line))
	}
	return r
}

// load computes the results of whole sources and checks them against the reference.
func (r *rig) load(typ Type, op Op, data [][]byte) {
	r.typ, r.op, r.data, r.want = typ, op, data, map[int][]byte{}
	n := len(data[0]) / typ.Size()
	for _, count := range []int{1, 2, 3, mostSources} {
		r.want[count] = make([]byte, len(data[0]))
		r.d.many(typ, op, pointer(r.want[count]), pointers(data[:count]...), n)
	}
	r.t.Run(fmt.Sprintf("%v-%v-reference", typ, op), func(t *testing.T) {
		want := make([]byte, len(data[0]))
		for count, got := range r.want {
			Reference(typ, op, pointer(want), pointers(data[:count]...), n)
			requireSame(t, fmt.Sprintf("%d sources", count), typ, got, want)
		}
	})
}

func (r *rig) check(f form, l layout) {
	cut := func(b []byte) []byte { return b[l.first*r.typ.Size():][:l.n*r.typ.Size()] }
	var addresses [mostSources + 2]unsafe.Pointer
	var expected [mostSources + 2][]byte
	buffers := f.targets + f.sources
	for i := range buffers {
		offset := atEnd
		if l.offset != atEnd {
			offset = (l.offset + i*l.skew) % abi.Line
		}
		expected[i] = cut(r.data[(i+mostSources-f.targets)%mostSources])
		addresses[i] = r.arenas[i].place(expected[i], offset)
	}
	for target := range f.targets {
		written := target
		if l.inPlace {
			written = f.targets + (target+l.rotation)%f.sources
		}
		addresses[target], expected[written] = addresses[written], cut(r.want[f.sources])
	}
	f.run(r.d, r.typ, r.op, addresses[:f.targets], addresses[f.targets:buffers], l.n)
	for i, a := range r.arenas[:buffers] {
		if !a.holds(expected[i]) {
			r.t.Fatalf("%s %v %v, %+v, -seed %d: buffer %d or its surroundings are wrong:\n got %.300x\nwant %.300x",
				f.name, r.op, r.typ, l, *seed, i, a.buffer, expected[i])
		}
	}
}

// TestEveryKernel covers every length up to two turns of the widest loop, and every misalignment.
func TestEveryKernel(t *testing.T) {
	const longest = 2*4*64 + 64 + 63
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		r := newRig(t, d, longest)
		eachKernel(func(typ Type, op Op) {
			stride := 1
			if testing.Short() || raceEnabled || op.Bitwise() && typ != Uint8 { // other integers share the bitwise loops of bytes
				stride = 13
			}
			most := longest / typ.Size()
			r.load(typ, op, operands(typ, mostSources, 2*most))
			for _, f := range forms {
				for n := 0; n <= most; n += stride {
					r.check(f, layout{first: n, n: n})
					r.check(f, layout{first: n / 2, n: n, offset: atEnd})
					r.check(f, layout{first: n / 3, n: n, offset: n * 8, inPlace: true, rotation: n})
				}
				for offset := 0; offset < abi.Line; offset += stride {
					r.check(f, layout{first: offset, n: most, offset: offset})
					r.check(f, layout{n: most - offset, offset: offset, skew: 7})
					r.check(f, layout{n: most, offset: offset, skew: 8, inPlace: true, rotation: offset / 8})
				}
			}
		})
	})
}

// TestLongInputs crosses the boundaries of chunks, which depend on nothing but the element size.
func TestLongInputs(t *testing.T) {
	const bytes = chunkBytes + bounceBytes + 200
	types := []Type{Float64, Float32, BFloat16, Int8}
	if testing.Short() || raceEnabled {
		types = types[1:2]
	}
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		r := newRig(t, d, bytes)
		for _, typ := range types {
			n := bytes / typ.Size()
			r.load(typ, Add, operands(typ, mostSources, n))
			for _, f := range forms {
				r.check(f, layout{n: n, offset: atEnd})
				r.check(f, layout{n: n, offset: 3, skew: 5})
				r.check(f, layout{first: 1, n: n - 1, offset: 24, skew: 8, inPlace: true, rotation: 1})
			}
		}
	})
}

// TestBitwiseFoldsStartAtAnElement checks that the shared kernel for bytes is given both counts in bytes.
func TestBitwiseFoldsStartAtAnElement(t *testing.T) {
	const first, n = 5, 70
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		eachKernel(func(typ Type, op Op) {
			if !op.Bitwise() {
				return
			}
			srcs, size := pointers(operands(typ, 3, first+n)...), typ.Size()
			got, want := make([]byte, (first+n)*size), make([]byte, (first+n)*size)
			Reference(typ, op, pointer(want), srcs, first+n)
			clear(want[:first*size])
			d.long.Ops[typ][op].Many(pointer(got), pointer(srcs), len(srcs), first, n, 0)
			requireSame(t, op.String(), typ, got, want)
		})
	})
}

// checkMany holds every family to the reference.
func checkMany(t *testing.T, typ Type, op Op, srcs []unsafe.Pointer, n int) {
	got, want := make([]byte, n*typ.Size()), make([]byte, n*typ.Size())
	Reference(typ, op, pointer(want), srcs, n)
	t.Run(typ.String()+"-"+op.String(), func(t *testing.T) {
		eachFamily(t, func(t *testing.T, d *dispatcher) {
			clear(got)
			d.many(typ, op, pointer(got), srcs, n)
			requireSame(t, op.String(), typ, got, want)
		})
	})
}

func TestMostSources(t *testing.T) {
	const n = 301
	types := []Type{Float32, BFloat16, Float8E4M3, Int16}
	if testing.Short() {
		types = types[1:2]
	}
	for _, typ := range types {
		// Few distinct sources, or every sum would be NaN.
		checkMany(t, typ, Add, slices.Repeat(pointers(operands(typ, 2, n)...), 1024), n)
	}
}

// TestEdgePairs combines each edge value with each; for one-byte types that is every value.
func TestEdgePairs(t *testing.T) {
	eachKernel(func(typ Type, op Op) {
		values := edgeValues(typ)
		if typ.Size() == 1 && !testing.Short() {
			values = everyValue(typ)
		}
		var left, right []uint64
		for _, x := range values {
			left, right = append(left, slices.Repeat([]uint64{x}, len(values))...), append(right, values...)
		}
		checkMany(t, typ, op, pointers(pack(typ, left...), pack(typ, right...)), len(left))
	})
}

func pack(typ Type, values ...uint64) []byte {
	b := make([]byte, len(values)*typ.Size())
	for i, bits := range values {
		storeBits(pointer(b[i*typ.Size():]), typ.Size(), bits)
	}
	return b
}

// TestKnownResults holds values worked out from the formats, most of them faults that other libraries shipped.
func TestKnownResults(t *testing.T) {
	const allOnes, nan32, one32, two32 = 1<<64 - 1, 0x7FC00000, 0x3F800000, 0x40000000
	overflowing := slices.Repeat([]uint64{0x70}, 19) // in e4m3, 2^133
	cases := []struct {
		name    string
		typ     Type
		op      Op
		sources []uint64
		want    uint64
	}{
		{"int16 wraps", Int16, Add, []uint64{16384, 16384}, 0x8000},
		{"int8 wraps", Int8, Add, []uint64{100, 100}, 200},
		{"int32 is exact", Int32, Add, []uint64{16777217, 0}, 16777217},
		{"uint8 is unsigned", Uint8, Min, []uint64{0, 1<<8 - 1}, 0},
		{"uint16 is unsigned", Uint16, Min, []uint64{0, 1<<16 - 1}, 0},
		{"uint32 is unsigned", Uint32, Min, []uint64{0, 1<<32 - 1}, 0},
		{"uint64 is unsigned", Uint64, Min, []uint64{0, 1<<64 - 1}, 0},
		{"int64 is signed", Int64, Max, []uint64{0, 1<<64 - 1}, 0},
		{"max keeps NaN", Float32, Max, []uint64{nan32, two32}, allOnes},
		{"min keeps NaN", Float32, Min, []uint64{nan32, two32}, allOnes},
		{"max keeps NaN among many", Float32, Max, []uint64{one32, nan32, two32}, allOnes},
		{"two payloads give neither", Float32, Add, []uint64{nan32 + 1, nan32 + 2}, allOnes},
		{"Inf-Inf is all ones", Float64, Add, []uint64{0x7FF0 << 48, 0xFFF0 << 48}, allOnes},
		{"0*Inf is all ones", BFloat16, Prod, []uint64{0, 0x7F80}, allOnes},
		{"e4m3fn NaN+0 is all ones", Float8E4M3FN, Add, []uint64{0x7F, 0}, allOnes},
		{"max of zeros", Float32, Max, []uint64{1 << 31, 0}, 0},
		{"min of zeros", Float16, Min, []uint64{0x8000, 0}, 0x8000},
		{"float16 2048+1 ties to even", Float16, Add, []uint64{0x6800, 0x3C00}, 0x6800},
		{"float16 2048+1+1 rounds once", Float16, Add, []uint64{0x6800, 0x3C00, 0x3C00}, 0x6801},
		{"float16 passes through 131008", Float16, Add, []uint64{0x7BFF, 0x7BFF, 0xFBFF}, 0x7BFF},
		{"float16 65504+16 overflows", Float16, Add, []uint64{0x7BFF, 0x4C00}, 0x7C00},
		{"bfloat16 subnormals survive", BFloat16, Add, []uint64{1, 2}, 3},
		{"bfloat16 ties to even", BFloat16, Add, []uint64{0x3F81, 0x3B80}, 0x3F82},
		{"e4m3 240+240 is Inf", Float8E4M3, Add, []uint64{0x77, 0x77}, 0x78},
		{"e4m3fn 448+16 is 448", Float8E4M3FN, Add, []uint64{0x7E, 0x58}, 0x7E},
		{"e4m3fn 448+448 is NaN", Float8E4M3FN, Add, []uint64{0x7E, 0x7E}, 0x7F},
		{"float16 60000 and 60000 average 60000", Float16, Avg, []uint64{0x7B53, 0x7B53}, 0x7B53},
		{"e4m3fn 448, 448 and 448 average 448", Float8E4M3FN, Avg, []uint64{0x7E, 0x7E, 0x7E}, 0x7E},
		{"5/3 is not 5 times a rounded third", Float32, Avg, []uint64{one32, two32, two32}, 0x3FD55555},
		{"half the least subnormal ties to zero", BFloat16, Avg, []uint64{1, 0}, 0},
		{"the least subnormal is its own average", Float32, Avg, []uint64{1, 1}, 1},
		{"int8 products wrap", Int8, Prod, []uint64{0xFD, 100}, 0xD4},
		{"int8 and", Int8, And, []uint64{0xFC, 0xAA, 0x8F}, 0x88},
		{"int32 or", Int32, Or, []uint64{1<<31 | 1, 1<<24 | 1}, 1<<31 | 1<<24 | 1},
		{"uint64 xor", Uint64, Xor, []uint64{1<<63 | 3, 1<<63 | 5, 1 << 40}, 1<<40 | 6},
		{"float16 passes through 2^24", Float16, Prod, []uint64{0x6C00, 0x6C00, 0x0C00}, 0x6C00},
		{"e4m3 overflows where float32 does", Float8E4M3, Prod, slices.Concat(overflowing, []uint64{0}, overflowing), allOnes},
		{"e5m2 8+1+2^-16 rounds once", Float8E5M2, Add, []uint64{0x48, 0x3C, 0x01}, 0x49},
	}
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				for _, n := range []int{1, 3, 7, 8, 9, 33, 300} {
					var srcs []unsafe.Pointer
					for _, bits := range c.sources {
						srcs = append(srcs, pointer(bytes.Repeat(pack(c.typ, bits), n)))
					}
					for range 2 {
						got := bytes.Repeat([]byte{0x11}, n*c.typ.Size())
						d.many(c.typ, c.op, pointer(got), srcs, n)
						requireSame(t, c.name, c.typ, got, bytes.Repeat(pack(c.typ, c.want), n))
						slices.Reverse(srcs)
					}
				}
			})
		}
	})
}

func TestCopies(t *testing.T) {
	const longest = 2*chunkBytes + 100
	data := operands(Uint64, 2, longest/8+1)
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		dst, src := newArena(t, longest+abi.Line), newArena(t, longest+abi.Line)
		for name, run := range map[string]abi.Unary{"Copy": Copy, "CopyStream": d.copyStream} {
			for _, n := range []int{0, 1, 63, 64, 65, 127, 128, 200, 4096, longCopy - 1, longCopy, longest} {
				for _, offset := range []int{atEnd, 0, 1, 32, 63} {
					run(dst.place(data[0][:n], offset), src.place(data[1][:n], min(offset, 0)), n)
					if !dst.holds(data[1][:n]) || !src.holds(data[1][:n]) {
						t.Fatalf("%s of %d bytes to offset %d is wrong", name, n, offset)
					}
				}
			}
		}
	})
}

func TestBuffersStayOnTheStack(t *testing.T) {
	if raceEnabled {
		t.Skip("the race detector moves converted pointers to the heap")
	}
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		allocations := testing.AllocsPerRun(3, func() {
			var buffers [3][DirectBytes + 100]byte
			x, y, z := unsafe.Pointer(&buffers[0]), unsafe.Pointer(&buffers[1]), unsafe.Pointer(&buffers[2])
			for _, n := range []int{3, DirectBytes / 4, DirectBytes/4 + 20} {
				d.reduce(Float32, Add, x, y, z, n)
				d.reduceLong(Float32, Max, x, y, z, n, true)
				d.reduceTwice(Float32, Add, x, y, y, z, n, false)
				d.reduceTwice(Float32, Add, x, y, y, z, n, true)
				d.many(BFloat16, Add, x, []unsafe.Pointer{x, y, z}, n)
				d.many(Int32, Min, x, []unsafe.Pointer{x, y, z}, n)
				d.widen(Float8E4M3, x, y, n)
				d.narrow(Float16, x, y, n)
				d.copyStream(x, y, n)
				Copy(x, y, n)
			}
		})
		if allocations != 0 {
			t.Errorf("%v allocations, want none", allocations)
		}
	})
}
