package weft

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/algorithm"
	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// AllGatherV returns every rank's src, in rank order. Their lengths may differ, and no rank needs to know another's.
//
// The result is dst[:n] if dst has the capacity, and otherwise a new slice. counts is nil, or has Size elements
// and is filled with how many came from each rank.
func AllGatherV[T any](ctx context.Context, c *Comm, src, dst []T, counts []int) ([]T, error) {
	return uneven(ctx, c, src, dst, &algorithm.Uneven{Kind: plan.AllGatherV, RecvCounts: counts})
}

// GatherV is [AllGatherV] for the root alone. On other ranks the result is empty, and counts is zeroed.
func GatherV[T any](ctx context.Context, c *Comm, src, dst []T, counts []int, root int) ([]T, error) {
	return uneven(ctx, c, src, dst, &algorithm.Uneven{Kind: plan.GatherV, Root: root, RecvCounts: counts})
}

// ScatterV cuts the root's src into blocks of the root's counts, one for each rank, and returns this rank's.
// The counts add up to len(src). On other ranks src and counts are not used, and may be nil.
//
// The result is dst[:n] if dst has the capacity, and otherwise a new slice.
func ScatterV[T any](ctx context.Context, c *Comm, src []T, counts []int, dst []T, root int) ([]T, error) {
	return uneven(ctx, c, src, dst, &algorithm.Uneven{Kind: plan.ScatterV, Root: root, SendCounts: counts})
}

// AllToAllV cuts src into blocks of sendCounts, one for each rank, and returns this rank's block of every rank's src, in rank order.
// The counts add up to len(src).
//
// The result is dst[:n] if dst has the capacity, and otherwise a new slice. recvCounts is nil, or has Size elements
// and is filled with how many came from each rank; it may be sendCounts. If dst is src, the Comm keeps room for a copy of it.
func AllToAllV[T any](ctx context.Context, c *Comm, src []T, sendCounts []int, dst []T, recvCounts []int) ([]T, error) {
	return uneven(ctx, c, src, dst, &algorithm.Uneven{Kind: plan.AllToAllV, SendCounts: sendCounts, RecvCounts: recvCounts})
}

// BroadcastV returns the root's buf, whose length the other ranks need not know.
// The result is buf[:n] if buf has the capacity, and otherwise a new slice.
func BroadcastV[T any](ctx context.Context, c *Comm, buf []T, root int) ([]T, error) {
	return uneven(ctx, c, buf, buf, &algorithm.Uneven{Kind: plan.BroadcastV, Root: root})
}

// ReduceScatterV gives each rank the next len(dst) elements of the reduction of all ranks' src, in rank order.
// Unless the ranks' len(dst) add up to len(src), all get [ErrMismatch].
func ReduceScatterV[T Number](ctx context.Context, c *Comm, src, dst []T, op Op) error {
	_, err := uneven(ctx, c, src, dst[:len(dst):len(dst)], &algorithm.Uneven{Kind: plan.ReduceScatterV, Op: kernel.Op(op)})
	return err
}

func uneven[T any](ctx context.Context, c *Comm, src, dst []T, call *algorithm.Uneven) ([]T, error) {
	call.Layout, call.Src, call.Dst = elem.LayoutOf[T](), plan.Slice(src), plan.Slice(dst[:cap(dst)])
	if err := c.engine().DoUneven(ctx, call); err != nil {
		return nil, err
	}
	if call.Result.Len <= cap(dst) {
		return dst[:call.Result.Len], nil
	}
	return unsafe.Slice((*T)(call.Result.Ptr), call.Result.Len), nil
}
