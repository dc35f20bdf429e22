package kernel

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/kernel/portable"
)

func TestChoose(t *testing.T) {
	mock := []Family{
		{Name: "asm/avx2", Unavailable: errors.New("no such CPU")},
		{Name: "c/neon", table: portable.Table()},
		{Name: "go", table: portable.Table()},
	}
	for _, c := range []struct{ forced, short, long, err string }{
		{"", "go", "c/neon", ""},
		{"go", "go", "go", ""},
		{"c/neon", "c/neon", "c/neon", ""},
		{"asm/avx2", "go", "c/neon", "WEFT_KERNEL=asm/avx2 is unavailable: no such CPU; available here: c/neon, go"},
		{"avx2", "go", "c/neon", `WEFT_KERNEL="avx2" names no kernel family; available here: c/neon, go`},
	} {
		d, err := choose(mock, c.forced)
		var message string
		if err != nil {
			message = err.Error()
		}
		if short, long := d.name(Float32, 32), d.name(Float32, 4096); short != c.short || long != c.long || message != c.err {
			t.Errorf("%q gives %s, %s and %q, want %+v", c.forced, short, long, message, c)
		}
	}
}

// TestDefaultFamily holds an emulated CPU to the choice that its runner expects.
func TestDefaultFamily(t *testing.T) {
	expected := strings.Fields(os.Getenv("WEFT_TEST_KERNELS"))
	if len(expected) == 0 {
		t.Skip("WEFT_TEST_KERNELS does not say what this machine has")
	}
	if got := Name(Float32, 1<<20); got != expected[0] {
		t.Errorf("the default is %s, want %s", got, expected[0])
	}
}

// TestFamiliesAgree needs no reference, so it still holds AVX-512 to AVX2 under Bochs, which rounds wrongly in both.
func TestFamiliesAgree(t *testing.T) {
	const n = 4000
	var earlier []byte
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		var results []byte
		out := make([]byte, 8*n)
		eachKernel(func(typ Type, op Op) {
			srcs := pointers(operands(typ, 3, n)...)
			for _, count := range []int{2, 3} {
				d.many(typ, op, pointer(out), srcs[:count], n)
				results = append(results, out[:n*typ.Size()]...)
			}
		})
		for _, typ := range narrowTypes() {
			d.widen(typ, pointer(out), pointer(operands(typ, 1, n)[0]), n)
			d.narrow(typ, pointer(out[4*n:]), pointer(operands(Float32, 1, n)[0]), n)
			results = append(results, out[:(4+typ.Size())*n]...)
		}
		if earlier != nil && !bytes.Equal(results, earlier) {
			t.Error("the bits differ from those of the family before")
		}
		earlier = results
	})
}
