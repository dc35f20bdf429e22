package weft

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// NoRank, as to or from, leaves out that side of an exchange.
const NoRank = engine.NoRank

// SendRecv sends src to rank to, and receives into dst from rank from. The two lengths are independent,
// but each must be its partner's. It returns when both partners have made the matching call: the n-th send
// to a rank matches that rank's n-th receive from this one. A rank may name itself on both sides.
func SendRecv[T any](ctx context.Context, c *Comm, src, dst []T, to, from int) error {
	if t := elem.TypeOf[T](); t != elem.Other {
		return c.engine().DoSlices(ctx, engine.SendRecv, t, 0, start(src), start(dst), len(src), len(dst), to, from)
	}
	return doSlices(ctx, c, src, dst, engine.SendRecv, 0, to, from)
}

// SendRecvReduce sends src to rank to, and sets dst[i] = op(src[i], received[i]) with what rank from sends.
// Both partners must call it too, with the same op. If from is [NoRank], dst is not used.
func SendRecvReduce[T Number](ctx context.Context, c *Comm, src, dst []T, to, from int, op Op) error {
	if t := elem.TypeOf[T](); t != elem.Other {
		return c.engine().DoSlices(ctx, engine.SendRecvReduce, t, kernel.Op(op), start(src), start(dst), len(src), len(dst), to, from)
	}
	return doSlices(ctx, c, src, dst, engine.SendRecvReduce, op, to, from)
}

// AllReduce sets every rank's dst[i] to op over all ranks' src[i].
func AllReduce[T Number](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	if t := elem.TypeOf[T](); t != elem.Other {
		return c.engine().DoSlices(ctx, engine.AllReduce, t, kernel.Op(op), start(src), start(dst), len(src), len(dst), 0, 0)
	}
	return doSlices(ctx, c, src, dst, engine.AllReduce, op, 0, 0)
}

// ReduceScatter gives rank r block r of the reduction of all ranks' src. len(src) is Size times len(dst).
func ReduceScatter[T Number](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	if t := elem.TypeOf[T](); t != elem.Other {
		return c.engine().DoSlices(ctx, engine.ReduceScatter, t, kernel.Op(op), start(src), start(dst), len(src), len(dst), 0, 0)
	}
	return doSlices(ctx, c, src, dst, engine.ReduceScatter, op, 0, 0)
}

// AllGather sets block r of every rank's dst to rank r's src. len(dst) is Size times len(src).
func AllGather[T any](ctx context.Context, c *Comm, src, dst []T) error {
	if t := elem.TypeOf[T](); t != elem.Other {
		return c.engine().DoSlices(ctx, engine.AllGather, t, 0, start(src), start(dst), len(src), len(dst), 0, 0)
	}
	return doSlices(ctx, c, src, dst, engine.AllGather, 0, 0, 0)
}

// AllToAll cuts src and dst into Size equal blocks, and sets block r of dst to this rank's block of rank r's src.
func AllToAll[T any](ctx context.Context, c *Comm, src, dst []T) error {
	if t := elem.TypeOf[T](); t != elem.Other {
		return c.engine().DoSlices(ctx, engine.AllToAll, t, 0, start(src), start(dst), len(src), len(dst), 0, 0)
	}
	return doSlices(ctx, c, src, dst, engine.AllToAll, 0, 0, 0)
}

// Reduce sets the root's dst[i] to op over all ranks' src[i]. On other ranks dst is not used, and may be nil.
func Reduce[T Number](ctx context.Context, c *Comm, src, dst []T, root int, op Op) error {
	return do(ctx, c, src, dst, &engine.Call{Kind: engine.Reduce, Op: kernel.Op(op), Root: root})
}

// Broadcast copies the root's buf to every other rank's.
func Broadcast[T any](ctx context.Context, c *Comm, buf []T, root int) error {
	return do(ctx, c, buf, buf, &engine.Call{Kind: engine.Broadcast, Root: root})
}

// Gather sets block r of the root's dst to rank r's src. len(dst) is Size times len(src).
// On other ranks dst is not used, and may be nil.
func Gather[T any](ctx context.Context, c *Comm, src, dst []T, root int) error {
	return do(ctx, c, src, dst, &engine.Call{Kind: engine.Gather, Root: root})
}

// Scatter sets rank r's dst to block r of the root's src. len(src) is Size times len(dst).
// On other ranks src is not used, and may be nil.
func Scatter[T any](ctx context.Context, c *Comm, src, dst []T, root int) error {
	return do(ctx, c, src, dst, &engine.Call{Kind: engine.Scatter, Root: root})
}

// doSlices is do for the calls that have a fast path. They try that themselves, and this keeps the Call out of their frames.
//
//go:noinline
func doSlices[T any](ctx context.Context, c *Comm, src, dst []T, kind engine.Kind, op Op, to, from int) error {
	return do(ctx, c, src, dst, &engine.Call{Kind: kind, Op: kernel.Op(op), To: to, From: from})
}

// do makes a call on slices of any type.
func do[T any](ctx context.Context, c *Comm, src, dst []T, call *engine.Call) error {
	call.Src, call.Dst = engine.Slice(src), engine.Slice(dst)
	return c.engine().DoElements(ctx, elem.LayoutOf[T](), call)
}

func start[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }
