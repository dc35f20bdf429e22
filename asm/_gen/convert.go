package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// widenSlice emits the conversion of a slice of t to float32.
func (v *isa) widenSlice(stem string, t abi.Type) {
	f := v.open(stem, t, []string{"dst", "src"}, "n")
	f.strides["dst"] = 4 / t.Size()
	widen := v.orderedWiden(t)
	f.loops(2, func(bytes int) {
		targets := v.split(f.at("dst"), bytes*f.strides["dst"])
		for _, s := range v.split(f.at("src"), bytes) {
			floats := widen(s)
			for _, x := range floats[:min(len(floats), len(targets))] {
				store(targets[0], []vec{x}, false)
				targets = targets[1:]
			}
		}
	})
}

// narrowSlice emits the conversion of a slice of float32 to t.
func (v *isa) narrowSlice(stem string, t abi.Type) {
	f := v.open(stem, t, []string{"dst", "src"}, "n")
	ratio := 4 / t.Size()
	f.strides["src"] = ratio
	narrow := v.orderedNarrow(t)
	f.loops(2, func(bytes int) {
		for i, target := range v.split(f.at("dst"), bytes) {
			var floats []vec
			for _, s := range v.split(f.at("src").Offset(i*v.bytes*ratio), target.bytes*ratio) {
				floats = append(floats, v.load(s))
			}
			// float16 converts each vector by itself. The others pack a full set.
			for t != abi.Float16 && len(floats) < ratio {
				floats = append(floats, v.zero())
			}
			store(target, narrow(floats), false)
		}
	})
}

// orderedWiden is a codec's widen with the elements in order and at their true scale.
func (v *isa) orderedWiden(t abi.Type) func(span) []vec {
	if t == abi.Float16 {
		return v.widenFloat16
	}
	interleave := v.interleaveHalves()
	if t == abi.BFloat16 {
		zero := v.zero()
		return func(s span) []vec {
			x := interleave(v.load(s))
			return []vec{v.apply(VPUNPCKLWD, zero, x), v.apply(VPUNPCKHWD, zero, x)}
		}
	}
	widen, scale := v.widenFloat8(t), v.scaleE4M3(t, e4m3Scale)
	return func(s span) []vec { return each(widen(interleave(v.load(s))), scale) }
}

// orderedNarrow is the inverse of orderedWiden, for any float32 values.
func (v *isa) orderedNarrow(t abi.Type) func([]vec) []vec {
	if t == abi.Float16 {
		return v.narrowFloat16()
	}
	separate := v.separateHalves()
	if t == abi.BFloat16 {
		canonical, round := v.canonical(4), v.roundBFloat16(v.splat(4, 0xFFFF0000))
		return func(floats []vec) []vec {
			floats = each(floats, canonical)
			even, odd := v.register(), v.register()
			VSHUFPS(U8(0b10_00_10_00), floats[1], floats[0], even)
			VSHUFPS(U8(0b11_01_11_01), floats[1], floats[0], odd)
			return []vec{separate(round(even, odd))}
		}
	}
	narrow, scale := v.narrowFloat8(t, true), v.scaleE4M3(t, 1.0/e4m3Scale)
	return func(floats []vec) []vec { return []vec{separate(narrow(each(floats, scale)))} }
}

func (v *isa) scaleE4M3(t abi.Type, factor float32) func(vec) vec {
	if t != abi.Float8E4M3 && t != abi.Float8E4M3FN {
		return func(x vec) vec { return x }
	}
	factors := v.splat(4, uint64(math.Float32bits(factor)))
	return func(x vec) vec { return v.apply(VMULPS, x, factors) }
}
