package main

import (
	"fmt"
	"log"

	"github.com/mmcloughlin/avo/attr"
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

// isa is an instruction set. Its methods take operands in reading order: sub(a, b) is a - b.
type isa struct {
	name                   string
	bytes                  int
	register, halfRegister func() vec
}

var (
	avx2   = &isa{"AVX2", 32, YMM, XMM}
	avx512 = &isa{"AVX512", 64, ZMM, YMM}
)

type (
	vec         = reg.VecVirtual
	instruction = func(...Op)
)

// byLane picks the form of an instruction by the bytes in a lane.
type byLane = map[int]instruction

// low returns the lower half of x.
func (v *isa) low(x vec) Op {
	if v == avx512 {
		return x.AsY()
	}
	return x.AsX()
}

func (v *isa) high(x vec) vec {
	half := v.halfRegister()
	if v == avx512 {
		VEXTRACTI64X4(U8(1), x, half)
	} else {
		VEXTRACTI128(U8(1), x, half)
	}
	return half
}

// setHigh replaces the upper half of x.
func (v *isa) setHigh(x vec, half Op) {
	if v == avx512 {
		VINSERTI64X4(U8(1), half, x, x)
	} else {
		VINSERTI128(U8(1), half, x, x)
	}
}

// zeroExtending returns an emitter for an instruction that names a part of x and clears the rest.
// The register allocator would otherwise keep that rest alive from the function's entry.
func zeroExtending(x vec) func(*ir.Instruction, error) {
	return func(i *ir.Instruction, err error) {
		if err != nil {
			log.Fatal(err)
		}
		i.Outputs = []Op{x}
		Instruction(i)
	}
}

// apply returns f(a, b) in a new register. Only b may be in memory.
func (v *isa) apply(f instruction, a vec, b Op) vec {
	result := v.register()
	f(b, a, result)
	return result
}

func (v *isa) shift(f instruction, x vec, bits uint8) vec { return v.apply(f, x, U8(bits)) }

// pick chooses between the two forms of an instruction. The VEX one has no masked form, and so exactly three operands.
func (v *isa) pick(vex func(a, b, c Op), evex instruction) instruction {
	if v == avx512 {
		return evex
	}
	return func(ops ...Op) { vex(ops[0], ops[1], ops[2]) }
}

func (v *isa) and(a vec, b Op) vec { return v.apply(v.pick(VPAND, VPANDD), a, b) }
func (v *isa) or(a vec, b Op) vec  { return v.apply(v.pick(VPOR, VPORD), a, b) }
func (v *isa) xor(a vec, b Op) vec { return v.apply(v.pick(VPXOR, VPXORD), a, b) }

// notAnd returns ^a & b.
func (v *isa) notAnd(a vec, b Op) vec { return v.apply(v.pick(VPANDN, VPANDND), a, b) }

func (v *isa) zero() vec {
	x := v.register()
	i, err := x86.VPXOR(x.AsX(), x.AsX(), x.AsX())
	if v == avx512 {
		i, err = x86.VPXORD(x, x, x)
	}
	zeroExtending(x)(i, err)
	return x
}

// greater compares signed lanes, and returns a condition for choose.
func (v *isa) greater(lane int, a vec, b Op) Op {
	condition := v.condition()
	byLane{1: VPCMPGTB, 2: VPCMPGTW, 4: VPCMPGTD, 8: VPCMPGTQ}[lane](b, a, condition)
	return condition
}

func (v *isa) condition() Op {
	if v == avx512 {
		return K()
	}
	return YMM()
}

// choose sets each lane of dst to that of yes or no.
func (v *isa) choose(lane int, dst vec, condition, yes Op, no vec) {
	if v == avx512 {
		byLane{1: VPBLENDMB, 2: VPBLENDMW, 4: VPBLENDMD, 8: VPBLENDMQ}[lane](yes, no, condition, dst)
	} else {
		VPBLENDVB(condition, yes, no, dst)
	}
}

// mergeWords returns the even 16-bit words of one vector and the odd ones of another.
// oddMask has every odd word set. even is overwritten.
func (v *isa) mergeWords(even, odd, oddMask vec) vec {
	if v == avx512 {
		const secondIfThirdElseFirst = 0xD8
		VPTERNLOGD(U8(secondIfThirdElseFirst), oddMask, odd, even)
	} else {
		VPBLENDW(U8(0xAA), odd, even, even)
	}
	return even
}

// Unpacking and packing work within 16-byte lanes. interleaveHalves reorders 8-byte groups so that
// unpacking yields the lower half of x and then the upper; separateHalves undoes that after packing.
func (v *isa) interleaveHalves() func(vec) vec { return v.permute(0, 4, 1, 5, 2, 6, 3, 7) }
func (v *isa) separateHalves() func(vec) vec   { return v.permute(0, 2, 4, 6, 1, 3, 5, 7) }

func (v *isa) permute(order512 ...uint64) func(vec) vec {
	if v == avx2 {
		const swapMiddleGroups = 0xD8
		return func(x vec) vec { return v.apply(VPERMQ, x, U8(swapMiddleGroups)) }
	}
	order := v.load(span{data(fmt.Sprintf("order%x", order512[1]), order512...), v.bytes})
	return func(x vec) vec { return v.apply(VPERMQ, order, x) }
}

var symbols = map[string]Mem{}

func data(name string, values ...uint64) Mem {
	if _, ok := symbols[name]; !ok {
		symbols[name] = GLOBL(name, attr.RODATA|attr.NOPTR)
		for i, value := range values {
			DATA(8*i, U64(value))
		}
	}
	return symbols[name]
}

// pattern returns 32 bytes of memory with value in every lane.
func pattern(lane int, value uint64) Mem {
	for bits := 8 * lane; bits < 64; bits *= 2 {
		value |= value << bits
	}
	return data(fmt.Sprintf("x%016x", value), value, value, value, value)
}

// splat returns a register with value in every lane.
func (v *isa) splat(lane int, value uint64) vec {
	x := v.register()
	VPBROADCASTQ(pattern(lane, value), x)
	return x
}

// constant is splat for code that would run out of AVX2's 16 registers.
func (v *isa) constant(lane int, value uint64) Op {
	if v == avx512 {
		return v.splat(lane, value)
	}
	return pattern(lane, value)
}

// span is the memory that one vector stands for: a power of two of bytes, up to the whole vector.
type span struct {
	Mem
	bytes int
}

// split cuts the bytes at m into vectors.
func (v *isa) split(m Mem, bytes int) []span {
	var spans []span
	for offset := 0; offset < bytes; offset += v.bytes {
		spans = append(spans, span{m.Offset(offset), min(v.bytes, bytes)})
	}
	return spans
}

// load returns s in the low bytes of a register whose other bytes are zero.
func (v *isa) load(s span) vec {
	x := v.register()
	emit := zeroExtending(x)
	switch s.bytes {
	case 64, 32:
		VMOVUPS(s.Mem, x)
	case 16:
		emit(x86.VMOVUPS(s.Mem, x.AsX()))
	case 8:
		emit(x86.VMOVQ(s.Mem, x.AsX()))
	case 4:
		emit(x86.VMOVD(s.Mem, x.AsX()))
	default:
		scalar := GP32()
		map[int]func(a, b Op){1: MOVBLZX, 2: MOVWLZX}[s.bytes](s.Mem, scalar)
		emit(x86.VMOVD(scalar, x.AsX()))
	}
	return x
}

// operand is load for a value that is used once, by an instruction that can read memory.
func (v *isa) operand(s span) Op {
	if s.bytes == v.bytes {
		return s.Mem
	}
	return v.load(s)
}

// store writes pieces, which are one vector or its halves, to s.
func store(s span, pieces []vec, stream bool) {
	for i, x := range pieces {
		size := int(x.Size())
		switch m := s.Offset(i * size); {
		case stream:
			VMOVNTPS(x, m)
		case s.bytes >= size:
			VMOVUPS(x, m)
		case s.bytes == 16:
			VMOVUPS(x.AsX(), m)
		case s.bytes == 8:
			VMOVQ(x.AsX(), m)
		case s.bytes == 4:
			VMOVD(x.AsX(), m)
		case s.bytes == 2:
			VPEXTRW(U8(0), x.AsX(), m)
		default:
			VPEXTRB(U8(0), x.AsX(), m)
		}
	}
}
