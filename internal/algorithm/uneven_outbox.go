package algorithm

import (
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// Ranks that share memory copy short blocks to an outbox before they exchange their counts. If all have done so,
// each then reads its blocks from the outboxes, and the call has taken one barrier.
// Calls use a rank's two outboxes in turn: all have read the first before they pass the barrier of the second.

// Outboxes is a transport that offers [plan.Outbox].
type Outboxes interface {
	// Outbox returns memory that a rank writes before a collective and all read after it. which is 0 or 1.
	Outbox(rank, which int) []byte
}

func (u *uneven) outbox(rank int) []byte { return u.outboxes.Outbox(rank, u.turn) }

// cells divides an outbox into one cell for all other ranks, or one for each. It returns their size and how far apart they are.
func (u *uneven) cells(outbox []byte) (most, stride int) {
	const lineBytes = 64
	if u.Kind.Scatters() && !u.Kind.Reduces() {
		stride = len(outbox) / u.Size &^ (lineBytes - 1)
		return stride, stride
	}
	return len(outbox), 0
}

// post fills this rank's outbox, if its blocks fit and the peers' counts cannot show its arguments to be wrong.
func (u *uneven) post() (posted bool) {
	if u.countsOverlap(u.Dst) || u.aliased() && (u.Src.Ptr != u.Dst.Ptr || u.Kind.Reduces()) {
		return false
	}
	outbox, src := u.outbox(u.Rank), unsafe.Slice((*byte)(u.Src.Ptr), u.Src.Len*u.width)
	most, stride := u.cells(outbox)
	if u.SendCounts == nil {
		if len(src) > most {
			return false
		}
		copy(outbox, src)
		return true
	}
	if slices.Max(u.SendCounts)*u.width > most {
		return false
	}
	for rank, n := range u.SendCounts {
		if rank != u.Rank || !u.keepsOwnBlock() {
			copy(outbox[rank*stride:], src[:n*u.width])
		}
		src = src[n*u.width:]
	}
	return true
}

// keepsOwnBlock reports whether a rank's block for itself goes straight from src to the result.
func (u *uneven) keepsOwnBlock() bool { return u.Kind == plan.AllToAllV && u.Src.Ptr != u.Dst.Ptr }

// collect fills the Result from the outboxes.
func (u *uneven) collect() error {
	if u.Result.Len == 0 || u.Kind == plan.BroadcastV && u.Rank == u.Root { // the root only reads its buffer
		return nil
	}
	most, stride := u.cells(u.outbox(u.Rank))
	if u.most > int64(most/u.width) {
		return fault.ErrCorrupt
	}
	result := unsafe.Slice((*byte)(u.Result.Ptr), u.Result.Len*u.width)
	switch {
	case u.Kind.Reduces():
		at := u.received.start(u.Rank) * u.width
		for rank := range u.operands {
			u.operands[rank] = unsafe.Pointer(&u.outbox(rank)[at])
		}
		kernel.ReducerOf(u.Layout.Unit, u.Op).Many(u.Result.Ptr, u.operands, u.Result.Len*u.Layout.Units)
	case u.Kind.FromRoot():
		copy(result, u.outbox(u.Root)[u.Rank*stride:])
	default:
		for rank, n := range u.received {
			from := u.outbox(rank)[u.Rank*stride:]
			if rank == u.Rank && u.keepsOwnBlock() {
				from = unsafe.Slice((*byte)(u.Src.Ptr), u.Src.Len*u.width)[u.sent.start(rank)*u.width:]
			}
			result = result[copy(result[:int(n)*u.width], from):]
		}
	}
	return nil
}
