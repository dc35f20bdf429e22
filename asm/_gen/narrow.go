package main

import (
	"log"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/x86"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// codec converts a vector of narrow floats to several of float32 and back.
// In between, the elements may be in any order and scaled by a power of two. narrow makes every NaN all ones.
type codec struct {
	widen  func(s span) []vec
	narrow func(floats []vec) (pieces []vec)
}

// codec returns the conversions around arithmetic on two elements of t, or of many.
func (v *isa) codec(t abi.Type, many bool) codec {
	if t == abi.Float16 {
		return codec{v.widenFloat16, v.narrowFloat16()}
	}
	if t == abi.BFloat16 {
		odd := v.splat(4, 0xFFFF0000)
		round, canonical := v.roundBFloat16(odd), v.canonicalBFloat16()
		return codec{
			widen: func(s span) []vec {
				x := v.load(s)
				return []vec{v.shift(VPSLLD, x, 16), v.and(x, odd)}
			},
			narrow: func(floats []vec) []vec { return []vec{canonical(round(floats[0], floats[1]))} },
		}
	}
	widen, narrow := v.widenFloat8(t), v.narrowFloat8(t, many)
	return codec{
		widen:  func(s span) []vec { return widen(v.load(s)) },
		narrow: func(floats []vec) []vec { return []vec{narrow(floats)} },
	}
}

const nearestEven = U8(0)

func (v *isa) fromHalves(halves Op) vec {
	floats := v.register()
	VCVTPH2PS(halves, floats)
	return floats
}

func (v *isa) toHalves(floats vec) vec {
	halves := v.halfRegister()
	VCVTPS2PH(nearestEven, floats, halves)
	return halves
}

func (v *isa) widenFloat16(s span) []vec {
	if s.bytes < v.bytes {
		return []vec{v.fromHalves(v.low(v.load(s)))}
	}
	return []vec{v.fromHalves(s.Mem), v.fromHalves(s.Offset(v.bytes / 2))}
}

func (v *isa) narrowFloat16() func([]vec) []vec {
	canonical := v.canonical(4)
	return func(floats []vec) []vec { return each(each(floats, canonical), v.toHalves) }
}

// roundBFloat16 returns an emitter that rounds two vectors of float32 into the even and odd words of one.
// A NaN must be all ones, or have a lower half of zero, as any result of arithmetic on bfloat16 values has.
//
// AVX-512's own conversion flushes subnormals. Gathering the halves first lets each integer
// instruction round both vectors at once.
func (v *isa) roundBFloat16(oddMask vec) func(even, odd vec) vec {
	one := v.splat(2, 1)
	return func(even, odd vec) vec {
		kept := v.mergeWords(v.shift(VPSRLD, even, 16), odd, oddMask)
		dropped := v.mergeWords(even, v.shift(VPSLLD, odd, 16), oddMask)
		// The top dropped bit rounds up. Taking one off where the kept half is even clears it in a tie.
		dropped = v.apply(VPSUBUSW, dropped, v.notAnd(kept, one))
		return v.apply(VPADDUSW, kept, v.shift(VPSRLW, dropped, 15))
	}
}

// The 8-bit floats travel through float16. e5m2 is its upper byte. An e4m3 shifted into place,
// with the top exponent bit clear, is a float16 of e4m3Scale times less, subnormals included.
const e4m3Scale = 256

// widenFloat8 returns an emitter that converts a vector of 8-bit floats to four of float32, in the order of unpacking.
func (v *isa) widenFloat8(t abi.Type) func(vec) []vec {
	zero := v.zero()
	toFloat16 := func(upperByte vec) vec { return upperByte }
	if t != abi.Float8E5M2 {
		firstSpecial, ok := map[abi.Type]uint64{abi.Float8E4M3: 0x78, abi.Float8E4M3FN: 0x7F}[t]
		if !ok {
			log.Fatalf("no codec for %v", t)
		}
		carry, topExponent := v.constant(2, (0x80-firstSpecial)<<7), v.constant(2, 0x4000)
		toFloat16 = func(upperByte vec) vec {
			// The shift copies the sign into the top exponent bit, and the addition flips that bit
			// for Inf and NaN alone. So the difference between the two is the bit that float16 needs.
			x := v.shift(VPSRAW, upperByte, 1)
			return v.xor(x, v.and(v.apply(VPADDW, x, carry), topExponent))
		}
	}
	return func(x vec) []vec {
		var floats []vec
		for _, unpack := range []instruction{VPUNPCKLBW, VPUNPCKHBW} {
			halves := toFloat16(v.apply(unpack, zero, x))
			floats = append(floats, v.fromHalves(v.low(halves)), v.fromHalves(v.high(halves)))
		}
		return floats
	}
}

// narrowFloat8 returns the inverse of widenFloat8. Rounding twice is harmless for the sum, average or product of two
// elements, since float16 has more than twice their precision; tests try every pair. Any other value needs anyValue.
func (v *isa) narrowFloat8(t abi.Type, anyValue bool) func([]vec) vec {
	prepare := func(x vec) vec { return x }
	if anyValue {
		prepare = v.roundToOdd()
	}
	dropped := uint8(7)
	if t == abi.Float8E5M2 {
		dropped = 8
	}
	magnitude, one, belowHalf := v.constant(2, 0x7FFF), v.constant(2, 1), v.constant(2, 1<<(dropped-1)-1)
	sign, saturate := v.constant(1, 0x80), v.saturateFloat8(t, dropped)
	return func(floats []vec) vec {
		var halves, rounded [2]vec
		for i := range halves {
			h := v.register()
			zeroExtending(h)(x86.VCVTPS2PH(nearestEven, prepare(floats[2*i]), v.low(h)))
			v.setHigh(h, v.toHalves(prepare(floats[2*i+1])))
			x := v.apply(VPADDW, v.and(h, magnitude), belowHalf)
			x = v.apply(VPADDW, x, v.and(v.shift(VPSRLW, h, dropped), one))
			halves[i], rounded[i] = h, v.shift(VPSRLW, x, dropped)
		}
		signs := v.and(v.apply(VPACKSSWB, halves[0], halves[1]), sign)
		return v.or(saturate(v.apply(VPACKUSWB, rounded[0], rounded[1])), signs)
	}
}

// saturateFloat8 returns an emitter that brings float16 magnitudes, less their dropped bits, into the range of t.
// Those above float16's Inf are NaNs, and become all ones.
func (v *isa) saturateFloat8(t abi.Type, dropped uint8) func(vec) vec {
	overflow := v.constant(1, t.Encode32(float32(math.Inf(1))))
	float16Inf, zero, setOnes := v.constant(1, 0x7C00>>dropped), v.constant(1, 0), v.setOnes(1)
	return func(x vec) vec {
		result := v.apply(VPMINUB, x, overflow)
		setOnes(result, v.greater(1, v.apply(VPSUBUSB, x, float16Inf), zero))
		return result
	}
}

// roundToOdd returns an emitter that cuts float32 to six bits of precision and sets the last if any were lost.
// That passes through float16 unchanged, and then rounds to 8 bits as the original would have.
func (v *isa) roundToOdd() func(vec) vec {
	const lost = 1<<18 - 1
	lostMask, keptMask := v.constant(4, lost), v.constant(4, 0xFFFFFFFF&^lost)
	return func(x vec) vec {
		return v.and(v.or(x, v.apply(VPADDD, v.and(x, lostMask), lostMask)), keptMask)
	}
}

func each(xs []vec, f func(vec) vec) []vec {
	results := make([]vec, len(xs))
	for i, x := range xs {
		results[i] = f(x)
	}
	return results
}
