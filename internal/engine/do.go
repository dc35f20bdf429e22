package engine

import (
	"context"
	"errors"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// Do checks and runs one call. Any error but a second concurrent call breaks the Comm.
func (c *Comm) Do(ctx context.Context, call *Call) error {
	if !c.enter() {
		return c.refusal()
	}
	return c.finish(ctx, call)
}

// DoSlices is Do for a call with no root, strides or label, at the least cost: a small exchange
// takes about as long as copying a Call and walking through every check would.
func (c *Comm) DoSlices(ctx context.Context, kind Kind, t kernel.Type, op kernel.Op, src, dst unsafe.Pointer, srcLen, dstLen, to, from int) error {
	if !c.enter() {
		return c.refusal()
	}
	bytes, gap := uintptr(srcLen*t.Size()), uintptr(src)-uintptr(dst)
	if to == from && srcLen == dstLen && (gap == 0 || gap >= bytes && -gap >= bytes) &&
		c.maySwap(ctx, t, op, src, dst) && c.swapper.Swap(kind, t, op, src, dst, srcLen, to, nil) {
		c.leave()
		return nil
	}
	return c.finish(ctx, &Call{Kind: kind, Type: t, Op: op, To: to, From: from, Src: Buffer{Ptr: src, Len: srcLen}, Dst: Buffer{Ptr: dst, Len: dstLen}})
}

// DoLabelled is DoSlices for a labelled SendRecvReduce with one partner, whose buffers are the same or apart.
func (c *Comm) DoLabelled(ctx context.Context, t kernel.Type, op kernel.Op, src, dst unsafe.Pointer, n, peer int, label *Label) error {
	if !c.enter() {
		return c.refusal()
	}
	if c.maySwap(ctx, t, op, src, dst) && c.swapper.Swap(SendRecvReduce, t, op, src, dst, n, peer, label) {
		c.leave()
		return nil
	}
	return c.finish(ctx, &Call{
		Kind: SendRecvReduce, Type: t, Op: op, To: peer, From: peer, Src: Buffer{Ptr: src, Len: n}, Dst: Buffer{Ptr: dst, Len: n}, Label: label,
	})
}

func (c *Comm) maySwap(ctx context.Context, t kernel.Type, op kernel.Op, src, dst unsafe.Pointer) bool {
	return c.swapper != nil && kernel.Applies(t, op) && !gone(src, dst) && ctx != nil && ctx.Err() == nil
}

// finish runs a call that has entered, and leaves.
func (c *Comm) finish(ctx context.Context, call *Call) error {
	c.call = *call
	err := c.run(ctx)
	c.call.Src.Ptr, c.call.Dst.Ptr = nil, nil
	if err != nil {
		err = c.failIn(call.Kind, err)
	}
	c.leave()
	return err
}

var errNilContext = errors.New("the context is nil")

func (c *Comm) run(ctx context.Context) error {
	call := &c.call
	if ctx == nil {
		return errNilContext
	}
	if err := call.check(c.rank, c.size); err != nil {
		return err
	}
	if gone(call.Src.Ptr, call.Dst.Ptr) {
		return errGone
	}
	if c.size == 1 || call.Kind.Exchange() && call.To == call.From && (call.To == c.rank || call.To == NoRank) {
		return c.runAlone(ctx)
	}
	if !c.strided && (call.Src.Strides != nil || call.Dst.Strides != nil) {
		return c.runPacked(ctx)
	}
	if c.generic[call.Kind] {
		return c.runGeneric(ctx)
	}
	return c.transport.Do(ctx, call)
}
