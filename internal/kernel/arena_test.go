package kernel

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

var seed = flag.Uint64("seed", 1, "seed of the random operands")

// eachFamily runs test on every family, and on the default mix of them. A family that cannot run is a
// visible skip, or a failure if WEFT_TEST_KERNELS lists it. That variable also leaves the others out.
func eachFamily(t *testing.T, test func(t *testing.T, d *dispatcher)) {
	required := strings.Fields(os.Getenv("WEFT_TEST_KERNELS"))
	for _, f := range families {
		t.Run(strings.Replace(f.Name, "/", "-", 1), func(t *testing.T) {
			d, err := choose(families, f.Name)
			switch isRequired := slices.Contains(required, f.Name); {
			case err != nil && isRequired:
				t.Fatal(err)
			case err != nil:
				t.Skip(err)
			case !isRequired && len(required) > 0:
				t.Skip("not in WEFT_TEST_KERNELS")
			}
			test(t, &d)
		})
	}
	if d, _ := choose(families, ""); d.short != d.long {
		t.Run("default", func(t *testing.T) { test(t, &d) })
	}
}

func eachKernel(test func(typ Type, op Op)) {
	for _, typ := range Types() {
		for _, op := range Ops() {
			if Applies(typ, op) {
				test(typ, op)
			}
		}
	}
}

func pointer[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

func pointers(buffers ...[]byte) []unsafe.Pointer {
	list := make([]unsafe.Pointer, len(buffers))
	for i, b := range buffers {
		list[i] = pointer(b)
	}
	return list
}

// arena is memory between two inaccessible pages, where the system has them.
type arena struct {
	memory []byte
	// The buffer last placed, and the canaries on either side of it.
	before, buffer, after []byte
}

var canaries = bytes.Repeat([]byte{0xA5}, 128)

// atEnd places a buffer flush against the page after it.
const atEnd = -1

// place copies content to that offset from the page before it.
func (a *arena) place(content []byte, offset int) unsafe.Pointer {
	if offset == atEnd {
		offset = len(a.memory) - len(content)
	}
	end := offset + len(content)
	a.before = a.memory[max(0, offset-len(canaries)):offset]
	a.buffer = a.memory[offset:end]
	a.after = a.memory[end:min(len(a.memory), end+len(canaries))]
	copy(a.before, canaries)
	copy(a.buffer, content)
	copy(a.after, canaries)
	return unsafe.Add(pointer(a.memory), offset)
}

// holds reports whether the buffer is want and its canaries are intact.
func (a *arena) holds(want []byte) bool {
	return bytes.Equal(a.buffer, want) && bytes.HasPrefix(canaries, a.before) && bytes.HasPrefix(canaries, a.after)
}

func signBit(typ Type) uint64 { return 1 << (8*typ.Size() - 1) }

// everyValue returns every bit pattern of a narrow type.
func everyValue(typ Type) (values []uint64) {
	for bits := range 2 * signBit(typ) {
		values = append(values, bits)
	}
	return values
}

// edgeValues returns the bit patterns at which arithmetic on typ changes its behaviour.
func edgeValues(typ Type) []uint64 {
	sign := signBit(typ)
	values := []uint64{0, 1, 2, sign >> 1, sign - 2, sign - 1}
	if typ.Float() {
		top := typ.LargestOrdered()
		leastNormal := top & -top
		values = append(values, top-1, top, top+1, top|leastNormal>>1, leastNormal-1, leastNormal)
	}
	for _, v := range values {
		values = append(values, v|sign)
	}
	return values
}

// operands returns count sources of n elements: edge values, any bits at all, and values near enough
// to the previous source's to cancel and to tie.
func operands(typ Type, count, n int) [][]byte {
	random := rand.New(rand.NewPCG(*seed, uint64(typ)))
	edges, size := edgeValues(typ), typ.Size()
	sources := make([][]byte, count)
	for s := range sources {
		sources[s] = make([]byte, n*size)
	}
	for i := range n {
		bits, kinds := random.Uint64(), 1+random.IntN(4)
		for _, source := range sources {
			value := bits ^ random.Uint64()&(signBit(typ)|(signBit(typ)-1)>>min(5, 2*size+1))
			switch random.IntN(kinds) {
			case 1, 3:
				value = edges[random.IntN(len(edges))]
			case 2:
				value = random.Uint64()
			}
			storeBits(pointer(source[i*size:]), size, value)
		}
	}
	return sources
}

// requireSame fails unless got and want have the same bits in every element.
func requireSame(t testing.TB, what string, typ Type, got, want []byte) {
	t.Helper()
	size := typ.Size()
	for i := 0; i < len(want); i += size {
		g, w := LoadBits(pointer(got[i:]), size), LoadBits(pointer(want[i:]), size)
		if g != w {
			t.Fatalf("%s, %v, -seed %d: element %d is %#x, want %#x", what, typ, *seed, i/size, g, w)
		}
	}
}
