package main

import (
	"fmt"
	"math/bits"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// function is the kernel being emitted.
type function struct {
	*isa
	stem   string
	lane   int
	params []string
	// registers holds the parameters. The loops convert those that count elements to bytes.
	registers map[string]reg.Register
	// strides says how far a parameter moves for each byte that n counts.
	strides map[string]int
	// floats says that the results would depend on the floating-point mode.
	floats bool
	// oneVectorFirst gives a call of exactly one vector a path that skips the loops.
	oneVectorFirst bool
}

// open begins a kernel that takes any length.
func (v *isa) open(stem string, t abi.Type, pointers []string, integers ...string) *function {
	f := v.declare(stem, t, pointers, integers)
	if v == avx512 {
		// Less than a vector goes straight to the AVX2 kernel, so that a short call checks the mode only once.
		CMPQ(f.slot("n"), immediate(v.bytes/f.lane))
		JAE(LabelRef("long"))
		jump(stem + avx2.name)
		Label("long")
	}
	f.loadParams()
	return f
}

// openLines begins a kernel that takes whole cache lines.
func (v *isa) openLines(stem string, t abi.Type, pointers ...string) *function {
	f := v.declare(stem, t, pointers, []string{"n"})
	f.loadParams()
	return f
}

func (v *isa) declare(stem string, t abi.Type, pointers, integers []string) *function {
	declare(stem+v.name, pointers, integers)
	f := &function{
		isa: v, stem: stem, lane: t.Size(), params: slices.Concat(pointers, integers),
		registers: map[string]reg.Register{}, strides: map[string]int{}, floats: t.Float(),
	}
	for _, name := range pointers {
		f.strides[name] = 1
	}
	return f
}

// slot returns the place of a parameter on the stack.
func (f *function) slot(name string) Mem { return NewParamAddr(name, 8*slices.Index(f.params, name)) }

func (f *function) loadParams() {
	for _, name := range f.params {
		if name != "divisor" { // only Avg reads it
			f.registers[name] = GP64()
			MOVQ(f.slot(name), f.registers[name])
		}
	}
}

// scale converts the parameters that count elements to bytes, or back.
func (f *function) scale(shift instruction) {
	for _, name := range []string{"first", "n"} {
		if register, ok := f.registers[name]; ok && f.lane > 1 {
			shift(U8(bits.TrailingZeros(uint(f.lane))), register)
		}
	}
}

func (f *function) at(pointer string) Mem { return Mem{Base: f.registers[pointer]} }

// advance moves the parameters other than n past so many bytes.
func (f *function) advance(bytes int) {
	for _, name := range f.params {
		if stride := f.strides[name]; stride != 0 {
			ADDQ(immediate(stride*bytes), f.registers[name])
		}
	}
}

func immediate(x int) Op {
	if x < 128 {
		return U8(x)
	}
	return U32(x)
}

func by(bytes int) string    { return fmt.Sprintf("by%d", bytes) }
func under(bytes int) string { return fmt.Sprintf("under%d", bytes) }

func (f *function) jumpIfUnder(bytes int, label string) {
	CMPQ(f.registers["n"], immediate(bytes))
	JB(LabelRef(label))
}

// loop emits a loop that runs body once, and again while that many bytes remain.
// A loop over whole vectors returns if none remain, so that a short call takes no jump.
func (f *function) loop(bytes int, hot bool, body func(bytes int)) {
	n := f.registers["n"]
	if hot {
		alignLoop()
	}
	Label(by(bytes))
	body(bytes)
	if !hot && bytes == f.bytes {
		SUBQ(immediate(bytes), n)
		leaveIfZero("more")
		f.advance(bytes)
	} else {
		f.advance(bytes)
		SUBQ(immediate(bytes), n)
	}
	CMPQ(n, immediate(bytes))
	JAE(LabelRef(by(bytes)))
	if hot {
		TESTQ(n, n)
		leaveIfZero(under(bytes))
	} else {
		Label(under(bytes))
	}
}

// leaveIfZero returns if the last result was zero, and otherwise goes on at a new label.
func leaveIfZero(label string) {
	JNZ(LabelRef(label))
	leave()
	Label(label)
}

func alignLoop() { Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(32)}}) }

// loops emits loops over ever fewer bytes, down to one element, and returns from the function.
// Every loop does the same vector arithmetic, so a result does not depend on where its element lies.
// AVX-512 hands what is less than a vector to the AVX2 kernel: masked accesses are slow beside
// an unmapped page, and would pull in a cache line that another core may be writing.
func (f *function) loops(unroll int, body func(bytes int)) {
	step := func(bytes int) {
		f.jumpIfUnder(bytes, under(bytes))
		f.loop(bytes, false, body)
	}
	main := unroll * f.bytes
	f.inDefaultMode(func() {
		if f.oneVectorFirst {
			CMPQ(f.registers["n"], immediate(f.bytes/f.lane))
			JNE(LabelRef("loops"))
			body(f.bytes)
			leave()
			Label("loops")
		}
		f.scale(SHLQ)
		switch {
		case f.isa == avx2:
			f.jumpIfUnder(main, under(main))
		case unroll > 1:
			f.jumpIfUnder(main, by(f.bytes))
		}
		f.loop(main, true, body)
		if unroll > 1 {
			step(f.bytes)
		}
		if f.isa == avx512 {
			f.scale(SHRQ)
			f.storeParams()
			jump(f.stem + avx2.name)
			return
		}
		step(16)
		if f.lane < 4 {
			step(4)
		}
		step(f.lane)
		leave()
	})
}

// storeParams prepares a jump to a kernel that is to do what remains.
func (f *function) storeParams() {
	for _, name := range f.params {
		if register, ok := f.registers[name]; ok {
			MOVQ(register, f.slot(name))
		}
	}
}

// jump ends a function by going on in another.
func jump(name string) {
	Instruction(&ir.Instruction{Opcode: "JMP", Operands: []Op{symbol(name)}, IsTerminal: true})
}

func symbol(name string) Mem { return NewDataAddr(Symbol{Name: "·" + name}, 0) }

// wholeLines emits a loop over one or more whole cache lines, and returns from the function.
func (f *function) wholeLines(stream bool, body func(bytes int)) {
	f.inDefaultMode(func() {
		f.scale(SHLQ)
		alignLoop()
		Label("line")
		body(abi.Line)
		f.advance(abi.Line)
		SUBQ(immediate(abi.Line), f.registers["n"])
		JA(LabelRef("line"))
		if stream {
			SFENCE()
		}
		leave()
	})
}

func leave() {
	VZEROUPPER()
	RET()
}

func (k kernel) stem(form string) string { return k.op.String() + typeName(k.t) + form }

// unroll is the number of vectors in the main loop. Each vector of 8-bit floats is summed in four registers.
// Products are too rare to earn the code.
func (k kernel) unroll() int {
	switch {
	case k.op == abi.Prod:
		return 1
	case k.widens() && k.t.Size() == 1:
		return 2
	}
	return 4
}

// pairwise returns a loop body that reduces a and b into each target. All loads precede all stores.
func (k kernel) pairwise(f *function, stream bool, targets ...string) func(bytes int) {
	r := k.reducer(false)
	if k.op == abi.Avg {
		r = r.then(k.halve())
	}
	return func(bytes int) {
		var results [][]vec
		b := k.split(f.at("b"), bytes)
		for i, a := range k.split(f.at("a"), bytes) {
			results = append(results, r.start(a))
			r.fold(results[i], b[i])
		}
		// Rounding comes after every sum, so that it does not clog the scheduler while it waits for one.
		for i := range results {
			results[i] = r.finish(results[i])
		}
		for _, target := range targets {
			for i, s := range k.split(f.at(target), bytes) {
				store(s, results[i], stream)
			}
		}
	}
}

// asBytes reports whether the kernel for bytes can do the work. If so, it emits an entry that scales the counts and jumps there.
func (k kernel) asBytes(form string, pointers []string, integers ...string) bool {
	if !k.op.Bitwise() || k.t == abi.Uint8 {
		return false
	}
	f := k.declare(k.stem(form), k.t, pointers, integers)
	for _, name := range integers {
		if name == "first" || name == "n" {
			f.registers[name] = GP64()
			MOVQ(f.slot(name), f.registers[name])
		}
	}
	f.scale(SHLQ)
	f.storeParams()
	jump(kernel{k.isa, abi.Uint8, k.op}.stem(form) + k.name)
	return true
}

func (k kernel) reduce(form string) {
	pointers := []string{"dst", "a", "b"}
	if k.asBytes(form, pointers, "n") {
		return
	}
	f := k.open(k.stem(form), k.t, pointers, "n")
	f.oneVectorFirst = k.isa == avx2 // for the collectives of 32 bytes, whose cost is mostly instructions
	f.loops(k.unroll(), k.pairwise(f, false, "dst"))
}

func (k kernel) lines(form string, stream bool, targets ...string) {
	pointers := append(targets, "a", "b")
	if k.asBytes(form, pointers, "n") {
		return
	}
	f := k.openLines(k.stem(form), k.t, pointers...)
	f.wholeLines(stream, k.pairwise(f, stream, targets...))
}

// many keeps a few vectors in registers while it visits every source, so dst is written once.
func (k kernel) many(form string) {
	pointers, integers := []string{"dst", "srcs"}, []string{"count", "first", "n", "divisor"}
	if k.asBytes(form, pointers, integers...) {
		return
	}
	f := k.open(k.stem(form), k.t, pointers, integers...)
	f.strides = map[string]int{"first": 1}
	r := k.reducer(true)
	var divide func(place string, sums []vec)
	if k.op == abi.Avg {
		divide = k.divideBy(f.slot("divisor"))
	}
	spans := func(base reg.Register, bytes int) []span {
		return k.split(Mem{Base: base, Index: f.registers["first"], Scale: 1}, bytes)
	}
	f.loops(k.unroll(), func(bytes int) {
		source, index := GP64(), GP64()
		MOVQ(f.at("srcs"), source)
		var accumulators [][]vec
		for _, s := range spans(source, bytes) {
			accumulators = append(accumulators, r.start(s))
		}
		MOVQ(U32(1), index)

		next, folded := fmt.Sprintf("source%d", bytes), fmt.Sprintf("folded%d", bytes)
		if k.op == abi.Avg {
			CMPQ(index, f.registers["count"])
			JAE(LabelRef(folded))
		}
		Label(next)
		MOVQ(f.at("srcs").Idx(index, 8), source)
		for i, s := range spans(source, bytes) {
			r.fold(accumulators[i], s)
		}
		INCQ(index)
		CMPQ(index, f.registers["count"])
		JB(LabelRef(next))
		if k.op == abi.Avg {
			Label(folded)
			divide(folded, slices.Concat(accumulators...))
		}

		for i, s := range spans(f.registers["dst"], bytes) {
			store(s, r.finish(accumulators[i]), false)
		}
	})
}

func (v *isa) copyStream(stem string) {
	f := v.openLines(stem, abi.Uint8, "dst", "src")
	f.wholeLines(true, func(bytes int) {
		targets := v.split(f.at("dst"), bytes)
		for i, s := range v.split(f.at("src"), bytes) {
			store(targets[i], []vec{v.load(s)}, true)
		}
	})
}
