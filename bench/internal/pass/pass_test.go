package pass

import (
	"encoding/binary"
	"slices"
	"testing"
)

func byteOf(word uint64, i int) byte { return binary.NativeEndian.AppendUint64(nil, word)[i%8] }

func TestEveryLength(t *testing.T) {
	lengths := []int{chunk + 77}
	for n := range 300 {
		lengths = append(lengths, n)
	}
	const k, keep, set uint64 = 0x0123456789ABCDEF, 0x807F807F00FFFF0F, 0x3D003D0011000020
	for _, n := range lengths {
		// One element past the end must stay zero.
		floats, scaled, wantFloats := make([]float32, n), make([]float32, n+1), make([]float32, n+1)
		bytes, scrambled, wantBytes := make([]byte, n), make([]byte, n+1), make([]byte, n+1)
		for i := range n {
			floats[i], bytes[i] = float32(i)/3, byte(i*37+i>>8)
			wantFloats[i] = float32(floats[i]/4) + 1.5
			wantBytes[i] = (bytes[i]^byteOf(k, i))&byteOf(keep, i) | byteOf(set, i)
		}
		Scale(scaled[:n], floats, 0.25, 1.5)
		Scramble(scrambled[:n], bytes, k, keep, set)
		if !slices.Equal(scaled, wantFloats) {
			t.Errorf("Scale is wrong at length %d", n)
		}
		if !slices.Equal(scrambled, wantBytes) {
			t.Errorf("Scramble is wrong at length %d", n)
		}
	}
}
