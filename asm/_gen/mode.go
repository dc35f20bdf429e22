package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The bits of MXCSR that change results. All are clear by default.
const (
	denormalsAreZero = 1 << 6
	roundingControl  = 3 << 13
	flushToZero      = 1 << 15
)

// inDefaultMode emits rest, which ends the function, behind a check of the floating-point mode. In any mode but the default,
// the kernel starts again under callInDefaultMode. The check cannot be left to Go, where a goroutine may change threads at any time.
//
// Reading MXCSR costs no more than probing it with a subnormal sum, and does not rely on the CPU being fast at those.
func (f *function) inDefaultMode(rest func()) {
	if !f.floats {
		rest()
		return
	}
	// A kernel has no frame, but n is in a register by now, which frees its slot.
	slot, mxcsr := f.slot("n"), GP64()
	VSTMXCSR(slot)
	MOVLQZX(slot, mxcsr)
	TESTL(U32(denormalsAreZero|roundingControl|flushToZero), mxcsr.As32())
	JNZ(LabelRef("otherMode"))
	rest()
	Label("otherMode")
	MOVQ(f.registers["n"], slot)
	LEAQ(symbol(f.stem+f.name), reg.R11)
	jump("callInDefaultMode")
}
