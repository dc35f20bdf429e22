package lnc

import (
	"fmt"

	"github.com/weftfabric/weft/internal/engine"
)

// instruction is a tile operation that involves both cores.
type instruction uint8

const (
	sendRecv instruction = iota
	sendRecvCompute
	coreBarrier
	newShared
)

var instructionNames = map[instruction]string{
	sendRecv: "lnc.SendRecv", sendRecvCompute: "lnc.SendRecvCompute", coreBarrier: "lnc.CoreBarrier", newShared: "lnc.NewTile",
}

// The words of a label. The first has a byte each for the instruction, the space and the number of axes.
const codeWord, pipeWord, shapeWords = 0, 1, 2

// describe fills in what the other core must agree on.
func (v *view) describe(label *engine.Label, in instruction, pipe int) {
	label[codeWord], label[pipeWord] = uint64(in)|uint64(v.memory.space)<<8|uint64(v.axes)<<16, uint64(pipe)
	for axis := range v.shape {
		label[shapeWords+axis] = uint64(v.shape[axis])
	}
}

func init() { engine.DescribeLabel = describeLabel }

// describeLabel is safe on any bytes, since the other core may have written them.
func describeLabel(s *engine.Signature) (name string, args []string) {
	code := s.Label[codeWord]
	in, space, axes := instruction(code), Space(code>>8), min(uint8(code>>16), engine.MaxAxes)
	args = []string{fmt.Sprintf("%s %v in %v", shapeText(s.Label[shapeWords:][:axes]), s.Type, space)}
	if in == sendRecv {
		args = append(args, fmt.Sprint("pipe ", s.Label[pipeWord]))
	}
	return instructionNames[in], args
}
