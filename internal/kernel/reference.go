package kernel

import (
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

// Reference is [Many] one element at a time, in plain Go that shares no loop with any kernel.
//
// Every kernel gives these very bits. A NaN has all its bits set, whatever the operands were, so that two operands
// commute. Only a single source, which is copied, and an overflow of Float8E4M3FN, which keeps its sign, give other NaNs.
func Reference(t Type, op Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n int) {
	size := t.Size()
	if len(srcs) == 1 {
		move(dst, srcs[0], n*size)
		return
	}
	switch t.Class() {
	case abi.Float:
		if t == Float64 {
			fold(op, dst, srcs, n, size, math.Float64frombits, math.Float64bits)
		} else {
			fold(op, dst, srcs, n, size, t.Decode32, t.Encode32)
		}
	case abi.Signed:
		unused := 64 - 8*size
		fold(op, dst, srcs, n, size, func(b uint64) int64 { return int64(b) << unused >> unused }, func(v int64) uint64 { return uint64(v) })
	case abi.Unsigned:
		same := func(b uint64) uint64 { return b }
		fold(op, dst, srcs, n, size, same, same)
	default:
		panic("kernel: no reference for " + t.String())
	}
}

// fold takes an abi.Op because the exhaustive linter does not see through an alias.
func fold[V float64 | float32 | int64 | uint64](
	op abi.Op, dst unsafe.Pointer, srcs []unsafe.Pointer, n, size int, decode func(uint64) V, encode func(V) uint64,
) {
	for offset := 0; offset < n*size; offset += size {
		result := decode(LoadBits(unsafe.Add(srcs[0], offset), size))
		for _, src := range srcs[1:] {
			v := decode(LoadBits(unsafe.Add(src, offset), size))
			switch op {
			case abi.Add, abi.Avg:
				result += v
			case abi.Prod:
				result *= v
			case abi.Max:
				result = max(result, v)
			case abi.Min:
				result = min(result, v)
			case abi.And:
				result = decode(encode(result) & encode(v))
			case abi.Or:
				result = decode(encode(result) | encode(v))
			case abi.Xor:
				result = decode(encode(result) ^ encode(v))
			default:
				panic("kernel: no reference for " + op.String())
			}
		}
		if op == abi.Avg {
			result /= V(len(srcs))
		}
		bits := encode(result)
		if result != result {
			bits = math.MaxUint64
		}
		storeBits(unsafe.Add(dst, offset), size, bits)
	}
}

// LoadBits returns the bit pattern of an element of so many bytes.
func LoadBits(p unsafe.Pointer, size int) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

func storeBits(p unsafe.Pointer, size int, bits uint64) {
	switch size {
	case 1:
		*(*uint8)(p) = uint8(bits)
	case 2:
		*(*uint16)(p) = uint16(bits)
	case 4:
		*(*uint32)(p) = uint32(bits)
	default:
		*(*uint64)(p) = bits
	}
}
