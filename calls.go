package weft

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/plan"
)

// NoRank, as to or from, leaves out that side of an exchange.
const NoRank = plan.NoRank

// SendRecv sends src to rank to, and receives into dst from rank from. The two lengths are independent,
// but each must be its partner's. It returns when both partners have made the matching call: the n-th send
// to a rank matches that rank's n-th receive from this one. A rank may name itself on both sides.
func SendRecv[T any](ctx context.Context, c *Comm, src, dst []T, to, from int) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.SendRecv), to, from)
}

// SendRecvReduce sends src to rank to, and sets dst[i] = op(src[i], received[i]) with what rank from sends.
// Both partners must call it too, with the same op. If from is [NoRank], dst is not used.
func SendRecvReduce[T Number](ctx context.Context, c *Comm, src, dst []T, to, from int, op Op) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.SendRecvReduce)|plan.Form(op), to, from)
}

// AllReduce sets every rank's dst[i] to op over all ranks' src[i].
func AllReduce[T Number](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.AllReduce)|plan.Form(op), 0, 0)
}

// ReduceScatter gives rank r block r of the reduction of all ranks' src. len(src) is Size times len(dst).
func ReduceScatter[T Number](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.ReduceScatter)|plan.Form(op), 0, 0)
}

// AllGather sets block r of every rank's dst to rank r's src. len(dst) is Size times len(src).
func AllGather[T any](ctx context.Context, c *Comm, src, dst []T) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.AllGather), 0, 0)
}

// AllToAll cuts src and dst into Size equal blocks, and sets block r of dst to this rank's block of rank r's src.
func AllToAll[T any](ctx context.Context, c *Comm, src, dst []T) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.AllToAll), 0, 0)
}

// Reduce sets the root's dst[i] to op over all ranks' src[i]. On other ranks dst is not used, and may be nil.
func Reduce[T Number](ctx context.Context, c *Comm, src, dst []T, root int, op Op) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.Reduce)|plan.Form(op), root, 0)
}

// Broadcast copies the root's buf to every other rank's.
func Broadcast[T any](ctx context.Context, c *Comm, buf []T, root int) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(buf), len(buf), unsafe.SliceData(buf), len(buf), plan.KindForm*plan.Form(plan.Broadcast), root, 0)
}

// Gather sets block r of the root's dst to rank r's src. len(dst) is Size times len(src).
// On other ranks dst is not used, and may be nil.
func Gather[T any](ctx context.Context, c *Comm, src, dst []T, root int) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.Gather), root, 0)
}

// Scatter sets rank r's dst to block r of the root's src. len(src) is Size times len(dst).
// On other ranks src is not used, and may be nil.
func Scatter[T any](ctx context.Context, c *Comm, src, dst []T, root int) error {
	return engine.Do(ctx, (*engine.Comm)(c), unsafe.SliceData(src), len(src), unsafe.SliceData(dst), len(dst), plan.KindForm*plan.Form(plan.Scatter), root, 0)
}
