package lnc

import (
	"sync"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// operand is consecutive elements of one type.
type operand struct {
	typ kernel.Type
	ptr unsafe.Pointer
}

// stageLen is the most elements converted at once: few enough to stay in the first-level cache.
const stageLen = 1024

// stage holds operands of mixed types once they are of one.
type stage struct {
	floats   [2][stageLen]float64 // or float32
	hop      [stageLen]float32    // between float64 and a narrow float
	integers [2][stageLen]integer
}

var stages = sync.Pool{New: func() any { return new(stage) }}

// working returns the float type in which operands of these types meet, unless all are integers.
func working(a, b, c kernel.Type) (t kernel.Type, isFloat bool) {
	if a == kernel.Float64 || b == kernel.Float64 || c == kernel.Float64 {
		return kernel.Float64, true
	}
	return kernel.Float32, a.Float() || b.Float() || c.Float()
}

func (s *stage) convert(dst, src operand, n int) {
	switch t, isFloat := working(dst.typ, src.typ, src.typ); {
	case !isFloat:
		values := s.integers[0][:n]
		codecs[src.typ].load(values, src.ptr)
		codecs[dst.typ].saturate(dst.ptr, values)
	case dst.typ == t:
		s.load(dst, src, n)
	default:
		s.store(dst, s.load(s.spare(t, 0), src, n), n)
	}
}

func (s *stage) combine(op kernel.Op, dst, a, b operand, n int) {
	t, isFloat := working(dst.typ, a.typ, b.typ)
	if !isFloat {
		s.combineIntegers(op, dst, a, b, n)
		return
	}
	a, b = s.load(s.spare(t, 0), a, n), s.load(s.spare(t, 1), b, n)
	if dst.typ == t {
		kernel.Reduce(t, op, dst.ptr, a.ptr, b.ptr, n)
		return
	}
	result := s.spare(t, 0)
	kernel.Reduce(t, op, result.ptr, a.ptr, b.ptr, n)
	s.store(dst, result, n)
}

func (s *stage) combineIntegers(op kernel.Op, dst, a, b operand, n int) {
	x, y := s.integers[0][:n], s.integers[1][:n]
	codecs[a.typ].load(x, a.ptr)
	codecs[b.typ].load(y, b.ptr)
	if op == kernel.Add {
		codecs[dst.typ].wrapSum(dst.ptr, x, y)
		return
	}
	for i := range x {
		if x[i].less(y[i]) == (op == kernel.Max) {
			x[i] = y[i]
		}
	}
	codecs[dst.typ].saturate(dst.ptr, x)
}

func (s *stage) spare(t kernel.Type, i int) operand { return operand{t, unsafe.Pointer(&s.floats[i])} }

// load returns src in the working type: itself, or converted into room.
func (s *stage) load(room, src operand, n int) operand {
	switch hop := unsafe.Pointer(&s.hop); {
	case src.typ == room.typ:
		return src
	case room.typ == kernel.Float32 && src.typ.Narrow():
		kernel.Widen(src.typ, room.ptr, src.ptr, n)
	case room.typ == kernel.Float32:
		codecs[src.typ].toFloat32(room.ptr, src.ptr, n)
	case src.typ == kernel.Float32:
		cast[float64, float32](room.ptr, src.ptr, n)
	case src.typ.Narrow():
		kernel.Widen(src.typ, hop, src.ptr, n)
		cast[float64, float32](room.ptr, hop, n)
	default:
		codecs[src.typ].toFloat64(room.ptr, src.ptr, n)
	}
	return room
}

// store converts src, which is in the working type, to another.
func (s *stage) store(dst, src operand, n int) {
	switch hop := unsafe.Pointer(&s.hop); {
	case src.typ == kernel.Float32:
		fromFloat32(dst.typ, dst.ptr, src.ptr, n)
	case dst.typ.Float():
		cast[float32, float64](hop, src.ptr, n)
		fromFloat32(dst.typ, dst.ptr, hop, n)
	default:
		codecs[dst.typ].fromFloat64(dst.ptr, src.ptr, n)
	}
}

func fromFloat32(t kernel.Type, dst, src unsafe.Pointer, n int) {
	switch {
	case t.Narrow():
		kernel.Narrow(t, dst, src, n)
	case t == kernel.Float32:
		kernel.Copy(dst, src, 4*n)
	case t == kernel.Float64:
		cast[float64, float32](dst, src, n)
	default:
		codecs[t].fromFloat32(dst, src, n)
	}
}
