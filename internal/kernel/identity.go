package kernel

import (
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Identity returns the bits of the value that op combines with any other of type t to give that other, if there is one.
// A float's sum gets +0, which callers expect, though it turns -0 into +0.
func Identity(t Type, op abi.Op) (bits uint64, ok bool) {
	sign := uint64(1) << (8*t.Size() - 1)
	ones := sign<<1 - 1
	var one, least, greatest uint64 = 1, 0, ones
	switch {
	case t.Float():
		one, least, greatest = math.Float64bits(1), sign|t.LargestOrdered(), t.LargestOrdered()
		if t != Float64 {
			one = t.Encode32(1)
		}
	case t.Signed():
		least, greatest = sign, sign-1
	}
	switch op {
	case abi.Add, abi.Or, abi.Xor:
		return 0, true
	case abi.And:
		return ones, true
	case abi.Prod:
		return one, true
	case abi.Max:
		return least, true
	case abi.Min:
		return greatest, true
	case abi.Avg:
	}
	return 0, false
}

// Fill sets n elements of type t to these bits.
func Fill(t Type, dst unsafe.Pointer, bits uint64, n int) {
	if n == 0 {
		return
	}
	storeBits(dst, t.Size(), bits)
	for done, bytes := t.Size(), n*t.Size(); done < bytes; done *= 2 {
		Copy(unsafe.Add(dst, done), dst, min(done, bytes-done))
	}
}
