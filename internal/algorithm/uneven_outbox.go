package algorithm

import (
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

// An outbox starts with a cache line that has the number of the call that filled it. The rest is one cell, or one for each rank.
const outboxHeader = 64

func (u *uneven) outbox(rank int) (call *uint64, cells []byte) {
	box := u.outboxes.Outbox(rank, int(u.calls&1))
	return (*uint64)(unsafe.Pointer(&box[0])), box[outboxHeader:]
}

// cellBytes is the most that one rank's outbox holds for one other, and stride how far apart the cells are.
func (u *uneven) cellBytes(cells []byte) (most, stride int) {
	if u.Kind.Scatters() && !u.Kind.Reduces() {
		stride = len(cells) / u.Size &^ (outboxHeader - 1)
		return stride, stride
	}
	return len(cells), 0
}

// post fills this rank's outbox, if its blocks fit and their counts cannot show its arguments to be wrong.
func (u *uneven) post() {
	call, cells := u.outbox(u.Rank)
	most, stride := u.cellBytes(cells)
	src := unsafe.Slice((*byte)(u.Src.Ptr), u.Src.Len*u.width)
	if u.countsOverlap(u.Dst) || u.aliased() && (u.Src.Ptr != u.Dst.Ptr || u.Kind.Reduces()) || u.SendCounts == nil && len(src) > most {
		return
	}
	for _, n := range u.SendCounts {
		if n*u.width > most {
			return
		}
	}
	if u.SendCounts == nil {
		copy(cells, src)
	}
	for rank, n := range u.SendCounts {
		src = src[copy(cells[rank*stride:], src[:n*u.width]):]
	}
	*call = u.calls
}

func (u *uneven) allPosted() bool {
	for rank := range u.Size {
		if call, _ := u.outbox(rank); *call != u.calls {
			return false
		}
	}
	return true
}

// collect fills the Result from the outboxes.
func (u *uneven) collect() error {
	if u.Result.Len == 0 || u.Kind == plan.BroadcastV && u.Rank == u.Root { // the root only reads its buffer
		return nil
	}
	_, cells := u.outbox(u.Root)
	most, stride := u.cellBytes(cells)
	if u.most > int64(most/u.width) || u.Kind.Reduces() && u.Src.Len > most/u.width {
		return fault.ErrCorrupt
	}
	result := unsafe.Slice((*byte)(u.Result.Ptr), u.Result.Len*u.width)
	switch {
	case u.Kind.Reduces():
		at := u.received.start(u.Rank) * u.width
		for rank := range u.operands {
			_, cells := u.outbox(rank)
			u.operands[rank] = unsafe.Pointer(&cells[at])
		}
		kernel.ReducerOf(u.Layout.Unit, u.Op).Many(u.Result.Ptr, u.operands, u.Result.Len*u.Layout.Units)
	case u.Kind.FromRoot():
		copy(result, cells[u.Rank*stride:])
	default:
		for rank, n := range u.received {
			_, cells := u.outbox(rank)
			result = result[copy(result[:int(n)*u.width], cells[u.Rank*stride:]):]
		}
	}
	return nil
}
