package lnc

import (
	"fmt"
	"strconv"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// throughFloat32 reports whether AWS documents that the chip takes this copy or operation through float32, where Weft
// works in integers. If any tile is of floats, Weft does as the chip does.
func throughFloat32(dst *argument, sources []argument) bool {
	native := true
	for _, a := range append([]argument{*dst}, sources...) {
		if a.view.typ.Float() {
			return false
		}
		native = native && a.view.typ.Size() == 4 && a.view.memory.space != PSUM
	}
	if len(sources) == 2 {
		return !native // GpSimd has exact 32-bit arithmetic, and cannot reach PSUM
	}
	return len(sources) == 1 && sources[0].view.typ != dst.view.typ
}

// sameIntegers works out an instruction's result both ways, without storing it, and fails where they differ.
func sameIntegers(op kernel.Op, dst *argument, sources []argument) error {
	if !throughFloat32(dst, sources) {
		return nil
	}
	work, results := scratchPool.Get().(*scratch), scratchPool.Get().(*scratch)
	defer scratchPool.Put(work)
	defer scratchPool.Put(results)
	t, first, last := dst.view.typ, &sources[0].view, &sources[len(sources)-1].view
	here, chip := results.buffer(t, 0), results.buffer(t, 1)
	for x, y, done := first.cursor(), last.cursor(), 0; x.left > 0; {
		n := min(x.left, y.left, scratchLen)
		a, b := operand{first.typ, x.take(n)}, operand{last.typ, y.take(n)}
		wide := work.load(work.buffer(kernel.Float32, 0), a, n)
		if len(sources) == 2 {
			kernel.Reduce(kernel.Float32, op, wide.ptr, wide.ptr, work.load(work.buffer(kernel.Float32, 1), b, n).ptr, n)
		}
		work.cast(chip, wide, n)
		switch {
		case len(sources) == 1:
			work.convert(here, a, n)
		case a.typ == t && b.typ == t:
			kernel.Reduce(t, op, here.ptr, a.ptr, b.ptr, n)
		default:
			work.combine(op, here, a, b, n)
		}
		ours, theirs := results.integers[0][:n], results.integers[1][:n]
		codecs[t].load(ours, here.ptr)
		codecs[t].load(theirs, chip.ptr)
		for i := range ours {
			if ours[i] == theirs[i] {
				continue
			}
			what := fmt.Sprint(a.typ, " ", a.integerAt(i))
			if len(sources) == 2 {
				what = fmt.Sprintf("the %v of %s and %v %v", op, what, b.typ, b.integerAt(i))
			}
			return fmt.Errorf("for %s, %s gives %v on the chip, which passes it through float32 and saturates, and %v here",
				dst.element(done+i), what, theirs[i], ours[i])
		}
		done += n
	}
	return nil
}

func (o operand) integerAt(i int) integer {
	var value [1]integer
	codecs[o.typ].load(value[:], unsafe.Add(o.ptr, i*o.typ.Size()))
	return value[0]
}

func (x integer) String() string {
	if x.negative {
		return strconv.FormatInt(int64(x.bits), 10)
	}
	return strconv.FormatUint(x.bits, 10)
}
