package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
)

// An uneven call has three parts. The ranks agree on it, and learn the counts (uneven_counts.go).
// Those that lack room for their result make it (uneven_room.go). Then the data moves (uneven_move.go).

// Uneven is one rank's arguments to an uneven call, and its result. Lengths count the layout's elements.
// A BroadcastV has its one buffer in both Src and Dst. After check, what this rank does not use is zero.
type Uneven struct {
	Kind   Kind
	Layout *elem.Layout
	Op     kernel.Op
	Root   int

	Src        Buffer
	SendCounts []int  // of a ScatterV or AllToAllV
	Dst        Buffer // all its capacity; in a ReduceScatterV, its length
	RecvCounts []int  // to fill in, or nil

	Result Buffer // the start of Dst, or new memory if it is longer
}

// DoUneven checks and runs an uneven call, and sets its Result. Any error but a second concurrent call breaks the Comm.
func (c *Comm) DoUneven(ctx context.Context, u *Uneven) (err error) {
	if !c.enter() {
		return c.refusal()
	}
	c.running, err = u.Kind, errPanicked
	defer c.conclude(&err)
	if err := u.check(c.rank, c.size); err != nil {
		return err
	}
	if err := c.runUneven(ctx, u); err != nil {
		return err
	}
	c.meter.count(max(u.Src.Len, u.Result.Len) * u.Layout.Size())
	return nil
}

// check rejects arguments that no peer could make right, and drops those this rank does not use.
// What depends on the peers' counts is left to checkResult.
func (u *Uneven) check(rank, size int) error {
	if err := u.Layout.Refusal(u.Kind.Reduces(), u.Op); err != nil {
		return err
	}
	if err := checkOpAndRoot(u.Kind, u.Layout.Unit, u.Op, u.Root, size); err != nil {
		return err
	}
	receives, sends := !u.Kind.ToRoot() || rank == u.Root, !u.Kind.FromRoot() || rank == u.Root
	if !receives {
		u.Dst = Buffer{}
	}
	if !sends {
		u.Src, u.SendCounts = Buffer{}, nil
	}
	if gone(u.Src.Ptr, u.Dst.Ptr) {
		return errGone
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

var errCountsOverlap = errors.New("the counts to receive overlap the result")

// checkResult rejects a Result that overlaps src, unless the two start together or the short one is this rank's block
// of the long one. That block starts so many elements in. A ReduceScatterV, like the even call, allows only the block.
func (u *Uneven) checkResult(block int) error {
	width := u.Layout.Size()
	if overlap(unsafe.Pointer(unsafe.SliceData(u.RecvCounts)), len(u.RecvCounts)*int(unsafe.Sizeof(0)), u.Result.Ptr, u.Result.Len*width) {
		return errCountsOverlap
	}
	gap := int(uintptr(u.Src.Ptr) - uintptr(u.Result.Ptr))
	if u.Kind.Scatters() {
		gap = -gap
	}
	switch {
	case !overlap(u.Src.Ptr, u.Src.Len*width, u.Result.Ptr, u.Result.Len*width):
	case gap == 0 && u.Kind != ReduceScatterV:
	case gap == block*width && u.Kind != AllToAllV:
	default:
		return fmt.Errorf("with a result of %d elements, %w", u.Result.Len, errOverlap)
	}
	return nil
}

func (c *Comm) runUneven(ctx context.Context, u *Uneven) error {
	if c.trader != nil && ctx != nil && u.Layout.Units > 0 {
		if done, err := c.trade(ctx, u); done || err != nil {
			return err
		}
	}
	p := plan{Comm: c, Uneven: *u, width: u.Layout.Size()}
	if err := p.agree(ctx); err != nil {
		return err
	}
	if err := p.makeRoom(ctx); err != nil {
		return err
	}
	if p.most > 0 && p.width > 0 {
		if err := p.checkResult(p.received.start(c.rank)); err != nil {
			return err
		}
		if err := p.move(ctx); err != nil {
			return err
		}
	}
	u.Result = p.Result
	if u.Kind.ToRoot() && c.rank != u.Root {
		clear(u.RecvCounts)
		return nil
	}
	for rank := range u.RecvCounts {
		u.RecvCounts[rank] = int(p.received[rank])
	}
	return nil
}

// plan is a running uneven call, and what its ranks have told each other.
type plan struct {
	*Comm
	Uneven
	width int // bytes in an element

	// In an AllToAllV these are the blocks of this rank's src and result. In the other calls they are one list, the same
	// on all ranks: the block that each rank has of whatever is gathered or scattered, or the one of a BroadcastV.
	sent, received counts

	// All ranks have the same values for these.
	most    int64 // the longest block
	equal   bool  // all blocks are that long
	cramped bool  // some rank may lack the room for its result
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

// step runs an even call or an exchange as a part of the uneven one.
func (p *plan) step(ctx context.Context, call *Call) error {
	p.call = *call
	return p.run(ctx)
}
