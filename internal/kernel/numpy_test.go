package kernel

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

// TestAveragesAndProductsAgreeWithNumPy compares results with the digests that testdata/numpy_digests.py printed.
func TestAveragesAndProductsAgreeWithNumPy(t *testing.T) {
	const n = 4096
	for _, row := range readRows(t, "testdata/numpy_digests.tsv") {
		t.Run(strings.Join(row[:3], "-"), func(t *testing.T) {
			typ, err := ParseType(row[0])
			expect.NoError(t, err)
			op, err := ParseOp(row[1])
			expect.NoError(t, err)
			count, err := strconv.Atoi(row[2])
			expect.NoError(t, err)
			srcs, size := make([]unsafe.Pointer, count), typ.Size()
			for s := range srcs {
				srcs[s] = pointer(scriptedSource(typ, s, n))
			}
			eachFamily(t, func(t *testing.T, d *dispatcher) {
				got := make([]byte, n*size)
				d.many(typ, op, pointer(got), srcs, n)
				for at := 0; at < len(got); at += size {
					if typ.IsNaN(LoadBits(pointer(got[at:]), size)) {
						storeBits(pointer(got[at:]), size, math.MaxUint64)
					}
				}
				if sum := sha256.Sum256(got); hex.EncodeToString(sum[:8]) != row[3] {
					t.Errorf("digest %x, want %s", sum[:8], row[3])
				}
			})
		})
	}
}

// scriptedSource is the script's function source.
func scriptedSource(typ Type, s, n int) []byte {
	mix := func(x uint64) uint64 {
		x *= 0x9E3779B97F4A7C15
		x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
		return x ^ x>>27
	}
	sign, values := signBit(typ), make([]uint64, n)
	for i := range values {
		common, own := mix(uint64(i)), mix(uint64(s+1)<<32+uint64(i))
		near := own & (sign | (sign-1)>>min(typ.Size()+2, 6))
		values[i] = [...]uint64{own | 1, common ^ near, sign>>1 ^ near, near}[i%4]
	}
	return pack(typ, values...)
}

// TestFinish divides partial sums by the number of all operands, however many the parts are.
func TestFinish(t *testing.T) {
	const n, ranks = 301, 7
	eachFamily(t, func(t *testing.T, d *dispatcher) {
		for _, typ := range []Type{Float64, Float32} {
			srcs := pointers(operands(typ, ranks, n)...)
			got, want := make([]byte, n*typ.Size()), make([]byte, n*typ.Size())
			for _, op := range Ops() {
				if !Applies(typ, op) {
					continue
				}
				Reference(typ, op, pointer(want), srcs, n)
				for folded := 1; folded <= ranks; folded++ {
					d.many(typ, Partial(op, ranks), pointer(got), srcs[:folded], n)
					d.finish(typ, op, pointer(got), append([]unsafe.Pointer{pointer(got)}, srcs[folded:]...), n, ranks)
					requireSame(t, op.String()+" after "+strconv.Itoa(folded), typ, got, want)
				}
			}
		}
	})
}
