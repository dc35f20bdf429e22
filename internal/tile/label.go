// Package tile has the label that package lnc adds to a call's signature, so that any rank can put a mismatch into words.
package tile

import (
	"fmt"
	"strings"
)

// MaxAxes is the most axes that a tile may have.
const MaxAxes = 6

// Instruction is a tile operation that involves both cores.
type Instruction uint8

// The instructions.
const (
	SendRecv Instruction = iota
	SendRecvCompute
	CoreBarrier
	NewShared
	Attach
)

// String names the function that a kernel calls.
func (in Instruction) String() string {
	if in > Attach {
		return fmt.Sprintf("instruction(%d)", uint8(in))
	}
	return [...]string{"SendRecv", "SendRecvCompute", "CoreBarrier", "NewTile", "Attach"}[in]
}

// SpaceName spells an lnc.Space as NKI's documentation does.
func SpaceName(space uint8) string {
	if names := [...]string{"SBUF", "PSUM", "private HBM", "shared HBM"}; int(space) < len(names) {
		return names[space]
	}
	return fmt.Sprintf("Space(%d)", space)
}

// ShapeText spells a shape, as "128x512".
func ShapeText[N int | uint64](shape []N) string {
	parts := make([]string, len(shape))
	for i, n := range shape {
		parts[i] = fmt.Sprint(n)
	}
	return strings.Join(parts, "x")
}

// Label is what the other core must agree on.
type Label [8]uint64

// The words of a label. The first has a byte each for the instruction, the space, the number of axes and the flags.
const codeWord, pipeWord, shapeWords = 0, 1, 2

const uncheckedFlag = 1 << 24

// AttachLabel is that of a checked core's first contact with the other.
var AttachLabel = Label{codeWord: uint64(Attach)}

// Set fills the label in. The shape is zero beyond its axes.
func (l *Label) Set(in Instruction, space, axes uint8, shape *[MaxAxes]int, pipe int, unchecked bool) {
	l[codeWord], l[pipeWord] = uint64(in)|uint64(space)<<8|uint64(axes)<<16, uint64(pipe)
	if unchecked {
		l[codeWord] |= uncheckedFlag
	}
	for axis, n := range shape {
		l[shapeWords+axis] = uint64(n)
	}
}

// Describe returns the call's name and arguments. It is safe on any bytes, since the other core may have written them.
func (l *Label) Describe(element string) (name string, args []string) {
	code := l[codeWord]
	in, space, axes := Instruction(code), uint8(code>>8), min(uint8(code>>16), MaxAxes)
	if in == Attach {
		return "lnc.Attach", []string{"checked"}
	}
	args = []string{fmt.Sprintf("%s %s in %s", ShapeText(l[shapeWords:][:axes]), element, SpaceName(space))}
	if in == SendRecv {
		args = append(args, fmt.Sprint("pipe ", l[pipeWord]))
	}
	if code&uncheckedFlag != 0 {
		args = append(args, "Unchecked")
	}
	return "lnc." + in.String(), args
}
