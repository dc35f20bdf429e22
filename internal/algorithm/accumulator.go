package algorithm

import (
	"fmt"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// An ordered call passes a partial result, acc, over the ranks' operands from first to last, a piece at a time.
// Whoever holds acc does that step, and nobody repeats it, so all ranks get the same bytes from any fold.

// pieceBytes lets acc and an operand stay in L1, and keeps the time between two signs of progress short.
const pieceBytes = 16 << 10

// Fold is the user's function, on whole elements.
type Fold interface {
	Apply(acc, next unsafe.Pointer, bytes int) error
}

// FoldOf is the Fold of elements of type T.
type FoldOf[T any] func(acc, next []T)

// Apply is [Fold]'s.
func (f FoldOf[T]) Apply(acc, next unsafe.Pointer, bytes int) error {
	n := bytes / int(unsafe.Sizeof(*new(T)))
	f(unsafe.Slice((*T)(acc), n), unsafe.Slice((*T)(next), n))
	return nil
}

// Accumulator does the arithmetic of one rank's ordered calls.
type Accumulator struct {
	Rank  int
	Fold  Fold  // of the running call, if it folds
	Err   error // why that did not return, as text: the panic's value must not decide what peers hear
	Panic error // the same, with that value

	scratch []uint64
}

// PieceBytes returns how much of src goes in one step: whole elements, and at least one.
func PieceBytes(p *plan.Plan) int { return max(pieceBytes/p.Grain, 1) * p.Grain }

// partialType is the type of acc.
func partialType(p *plan.Plan) kernel.Type {
	if p.Kind.Folds() {
		return p.Type
	}
	return kernel.Accumulator(p.Type, p.Op, p.Ranks)
}

// Room returns memory for one piece's acc, and as much to spare, which [Accumulator.Scan] overwrites.
func (a *Accumulator) Room(p *plan.Plan) (acc, spare unsafe.Pointer) {
	const lineBytes = 64
	bytes := (min(PieceBytes(p), p.BlockBytes())/p.Width*partialType(p).Size() + lineBytes - 1) &^ (lineBytes - 1)
	acc = reserve(&a.scratch, 2*bytes+lineBytes)
	acc = unsafe.Add(acc, -uintptr(acc)%lineBytes)
	return acc, unsafe.Add(acc, bytes)
}

// Apply folds next into acc. A panic becomes its error. If the fold ends the goroutine, Err says so.
func (a *Accumulator) Apply(acc, next unsafe.Pointer, bytes int) error {
	fault.Guard(func() error { return a.Fold.Apply(acc, next, bytes) }, func(err error, _ bool) {
		if err != nil {
			a.Err, a.Panic = fmt.Errorf("the fold on rank %d failed: %s", a.Rank, err.Error()), err
		}
	})
	return a.Err
}

// Scan takes n elements of a rank's src into acc, and gives its dst, which may be src, its result.
// Rank 0 leaves acc a plain copy, even if later ranks widen it, so that a result of one operand keeps a NaN's payload.
func (a *Accumulator) Scan(p *plan.Plan, rank int, acc, src, dst unsafe.Pointer, n int) {
	t, wide, exclusive := p.Type, partialType(p), p.Kind == plan.ExclusiveScan
	if rank == 0 {
		kernel.Copy(acc, src, n*p.Width)
		if exclusive {
			fillIdentity(p, dst, n)
		} else {
			convert(t, dst, t, src, n)
		}
		return
	}
	_, spare := a.Room(p)
	held := wide
	if rank == 1 {
		held = t
	}
	if exclusive || wide != t {
		convert(wide, spare, t, src, n)
		src = spare
	}
	if exclusive {
		convert(t, dst, held, acc, n)
	}
	if held != wide { // dst is free to hold the narrow copy, or holds it already
		convert(t, dst, t, acc, n)
		convert(wide, acc, t, dst, n)
	}
	partial, result := kernel.Partial(p.Op, p.Ranks), acc
	kernel.Reduce(wide, partial, acc, acc, src, n)
	if partial != p.Op { // acc keeps the sum of an average
		result = spare
		kernel.Divide(wide, result, acc, n, rank+1)
	}
	if !exclusive {
		convert(t, dst, wide, result, n)
	}
}

// convert copies n elements between two types that are the same, or are float32 and a narrow float.
func convert(to kernel.Type, dst unsafe.Pointer, from kernel.Type, src unsafe.Pointer, n int) {
	switch {
	case dst == src:
	case to == from:
		kernel.Copy(dst, src, n*to.Size())
	case from.Narrow():
		kernel.Widen(from, dst, src, n)
	default:
		kernel.Narrow(to, dst, src, n)
	}
}

// fillIdentity gives rank 0 its result of an ExclusiveScan.
func fillIdentity(p *plan.Plan, dst unsafe.Pointer, n int) {
	bits, _ := kernel.Identity(p.Type, p.Op) // the plan has checked that there is one
	kernel.Fill(p.Type, dst, bits, n)
}
