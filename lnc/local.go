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
// A conversion rounds once, to nearest even; an integer dst
// saturates, and takes NaN as 0. Between integers, a value that fits is exact.
func DMACopy[D, S weft.Element](core *Core, dst Tile[D], src Tile[S]) error {
	return core.named("DMACopy", core.dmaCopy(&dst.view, &src.view))
}

func (core *Core) dmaCopy(dst, src *view) error {
	if err := cmp.Or(core.holds("dst", dst), core.holds("src", src)); err != nil {
		return err
	}
	if dst.memory.space == PSUM || src.memory.space == PSUM {
		return fmt.Errorf("dst is in %v and src in %v: DMA does not reach PSUM", dst.memory.space, src.memory.space)
	}
	if dst.len != src.len {
		return fmt.Errorf("element counts differ: dst has %d and src has %d", dst.len, src.len)
	}
	return core.copy("DMACopy", dmaEngine, dst, src)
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
	return core.copy("TensorCopy", computeEngine, dst, src)
}

func (core *Core) copy(function string, on unit, dst, src *view) error {
	err := dst.clearOf("src", src)
	if err == nil && core.check != nil {
		err = core.check.local(function, on, 0, argument{"dst", *dst}, argument{"src", *src})
	}
	if err != nil {
		return err
	}
	d, s := dst.cursor(), src.cursor()
	if dst.typ == src.typ {
		for d.left > 0 {
			n := min(d.left, s.left)
			kernel.Copy(d.take(n), s.take(n), n*d.width)
		}
		return nil
	}
	work := scratchPool.Get().(*scratch)
	defer scratchPool.Put(work)
	for d.left > 0 {
		n := min(d.left, s.left, scratchLen)
		work.convert(operand{dst.typ, d.take(n)}, operand{src.typ, s.take(n)}, n)
	}
	return nil
}

// Memset is NKI's memset. It sets every element of dst, which is in SBUF or PSUM, to value.
func Memset[T weft.Element](core *Core, dst Tile[T], value T) error {
	if err := core.checkMemset(&dst.view); err != nil {
		return core.named("Memset", err)
	}
	for d := dst.view.cursor(); d.left > 0; {
		run := unsafe.Slice((*T)(d.take(d.run)), d.run)
		run[0] = value
		for done := 1; done < len(run); {
			done += copy(run[done:], run[:done])
		}
	}
	return nil
}

func (core *Core) checkMemset(dst *view) error {
	if err := core.holds("dst", dst); err != nil {
		return err
	}
	if !dst.memory.space.onChip() {
		return fmt.Errorf("dst is in %v, and must be in SBUF or PSUM: set a tile there, and DMACopy it", dst.memory.space)
	}
	if core.check != nil {
		return core.check.local("Memset", computeEngine, 0, argument{"dst", *dst})
	}
	return nil
}

// TensorTensor is NKI's tensor_tensor. It sets dst to op(a, b), element by element. op is Add, Max, Min or Prod.
//
// All three are in SBUF or PSUM, at most one of a and b in PSUM, and they agree in partition count and elements per
// partition. dst may be exactly a or b, and must otherwise share no element with them.
//
// Tiles of one type follow the rules of package reduce. Mixed types are computed in float32, or float64 if any is
// that, and converted as by [DMACopy]; if all three are integers the arithmetic is exact, and Add and Prod wrap.
func TensorTensor[D, A, B weft.Element](core *Core, dst Tile[D], a Tile[A], b Tile[B], op weft.Op) error {
	if err := core.checkTensorTensor(&dst.view, &a.view, &b.view, kernel.Op(op)); err != nil {
		return core.named("TensorTensor", err)
	}
	tensorTensor(&dst.view, &a.view, &b.view, kernel.Op(op))
	return nil
}

func (core *Core) checkTensorTensor(dst, a, b *view, op kernel.Op) error {
	if err := cmp.Or(core.holds("dst", dst), core.holds("a", a), core.holds("b", b)); err != nil {
		return err
	}
	switch d, x, y := dst.memory.space, a.memory.space, b.memory.space; {
	case !op.Valid() || op == kernel.Avg:
		return refuseOp(op, "Add, Max, Min or Prod")
	case !d.onChip() || !x.onChip() || !y.onChip():
		return fmt.Errorf("dst is in %v, a in %v and b in %v: all must be in SBUF or PSUM", d, x, y)
	case x == PSUM && y == PSUM:
		return errors.New("a and b are both in PSUM, where at most one may be")
	}
	err := cmp.Or(a.pairsWith("a", b, "b"), dst.pairsWith("dst", a, "a"), dst.clearOf("a", a), dst.clearOf("b", b))
	if err == nil && core.check != nil {
		err = core.check.local("TensorTensor", computeEngine, op, argument{"dst", *dst}, argument{"a", *a}, argument{"b", *b})
	}
	return err
}

// refuseOp says that an instruction lacks op, and which it has.
func refuseOp(op kernel.Op, choices string) error {
	if op.Valid() {
		return fmt.Errorf("NKI's instruction has no operation %v: want %s", op, choices)
	}
	return fmt.Errorf("unknown operation %d: want %s", op, choices)
}

func tensorTensor(dst, a, b *view, op kernel.Op) {
	oneType := dst.typ == a.typ && dst.typ == b.typ
	if oneType && dst.dense && a.dense && b.dense {
		kernel.Reduce(dst.typ, op, dst.ptr, a.ptr, b.ptr, dst.len)
		return
	}
	d, x, y := dst.cursor(), a.cursor(), b.cursor()
	if oneType {
		for d.left > 0 {
			n := min(d.left, x.left, y.left)
			kernel.Reduce(dst.typ, op, d.take(n), x.take(n), y.take(n), n)
		}
		return
	}
	work := scratchPool.Get().(*scratch)
	defer scratchPool.Put(work)
	for d.left > 0 {
		n := min(d.left, x.left, y.left, scratchLen)
		work.combine(op, operand{dst.typ, d.take(n)}, operand{a.typ, x.take(n)}, operand{b.typ, y.take(n)}, n)
	}
}
