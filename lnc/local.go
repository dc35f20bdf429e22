package lnc

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
)

// DMACopy is NKI's dma_copy. It copies src to dst in row-major order; only their element counts must agree.
// Neither may be in PSUM. dst may be exactly src, and must otherwise share no element with it.
//
// As on the chip, a conversion passes through float32, so int32 2^24 + 1 is 2^24 in a uint32. It rounds to nearest even;
// an integer dst saturates, and takes NaN as 0. One from a 64-bit type, which the chip lacks, rounds only once.
//
//go:noinline
func DMACopy[D, S weft.Element](core *Core, dst Tile[D], src Tile[S]) error {
	return core.named("DMACopy", core.dmaCopy(&caller{"DMACopy", returnAddress()}, &dst.view, &src.view))
}

func (core *Core) dmaCopy(at *caller, dst, src *view) error {
	if err := cmp.Or(core.holds("dst", dst), core.holds("src", src)); err != nil {
		return err
	}
	if dst.memory.space == PSUM || src.memory.space == PSUM {
		return fmt.Errorf("dst is in %v and src in %v: DMA does not reach PSUM", dst.memory.space, src.memory.space)
	}
	if dst.len != src.len {
		return fmt.Errorf("element counts differ: dst has %d and src has %d", dst.len, src.len)
	}
	return core.copy(at, dmaEngine, dst, src)
}

// TensorCopy is NKI's tensor_copy. It copies src to dst, and converts as [DMACopy] does. It is the way out of PSUM.
//
// Both are in SBUF or PSUM, and they agree in partition count and elements per partition.
// dst may be exactly src, and must otherwise share no element with it.
func TensorCopy[D, S weft.Element](core *Core, dst Tile[D], src Tile[S]) error {
	return core.named("TensorCopy", core.tensorCopy(&dst.view, &src.view))
}

func (core *Core) tensorCopy(dst, src *view) error {
	if err := cmp.Or(core.holds("dst", dst), core.holds("src", src)); err != nil {
		return err
	}
	if !dst.memory.space.onChip() || !src.memory.space.onChip() {
		return fmt.Errorf("dst is in %v and src in %v: both must be in SBUF or PSUM", dst.memory.space, src.memory.space)
	}
	if err := dst.pairsWith("dst", src, "src"); err != nil {
		return err
	}
	return core.copy(&caller{function: "TensorCopy"}, computeEngine, dst, src)
}

func (core *Core) copy(at *caller, on unit, dst, src *view) error {
	if err := dst.clearOf("src", src); err != nil {
		return err
	}
	if core.check != nil {
		return core.check.copy(at, on, dst, src)
	}
	copyView(dst, src)
	return nil
}

// ontoItself is for views that are clear of each other, so if they start together they are one.
func ontoItself(dst, src *view) bool { return dst.typ == src.typ && dst.ptr == src.ptr }

func copyView(dst, src *view) {
	if ontoItself(dst, src) {
		return // not even the same values are stored, since the other core may be reading them
	}
	if dst.typ == src.typ && dst.dense && src.dense {
		kernel.Copy(dst.ptr, src.ptr, dst.len*dst.typ.Size())
		return
	}
	d, s := dst.cursor(), src.cursor()
	if dst.typ == src.typ {
		for d.left > 0 {
			n := min(d.left, s.left)
			kernel.Copy(d.take(n), s.take(n), n*d.width)
		}
		return
	}
	work := scratchPool.Get().(*scratch)
	defer scratchPool.Put(work)
	for d.left > 0 {
		n := min(d.left, s.left, scratchLen)
		work.convert(operand{dst.typ, d.take(n)}, operand{src.typ, s.take(n)}, n)
	}
}

// Memset is NKI's memset. It sets every element of dst, which is in SBUF or PSUM, to value.
func Memset[T weft.Element](core *Core, dst Tile[T], value T) error {
	if err := core.checkMemset(&dst.view); err != nil {
		return core.named("Memset", err)
	}
	for d := dst.view.cursor(); d.left > 0; {
		setAll(unsafe.Slice((*T)(d.take(d.run)), d.run), value)
	}
	return nil
}

func setAll[T weft.Element](s []T, value T) {
	s[0] = value
	repeat(s, 1)
}

// repeat fills s with its first n elements.
func repeat[T weft.Element](s []T, n int) {
	for n < len(s) {
		n += copy(s[n:], s[:n])
	}
}

func (core *Core) checkMemset(dst *view) error {
	if err := core.holds("dst", dst); err != nil {
		return err
	}
	if !dst.memory.space.onChip() {
		return fmt.Errorf("dst is in %v, and must be in SBUF or PSUM: set a tile there, and DMACopy it", dst.memory.space)
	}
	if core.check != nil {
		return core.check.memset(dst)
	}
	return nil
}

// TensorTensor is NKI's tensor_tensor. It sets dst to op(a, b), element by element. op is any but Avg.
//
// All three are in SBUF or PSUM, at most one of a and b in PSUM, and they agree in partition count and elements per
// partition. dst may be exactly a or b, and must otherwise share no element with them.
//
// As on the chip, it computes in float32 and converts as [DMACopy] does, so int8 100 + 100 is 127.
// But if all three tiles are 32-bit integers in SBUF the arithmetic is exact, and Add and Prod wrap.
// And, Or and Xor convert nothing: they work on the bits of three integer tiles, which must be of one width.
func TensorTensor[D, A, B weft.Element](core *Core, dst Tile[D], a Tile[A], b Tile[B], op weft.Op) error {
	err := core.checkTensorTensor(&dst.view, &a.view, &b.view, kernel.Op(op))
	switch {
	case err != nil:
	case core.check != nil:
		err = core.check.tensorTensor(&dst.view, &a.view, &b.view, kernel.Op(op))
	default:
		tensorTensor(&dst.view, &a.view, &b.view, kernel.Op(op))
	}
	return core.named("TensorTensor", err)
}

func (core *Core) checkTensorTensor(dst, a, b *view, op kernel.Op) error {
	if err := cmp.Or(core.holds("dst", dst), core.holds("a", a), core.holds("b", b)); err != nil {
		return err
	}
	switch d, x, y := dst.memory.space, a.memory.space, b.memory.space; {
	case !op.Valid() || op == kernel.Avg:
		return refuseOp(op, "Add, Max, Min, Prod, And, Or or Xor")
	case op.Bitwise() && (dst.typ.Float() || a.typ.Float() || b.typ.Float()):
		return fmt.Errorf("dst holds %v, a %v and b %v: bitwise %v needs integers", dst.typ, a.typ, b.typ, op)
	case op.Bitwise() && (dst.typ.Size() != a.typ.Size() || dst.typ.Size() != b.typ.Size()):
		return fmt.Errorf("dst holds %v, a %v and b %v: bitwise %v converts nothing, so they must be of one width", dst.typ, a.typ, b.typ, op)
	case !d.onChip() || !x.onChip() || !y.onChip():
		return fmt.Errorf("dst is in %v, a in %v and b in %v: all must be in SBUF or PSUM", d, x, y)
	case x == PSUM && y == PSUM:
		return errors.New("a and b are both in PSUM, where at most one may be")
	}
	return cmp.Or(a.pairsWith("a", b, "b"), dst.pairsWith("dst", a, "a"), dst.clearOf("a", a), dst.clearOf("b", b))
}

// refuseOp says that an instruction lacks op, and which it has.
func refuseOp(op kernel.Op, choices string) error {
	if op.Valid() {
		return fmt.Errorf("NKI's instruction has no operation %v: want %s", op, choices)
	}
	return fmt.Errorf("unknown operation %d: want %s", op, choices)
}

func tensorTensor(dst, a, b *view, op kernel.Op) {
	exact, oneType := exactIntegers(dst, a, b), dst.typ == a.typ && dst.typ == b.typ
	narrowIntegers := oneType && !dst.typ.Float() && dst.typ.Size() < 4
	// The kernels compute narrow floats in float32, which also holds the larger or smaller of two narrow integers.
	if op.Bitwise() || oneType && (exact || dst.typ.Float()) || narrowIntegers && (op == kernel.Max || op == kernel.Min) {
		reduceViews(dst, a, b, op)
		return
	}
	work := scratchPool.Get().(*scratch)
	defer scratchPool.Put(work)
	for d, x, y := dst.cursor(), a.cursor(), b.cursor(); d.left > 0; {
		n := min(d.left, x.left, y.left, scratchLen)
		out, p, q := operand{dst.typ, d.take(n)}, operand{a.typ, x.take(n)}, operand{b.typ, y.take(n)}
		switch {
		case exact:
			work.combineIntegers(op, out, p, q, n)
		case narrowIntegers && op == kernel.Add && n*d.width%8 == 0:
			addSaturating(dst.typ, out.ptr, p.ptr, q.ptr, n*d.width/8)
		default:
			work.combine(op, out, p, q, n)
		}
	}
}

// exactIntegers reports whether TensorTensor works in integers. The chip does on its GpSimd engine, which has
// 32-bit arithmetic and cannot reach PSUM. It has no 64-bit type, and those stay exact.
func exactIntegers(dst, a, b *view) bool {
	if dst.typ.Float() || a.typ.Float() || b.typ.Float() {
		return false
	}
	narrowest, widest := min(dst.typ.Size(), a.typ.Size(), b.typ.Size()), max(dst.typ.Size(), a.typ.Size(), b.typ.Size())
	return widest > widestElement || narrowest == 4 && dst.memory.space == SBUF && a.memory.space == SBUF && b.memory.space == SBUF
}

// reduceViews is for views of one type, or of one width if op is bitwise.
func reduceViews(dst, a, b *view, op kernel.Op) {
	if dst.dense && a.dense && b.dense {
		kernel.Reduce(dst.typ, op, dst.ptr, a.ptr, b.ptr, dst.len)
		return
	}
	for d, x, y := dst.cursor(), a.cursor(), b.cursor(); d.left > 0; {
		n := min(d.left, x.left, y.left)
		kernel.Reduce(dst.typ, op, d.take(n), x.take(n), y.take(n), n)
	}
}
