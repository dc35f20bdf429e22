package lnc

import (
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// operand is consecutive elements of one type.
type operand struct {
	typ kernel.Type
	ptr unsafe.Pointer
}

// scratchLen is the most elements converted at once: few enough to stay in the first-level cache.
const scratchLen = 1024

// scratch holds operands of mixed types after their conversion to a common one.
type scratch struct {
	floats   [2][scratchLen]float64 // or float32
	between  [scratchLen]float32    // on the way between float64 and a narrow float
	integers [2][scratchLen]integer
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// working returns the float type in which to compute with these types.
func working(a, b, c kernel.Type) kernel.Type {
	if a == kernel.Float64 || b == kernel.Float64 || c == kernel.Float64 {
		return kernel.Float64
	}
	return kernel.Float32
}

func (s *scratch) convert(dst, src operand, n int) {
	switch t := working(dst.typ, src.typ, src.typ); {
	case !dst.typ.Float() && !src.typ.Float() && max(dst.typ.Size(), src.typ.Size()) > widestElement:
		values := s.integers[0][:n]
		codecs[src.typ].load(values, src.ptr)
		codecs[dst.typ].saturate(dst.ptr, values)
	case dst.typ == t:
		s.cast(dst, src, n)
	case dst.typ.Narrow() && !src.typ.Float() && src.typ.Size() > widestElement:
		s.narrow(dst, src, n)
	default:
		s.cast(dst, s.load(s.buffer(t, 0), src, n), n)
	}
}

func (s *scratch) combine(op kernel.Op, dst, a, b operand, n int) {
	t := working(dst.typ, a.typ, b.typ)
	a, b = s.load(s.buffer(t, 0), a, n), s.load(s.buffer(t, 1), b, n)
	if dst.typ == t {
		kernel.Reduce(t, op, dst.ptr, a.ptr, b.ptr, n)
		return
	}
	result := s.buffer(t, 0)
	kernel.Reduce(t, op, result.ptr, a.ptr, b.ptr, n)
	s.cast(dst, result, n)
}

func (s *scratch) combineIntegers(op abi.Op, dst, a, b operand, n int) {
	x, y := s.integers[0][:n], s.integers[1][:n]
	codecs[a.typ].load(x, a.ptr)
	codecs[b.typ].load(y, b.ptr)
	switch op {
	case abi.Add:
		for i := range x {
			x[i].bits += y[i].bits
		}
		codecs[dst.typ].wrap(dst.ptr, x)
	case abi.Prod:
		for i := range x {
			x[i].bits *= y[i].bits
		}
		codecs[dst.typ].wrap(dst.ptr, x)
	case abi.Max, abi.Min:
		for i := range x {
			if x[i].less(y[i]) == (op == abi.Max) {
				x[i] = y[i]
			}
		}
		codecs[dst.typ].saturate(dst.ptr, x)
	case abi.Avg, abi.And, abi.Or, abi.Xor:
		fallthrough
	default:
		panic("lnc: no arithmetic on mixed integers for " + op.String())
	}
}

func (s *scratch) buffer(t kernel.Type, i int) operand {
	return operand{t, unsafe.Pointer(&s.floats[i])}
}

// load returns src in the working type: itself, or converted into buffer.
func (s *scratch) load(buffer, src operand, n int) operand {
	if src.typ == buffer.typ {
		return src
	}
	s.cast(buffer, src, n)
	return buffer
}

// cast converts between two different types, one of which is float32 or float64.
func (s *scratch) cast(dst, src operand, n int) {
	switch {
	case dst.typ.Narrow() && src.typ == kernel.Float64:
		s.narrow(dst, src, n)
	case src.typ.Narrow() && dst.typ == kernel.Float64:
		between := operand{kernel.Float32, unsafe.Pointer(&s.between)}
		s.cast(between, src, n)
		s.cast(dst, between, n)
	case src.typ.Narrow():
		kernel.Widen(src.typ, dst.ptr, src.ptr, n)
	case src.typ == kernel.Float32:
		fromFloat32(dst.typ, dst.ptr, src.ptr, n)
	case src.typ == kernel.Float64:
		codecs[dst.typ].fromFloat64(dst.ptr, src.ptr, n)
	case dst.typ == kernel.Float32:
		codecs[src.typ].toFloat32(dst.ptr, src.ptr, n)
	default:
		codecs[src.typ].toFloat64(dst.ptr, src.ptr, n)
	}
}

func fromFloat32(t kernel.Type, dst, src unsafe.Pointer, n int) {
	if t.Narrow() {
		kernel.Narrow(t, dst, src, n)
	} else {
		codecs[t].fromFloat32(dst, src, n)
	}
}
