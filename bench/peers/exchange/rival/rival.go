//go:build linux && amd64

// Package rival runs Weft's rivals inside this process: an MPI, and bare protocols with no library and no checks.
// Their timed loops are in C, so they pay nothing for cgo.
package rival

// #include "steps.h"
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/weftfabric/weft/bench/internal/pass"
)

// Call is what a step does before its pass.
type Call int

// The calls.
const (
	Allreduce     Call = C.ALLREDUCE
	ReduceScatter Call = C.REDUCE_SCATTER
	Reduce        Call = C.REDUCE
	Bcast         Call = C.BCAST
	Alltoall      Call = C.ALLTOALL
	Allgather     Call = C.ALLGATHER
	Sendrecv      Call = C.SENDRECV
	PingPong      Call = C.PING_PONG
	Stream        Call = C.STREAM
)

// Lengths is how many lengths a shortened part goes through: N, N-1 and so on.
const Lengths = C.LENGTHS

// Part is one call of a step, on blocks of N elements. If Dst is Src the call is in place, and Spare has room for a block.
type Part struct {
	Call            Call
	N               int
	Shortened       bool
	Src, Dst, Spare []float32
}

// Place is a rank and the size of its group.
type Place struct{ Rank, Size int }

// take hands some steps to a loop in C. A step has up to three parts.
func (at Place) take(how, steps int, parts []Part, loop func(*C.struct_turn)) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pin := func(buffer []float32) *C.float {
		pinner.Pin(unsafe.SliceData(buffer))
		return (*C.float)(unsafe.SliceData(buffer))
	}
	t := C.struct_turn{rank: C.long(at.Rank), size: C.long(at.Size), steps: C.long(steps), how: C.long(how),
		count: C.long(len(parts)), pass: C.uintptr_t(pass.ScaleForC())}
	for i, p := range parts {
		t.parts[i] = C.struct_part{call: C.long(p.Call), n: C.long(p.N), src: pin(p.Src), dst: pin(p.Dst), spare: pin(p.Spare)}
		if p.Shortened {
			t.parts[i].shortened = 1
		}
	}
	loop(&t)
}
