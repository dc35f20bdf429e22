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
func SendRecv[T Element](ctx context.Context, c *Comm, src, dst []T, to, from int) error {
	return c.engine().DoSlices(ctx, engine.SendRecv, elem.TypeOf[T](), 0, start(src), start(dst), len(src), len(dst), to, from)
}

// SendRecvReduce sends src to rank to, and sets dst[i] = op(src[i], received[i]) with what rank from sends.
// Both partners must call it too, with the same op. If from is [NoRank], dst is not used.
func SendRecvReduce[T Element](ctx context.Context, c *Comm, src, dst []T, to, from int, op Op) error {
	return c.engine().DoSlices(ctx, engine.SendRecvReduce, elem.TypeOf[T](), kernel.Op(op), start(src), start(dst), len(src), len(dst), to, from)
}

// AllReduce sets every rank's dst[i] to op over all ranks' src[i].
func AllReduce[T Element](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	return c.engine().DoSlices(ctx, engine.AllReduce, elem.TypeOf[T](), kernel.Op(op), start(src), start(dst), len(src), len(dst), 0, 0)
}

// ReduceScatter gives rank r block r of the reduction of all ranks' src. len(src) is Size times len(dst).
func ReduceScatter[T Element](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	return c.engine().DoSlices(ctx, engine.ReduceScatter, elem.TypeOf[T](), kernel.Op(op), start(src), start(dst), len(src), len(dst), 0, 0)
}

// AllGather sets block r of every rank's dst to rank r's src. len(dst) is Size times len(src).
func AllGather[T Element](ctx context.Context, c *Comm, src, dst []T) error {
	return c.engine().DoSlices(ctx, engine.AllGather, elem.TypeOf[T](), 0, start(src), start(dst), len(src), len(dst), 0, 0)
}

// AllToAll cuts src and dst into Size equal blocks, and sets block r of dst to this rank's block of rank r's src.
func AllToAll[T Element](ctx context.Context, c *Comm, src, dst []T) error {
	return c.engine().DoSlices(ctx, engine.AllToAll, elem.TypeOf[T](), 0, start(src), start(dst), len(src), len(dst), 0, 0)
}

// Reduce sets the root's dst[i] to op over all ranks' src[i]. On other ranks dst is not used, and may be nil.
func Reduce[T Element](ctx context.Context, c *Comm, src, dst []T, root int, op Op) error {
	return c.engine().Do(ctx, &engine.Call{
		Kind: engine.Reduce, Type: elem.TypeOf[T](), Op: kernel.Op(op), Root: root, Src: engine.Slice(src), Dst: engine.Slice(dst),
	})
}

// Broadcast copies the root's buf to every other rank's.
func Broadcast[T Element](ctx context.Context, c *Comm, buf []T, root int) error {
	return c.engine().Do(ctx, &engine.Call{
		Kind: engine.Broadcast, Type: elem.TypeOf[T](), Root: root, Src: engine.Slice(buf), Dst: engine.Slice(buf),
	})
}

// Gather sets block r of the root's dst to rank r's src. len(dst) is Size times len(src).
// On other ranks dst is not used, and may be nil.
func Gather[T Element](ctx context.Context, c *Comm, src, dst []T, root int) error {
	return c.engine().Do(ctx, &engine.Call{
		Kind: engine.Gather, Type: elem.TypeOf[T](), Root: root, Src: engine.Slice(src), Dst: engine.Slice(dst),
	})
}

// Scatter sets rank r's dst to block r of the root's src. len(src) is Size times len(dst).
// On other ranks src is not used, and may be nil.
func Scatter[T Element](ctx context.Context, c *Comm, src, dst []T, root int) error {
	return c.engine().Do(ctx, &engine.Call{
		Kind: engine.Scatter, Type: elem.TypeOf[T](), Root: root, Src: engine.Slice(src), Dst: engine.Slice(dst),
	})
}

func start[T Element](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }
