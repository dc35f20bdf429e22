package main

import (
	"log"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// kernel is one operation on one type in one instruction set.
type kernel struct {
	*isa
	t  abi.Type
	op abi.Op
}

// widens reports whether the arithmetic is done in float32.
func (k kernel) widens() bool { return k.t.Narrow() && k.op.Rounds() }

// reducer emits the arithmetic on one vector of elements. Making one loads its constants.
type reducer struct {
	start  func(s span) (accumulators []vec)
	fold   func(accumulators []vec, s span)
	finish func(accumulators []vec) (pieces []vec)
}

// reducer returns the arithmetic for two sources, or for any number. For Avg that is the sum.
func (k kernel) reducer(many bool) reducer {
	if k.widens() {
		c, combine := k.codec(k.t, many), instructions[k.op][abi.Float][4]
		start, term := c.widen, c.widen
		if k.op == abi.Prod {
			// Scales would multiply too, so factors are at their true scale. A running product
			// is as well, since it must overflow and underflow where float32 does.
			enlarge := k.scaleE4M3(k.t, e4m3Scale)
			term = func(s span) []vec { return each(c.widen(s), enlarge) }
			if many {
				start = term
			}
		}
		r := reducer{
			start: start,
			fold: func(accumulators []vec, s span) {
				for i, x := range term(s) {
					combine(x, accumulators[i], accumulators[i])
				}
			},
			finish: c.narrow,
		}
		if k.op == abi.Prod && many {
			return r.then(k.scaleE4M3(k.t, 1.0/e4m3Scale))
		}
		return r
	}
	combine := k.combiner()
	r := reducer{
		start:  func(s span) []vec { return []vec{k.load(s)} },
		fold:   func(accumulators []vec, s span) { combine(accumulators[0], s) },
		finish: func(accumulators []vec) []vec { return accumulators },
	}
	if k.t.Float() && !k.t.Narrow() && k.op != abi.Max { // the other combiners set their own NaNs
		return r.then(k.canonical(k.t.Size()))
	}
	return r
}

// then returns r with a step on each accumulator, ahead of those that finish it already.
func (r reducer) then(step func(vec) vec) reducer {
	finish := r.finish
	r.finish = func(accumulators []vec) []vec { return finish(each(accumulators, step)) }
	return r
}

// floatLane is the size of the floats in which arithmetic is done.
func (k kernel) floatLane() int { return max(k.t.Size(), 4) }

func (k kernel) splatFloat(x float32) vec {
	lane := k.floatLane()
	return k.splat(lane, map[int]uint64{4: uint64(math.Float32bits(x)), 8: math.Float64bits(float64(x))}[lane])
}

// halve returns an emitter that divides by two. Multiplying by a half rounds alike.
func (k kernel) halve() func(vec) vec {
	half := k.splatFloat(0.5)
	return func(x vec) vec { return k.apply(mulFloat[k.floatLane()], x, half) }
}

// divideBy returns an emitter that divides vectors by an integer, in place. Its labels begin with a name for the place.
// Division is slow enough to show, so for a power of two it multiplies by the reciprocal, which is exact.
func (k kernel) divideBy(integer Op) func(place string, sums []vec) {
	lane, operand, lowerBits := k.floatLane(), k.zero(), GP64()
	map[int]func(a, b, c Op){4: VCVTSI2SSQ, 8: VCVTSI2SDQ}[lane](integer, operand.AsX(), operand.AsX())
	byLane{4: VBROADCASTSS, 8: VBROADCASTSD}[lane](operand.AsX(), operand)
	MOVQ(integer, lowerBits)
	DECQ(lowerBits)
	ANDQ(integer, lowerBits)
	JNZ(LabelRef("prepared"))
	divFloat[lane](operand, k.splatFloat(1), operand)
	Label("prepared")
	return func(place string, sums []vec) {
		TESTQ(lowerBits, lowerBits)
		JZ(LabelRef(place + "Multiply"))
		for _, x := range sums {
			divFloat[lane](operand, x, x)
		}
		JMP(LabelRef(place + "Divided"))
		Label(place + "Multiply")
		for _, x := range sums {
			mulFloat[lane](operand, x, x)
		}
		Label(place + "Divided")
	}
}

// combiner emits a = op(a, b).
type combiner func(a vec, b span)

var (
	addInteger  = byLane{1: VPADDB, 2: VPADDW, 4: VPADDD, 8: VPADDQ}
	maxSigned   = byLane{1: VPMAXSB, 2: VPMAXSW, 4: VPMAXSD, 8: VPMAXSQ}
	minSigned   = byLane{1: VPMINSB, 2: VPMINSW, 4: VPMINSD, 8: VPMINSQ}
	maxUnsigned = byLane{1: VPMAXUB, 2: VPMAXUW, 4: VPMAXUD, 8: VPMAXUQ}
	minUnsigned = byLane{1: VPMINUB, 2: VPMINUW, 4: VPMINUD, 8: VPMINUQ}
	addFloat    = byLane{4: VADDPS, 8: VADDPD}
	mulFloat    = byLane{4: VMULPS, 8: VMULPD}
	divFloat    = byLane{4: VDIVPS, 8: VDIVPD}
	maxFloat    = byLane{4: VMAXPS, 8: VMAXPD}
	minFloat    = byLane{4: VMINPS, 8: VMINPD}
)

// instructions lists the cases that one instruction does. An operation without a row does not compile.
var instructions [abi.NumOps]map[abi.Class]byLane = [...]map[abi.Class]byLane{
	abi.Add:  {abi.Float: addFloat, abi.Unsigned: addInteger},
	abi.Max:  {abi.Signed: maxSigned, abi.Unsigned: maxUnsigned},
	abi.Min:  {abi.Signed: minSigned, abi.Unsigned: minUnsigned},
	abi.Avg:  {abi.Float: addFloat},
	abi.Prod: {abi.Float: mulFloat},
	abi.And:  nil, // each instruction set has its own: see bitwise
	abi.Or:   nil,
	abi.Xor:  nil,
}

func (k kernel) combiner() combiner {
	extreme, combine := k.op == abi.Max || k.op == abi.Min, instructions[k.op][k.t.Class()][k.t.Size()]
	switch {
	case k.op.Bitwise():
		combine = k.bitwise()
	case extreme && k.t.Narrow():
		return k.narrowExtreme()
	case extreme && k.t.Float():
		return k.floatExtreme()
	case combine == nil:
		log.Fatalf("no instruction for %v of %v", k.op, k.t)
	case extreme && k.t.Size() == 8 && k.isa == avx2:
		return k.comparedExtreme()
	}
	return func(a vec, b span) { combine(k.operand(b), a, a) }
}

func (k kernel) bitwise() instruction {
	return map[abi.Op]instruction{abi.And: k.pick(VPAND, VPANDD), abi.Or: k.pick(VPOR, VPORD), abi.Xor: k.pick(VPXOR, VPXORD)}[k.op]
}

// floatExtreme runs x86's max or min both ways round. Those return their second operand
// when there is a NaN or two zeros, so only then do the two results differ.
func (k kernel) floatExtreme() combiner {
	lane := k.t.Size()
	if k.op == abi.Min {
		return func(a vec, s span) {
			// The union of the bits is NaN if either is, and -0 if either is.
			b := k.load(s)
			VORPS(k.apply(minFloat[lane], a, b), k.apply(minFloat[lane], b, a), a)
		}
	}
	setOnes := k.setOnes(lane)
	return func(a vec, s span) {
		// The intersection is +0 if either is, but may lose a NaN.
		b := k.load(s)
		isNaN := k.unordered(lane, a, b)
		VANDPS(k.apply(maxFloat[lane], a, b), k.apply(maxFloat[lane], b, a), a)
		setOnes(a, isNaN)
	}
}

// comparedExtreme stands in for the 64-bit max and min that AVX2 lacks.
func (k kernel) comparedExtreme() combiner {
	ordered := func(x vec) vec { return x }
	if !k.t.Signed() {
		sign := k.splat(8, 1<<63)
		ordered = func(x vec) vec { return k.xor(x, sign) }
	}
	return func(a vec, s span) {
		b := k.load(s)
		aIsGreater := k.greater(8, ordered(a), ordered(b))
		if k.op == abi.Max {
			k.choose(8, a, aIsGreater, a, b)
		} else {
			k.choose(8, a, aIsGreater, b, a)
		}
	}
}

// narrowExtreme compares narrow floats as integers, without widening them.
// As signed integers the positive values are in order, with their NaNs on top; as unsigned
// integers the negative values lie above the positive ones, in reverse order, with their NaNs on top.
func (k kernel) narrowExtreme() combiner {
	lane := k.t.Size()
	zero, largest, sign := k.zero(), k.splat(lane, k.t.LargestOrdered()), k.splat(lane, 1<<(8*lane-1))
	setOnes := k.setOnes(lane)
	return func(a vec, s span) {
		b := k.load(s)
		mostPositive := k.apply(maxSigned[lane], a, b)
		mostNegative := k.apply(maxUnsigned[lane], a, b)
		nearestZero := k.apply(minUnsigned[lane], a, b)
		if k.op == abi.Max {
			k.choose(lane, a, k.greater(lane, zero, mostPositive), nearestZero, mostPositive)
		} else {
			k.choose(lane, a, k.greater(lane, zero, mostNegative), mostNegative, nearestZero)
		}
		magnitude := k.apply(maxSigned[lane], mostPositive, k.xor(mostNegative, sign))
		setOnes(a, k.greater(lane, magnitude, largest))
	}
}
