package algorithm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// An uneven call has three parts. The ranks agree on it, and learn the counts (uneven_counts.go).
// Those that lack room for their result make it (uneven_room.go). Then the data moves (uneven_move.go).
// Short blocks may go along with the counts instead (uneven_eager.go, uneven_outbox.go).

// Uneven is one rank's arguments to an uneven call, and its result. Lengths count the layout's elements.
// A BroadcastV has its one buffer in both Src and Dst. After Check, what this rank does not use is zero.
type Uneven struct {
	Kind   plan.Kind
	Layout *elem.Layout
	Op     kernel.Op
	Root   int

	Src        plan.Buffer
	SendCounts []int       // of a ScatterV or AllToAllV
	Dst        plan.Buffer // all its capacity; in a ReduceScatterV, its length
	RecvCounts []int       // to fill in, or nil

	Allocator plan.Allocator // of a Result that is longer than Dst; nil for Go's heap

	Result plan.Buffer // the start of Dst, or new memory if it is longer
}

// Check rejects arguments that no peer could make right, and drops those this rank does not use.
// What depends on the peers' counts is left to checkResult.
func (u *Uneven) Check(rank, size int) error {
	if err := plan.CheckOpAndRoot(u.Kind, u.Layout, u.Op, u.Root, size); err != nil {
		return err
	}
	receives, sends := !u.Kind.ToRoot() || rank == u.Root, !u.Kind.FromRoot() || rank == u.Root
	if !receives {
		u.Dst = plan.Buffer{}
	}
	if !sends {
		u.Src, u.SendCounts = plan.Buffer{}, nil
	}
	if receives && u.RecvCounts != nil && len(u.RecvCounts) != size {
		return fmt.Errorf("the counts to receive have length %d: want nil, or one for each of %d ranks", len(u.RecvCounts), size)
	}
	if sends && u.Kind.Scatters() && !u.Kind.Reduces() {
		return u.checkSendCounts(size)
	}
	return nil
}

func (u *Uneven) checkSendCounts(size int) error {
	if len(u.SendCounts) != size {
		return fmt.Errorf("the counts to send have length %d: want one for each of %d ranks", len(u.SendCounts), size)
	}
	left := u.Src.Len
	for rank, n := range u.SendCounts {
		if n < 0 {
			return fmt.Errorf("the count to send to rank %d is negative: %d", rank, n)
		}
		if n > left {
			return fmt.Errorf("the counts to send add up to more than the %d elements of src, from rank %d on", u.Src.Len, rank)
		}
		left -= n
	}
	if left > 0 {
		return fmt.Errorf("the counts to send add up to %d, but src has %d elements", u.Src.Len-left, u.Src.Len)
	}
	return nil
}

func (u *uneven) receives() bool { return !u.Kind.ToRoot() || u.Rank == u.Root }

func (u *uneven) countsOverlap(b plan.Buffer) bool {
	return plan.Overlap(unsafe.Pointer(unsafe.SliceData(u.RecvCounts)), len(u.RecvCounts)*int(unsafe.Sizeof(0)), b.Ptr, b.Len*u.width)
}

// aliased reports whether src or the counts to receive share memory with any of dst.
func (u *uneven) aliased() bool {
	return u.Kind != plan.BroadcastV && plan.Overlap(u.Src.Ptr, u.Src.Len*u.width, u.Dst.Ptr, u.Dst.Len*u.width) || u.countsOverlap(u.Dst)
}

var errCountsOverlap = errors.New("the counts to receive overlap the result")

// checkResult rejects a Result that overlaps src, unless the two start together or the short one is this rank's block
// of the long one. A ReduceScatterV, like the even call, allows only the block.
func (u *uneven) checkResult() error {
	if u.countsOverlap(u.Result) {
		return errCountsOverlap
	}
	gap := int(uintptr(u.Src.Ptr) - uintptr(u.Result.Ptr))
	if u.Kind.Scatters() {
		gap = -gap
	}
	switch {
	case !plan.Overlap(u.Src.Ptr, u.Src.Len*u.width, u.Result.Ptr, u.Result.Len*u.width):
	case gap == 0 && u.Kind != plan.ReduceScatterV:
	case gap == u.received.start(u.Rank)*u.width && u.Kind != plan.AllToAllV:
	default:
		return fmt.Errorf("with a result of %d elements, %w", u.Result.Len, plan.ErrOverlap)
	}
	return nil
}

// RunUneven runs a call that has passed Check, and sets its Result.
func (r *Runner) RunUneven(ctx context.Context, call *Uneven) error {
	u := &r.uneven
	u.Uneven, u.width = *call, call.Layout.Size()
	u.turn ^= 1
	err := u.run(ctx)
	if err == nil && !u.receives() {
		clear(u.RecvCounts)
	}
	call.Result, u.Uneven = u.Result, Uneven{}
	return err
}

func (u *uneven) run(ctx context.Context) error {
	if u.eagerBytes > 0 && u.mayUse(plan.Eager) {
		if done, err := u.eager(ctx); done || err != nil {
			u.comm.Ran(plan.Eager)
			return err
		}
	}
	if u.unposted = 1; u.outboxes != nil && u.mayUse(plan.Outbox) && u.post() {
		u.unposted = 0
	}
	if err := u.exchangeCounts(ctx); err != nil {
		return err
	}
	if err := u.makeRoom(ctx); err != nil {
		return err
	}
	if u.most > 0 && u.width > 0 {
		if err := u.checkResult(); err != nil {
			return err
		}
		if err := u.move(ctx); err != nil {
			return err
		}
	}
	for rank := 0; rank < len(u.RecvCounts) && u.receives(); rank++ {
		u.RecvCounts[rank] = int(u.received[rank])
	}
	return nil
}

// mayUse reports whether the elements have a size, and no rival of an algorithm is forced.
func (u *uneven) mayUse(a plan.Algorithm) bool {
	return u.width > 0 && (u.Forced == a || u.Forced != plan.Pairwise && u.Forced < plan.Eager)
}

// uneven is the running uneven call, and what its ranks have told each other.
type uneven struct {
	*Runner
	eagerBytes int      // the longest block of an eager call; zero if the transport has none
	outboxes   Outboxes // nil if it has none

	Uneven
	turn     int       // which of its outboxes it uses
	width    int       // bytes in an element
	head     plan.Head // which its first step carries
	eagerLen int       // as [plan.Call.Received]

	// In an AllToAllV these are the blocks of this rank's src and result. In the other calls they are one list, the same
	// on all ranks: the block that each rank has of whatever is gathered or scattered, or the one of a BroadcastV.
	sent, received counts

	// All ranks have the same values for these.
	most     int64 // the longest block
	equal    bool  // all blocks are that long
	cramped  bool  // some rank may lack the room for its result
	unposted int64 // not zero if some rank has not filled its outbox

	table, needs []int64
	scratch      []uint64 // apart from the Runner's, which a step may use
}

func (u *uneven) init(r *Runner) {
	u.Runner = r
	for _, offer := range r.Offers {
		if offer.Algorithm == plan.Eager {
			u.eagerBytes = offer.Most
		}
		if offer.Algorithm == plan.Outbox {
			u.outboxes = r.Transport.(Outboxes)
		}
	}
}

// sign sets the head.
func (u *uneven) sign(send, recv int) {
	u.head = plan.Head{
		Kind: u.Kind, Type: u.Layout.Unit, Op: u.Op, Labelled: u.Layout.Label != nil, Root: int32(u.Root), Send: int64(send), Recv: int64(recv),
	}
}

// counts are the lengths of consecutive blocks. None is negative.
type counts []int64

// tooMany stands for any number of elements or bytes that is past counting.
const tooMany = math.MaxInt64

func (c counts) sum() (sum int64) {
	for _, n := range c {
		sum = plus(sum, n)
	}
	return sum
}

// start returns where a block starts, in a buffer that is known to hold them all.
func (c counts) start(block int) int { return int(c[:min(block, len(c))].sum()) }

func plus(a, b int64) int64 { return a + min(b, tooMany-a) }

func times(a int64, b int) int64 {
	if b > 0 && a > tooMany/int64(b) {
		return tooMany
	}
	return a * int64(b)
}
