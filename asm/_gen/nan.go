package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// x86 hands on the payload of its first NaN operand. The kernels instead set every bit of a NaN result, as all families do.

// unordered returns the condition that a or b is a NaN.
func (v *isa) unordered(lane int, a, b vec) Op {
	const eitherIsNaN = 3
	condition := v.condition()
	byLane{4: VCMPPS, 8: VCMPPD}[lane](U8(eitherIsNaN), b, a, condition)
	return condition
}

// setOnes returns an emitter that sets every bit in the lanes of x where a condition holds.
func (v *isa) setOnes(lane int) func(x vec, condition Op) {
	if v == avx2 {
		return func(x vec, condition Op) { VPOR(condition, x, x) }
	}
	ones := v.splat(1, 0xFF)
	return func(x vec, condition Op) { v.choose(lane, x, condition, ones, x) }
}

// canonical returns an emitter that makes every NaN among float32 or float64 values all ones, in place.
func (v *isa) canonical(lane int) func(vec) vec {
	setOnes := v.setOnes(lane)
	return func(x vec) vec {
		setOnes(x, v.unordered(lane, x, x))
		return x
	}
}

// canonicalBFloat16 is canonical for bfloat16. It takes one instruction fewer than two vectors of float32 would.
func (v *isa) canonicalBFloat16() func(vec) vec {
	magnitude, inf, setOnes := v.splat(2, 0x7FFF), v.splat(2, abi.BFloat16.LargestOrdered()), v.setOnes(2)
	return func(x vec) vec {
		setOnes(x, v.greater(2, v.and(x, magnitude), inf))
		return x
	}
}
