package kernel

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

// BenchmarkForms times every form of addition in every family. The bytes are those of one destination.
func BenchmarkForms(b *testing.B) {
	for _, family := range families {
		d, err := choose(families, family.Name)
		if err != nil {
			continue
		}
		for _, typ := range []Type{Float32, Float16, BFloat16, Float8E4M3, Int8} {
			for _, f := range forms {
				for _, bytes := range []int{32, 4 << 10, 64 << 10, 8 << 20} {
					name := fmt.Sprintf("impl=%s/type=%v/form=%s/size=%d", strings.Replace(family.Name, "/", "-", 1), typ, f.name, bytes)
					b.Run(name, func(b *testing.B) {
						n := bytes / typ.Size()
						var buffers []unsafe.Pointer
						for range f.targets + f.sources {
							buffers = append(buffers, pointer(slices.Repeat(pack(typ, signBit(typ)>>1), n)))
						}
						b.SetBytes(int64(bytes))
						for b.Loop() {
							f.run(&d, typ, Add, buffers[:f.targets], buffers[f.targets:], n)
						}
						want := make([]byte, typ.Size())
						Reference(typ, Add, pointer(want), buffers[f.targets:], 1)
						requireSame(b, f.name, typ, unsafe.Slice((*byte)(buffers[0]), bytes), slices.Repeat(want, n))
					})
				}
			}
		}
	}
}
