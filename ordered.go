package weft

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/plan"
)

// AllReduceFunc is [AllReduce] with a function of your own, on any type without pointers.
//
// fold sets acc[i] to the combination of acc[i] and next[i]. It must be associative, but need not commute: acc has the
// earlier ranks. It is given pieces of equal length, at offsets that it is not told, and must not change next, keep
// either slice or use c. It runs on the caller's goroutine, but on any ranks' elements, and on some ranks perhaps not at all.
// No two ranks take the same step, so all get the same bytes. Each return from fold is progress, for the timeout.
//
// If fold panics, the call is an error on all ranks, which names the rank. On that one it wraps the panic's value, if that is an error.
func AllReduceFunc[T any](ctx context.Context, c *Comm, src, dst []T, fold func(acc, next []T)) error {
	return engine.DoFold(ctx, c.engine(), plan.AllReduceFunc, src, dst, 0, fold)
}

// ReduceFunc is [AllReduceFunc] for the root alone. On other ranks dst is not used, and may be nil, but fold may not.
func ReduceFunc[T any](ctx context.Context, c *Comm, src, dst []T, root int, fold func(acc, next []T)) error {
	return engine.DoFold(ctx, c.engine(), plan.ReduceFunc, src, dst, root, fold)
}

// Scan sets rank r's dst[i] to op over the src[i] of ranks 0 to r, in that order. [Avg] divides by r+1.
func Scan[T Number](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.Scan)|plan.Form(op), 0, 0)
}

// ExclusiveScan gives each rank what [Scan] gives the one before it, and rank 0 op's identity: 0 for [Add], [Or] and [Xor],
// 1 for [Prod], all ones for [And], and the type's least value for [Max] and its greatest for [Min], which are infinities where it has them.
// [Avg] has no identity, and is an error.
func ExclusiveScan[T Number](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.ExclusiveScan)|plan.Form(op), 0, 0)
}
