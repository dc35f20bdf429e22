//go:build libweft_comm && linux

package main

// #include "request.h"
import "C"

import (
	"math"
	"unsafe"

	"github.com/weftfabric/weft/internal/algorithm"
	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/transport/shm"
)

var kinds = [C.CALL_SEND]plan.Kind{
	C.CALL_BARRIER: plan.Barrier, C.CALL_SEND_RECV: plan.SendRecv, C.CALL_SEND_RECV_REDUCE: plan.SendRecvReduce,
	C.CALL_ALL_REDUCE: plan.AllReduce, C.CALL_REDUCE: plan.Reduce, C.CALL_REDUCE_SCATTER: plan.ReduceScatter,
	C.CALL_SCAN: plan.Scan, C.CALL_EXCLUSIVE_SCAN: plan.ExclusiveScan, C.CALL_ALL_GATHER: plan.AllGather,
	C.CALL_GATHER: plan.Gather, C.CALL_SCATTER: plan.Scatter, C.CALL_ALL_TO_ALL: plan.AllToAll, C.CALL_BROADCAST: plan.Broadcast,
	C.CALL_ALL_REDUCE_FUNC: plan.AllReduceFunc, C.CALL_REDUCE_FUNC: plan.ReduceFunc,
	C.CALL_ALL_GATHER_V: plan.AllGatherV, C.CALL_GATHER_V: plan.GatherV, C.CALL_SCATTER_V: plan.ScatterV,
	C.CALL_ALL_TO_ALL_V: plan.AllToAllV, C.CALL_BROADCAST_V: plan.BroadcastV, C.CALL_REDUCE_SCATTER_V: plan.ReduceScatterV,
}

// These do not compile unless C has every kind of call but Split and Agree, and the same constants.
var (
	_ [plan.NumKinds - 2]plan.Kind = kinds
	_ [0]int                       = [C.WEFT_COMM_MAX_RANKS - shm.MaxProcesses]int{}
	_ [0]int                       = [C.WEFT_COMM_NO_RANK - plan.NoRank]int{}
	_ [0]int                       = [C.WEFT_COMM_ANY_RANK - message.AnyRank]int{}
	_ [0]int                       = [C.WEFT_COMM_ANY_TAG - message.AnyTag]int{}
)

// transfer runs a call that moves data.
func (r *request) transfer(c *engine.Comm) error {
	if (r.call == C.CALL_BROADCAST_V || r.call == C.CALL_SCATTER_V) && c.Rank() != int(r.to) {
		r.src_count = 0 // which may be anything
	}
	t := findType(r._type)
	if err := r.check(t); err != nil {
		return r.reject(c, err)
	}
	if r.call >= C.CALL_SEND {
		return r.message(c, t.layout)
	}
	kind := kinds[r.call]
	if kind.Uneven() {
		return r.uneven(c, kind, t.layout)
	}
	form, srcLen, dstLen := plan.KindForm*plan.Form(kind)|plan.Form(r.op), int(r.src_count), int(r.dst_count)
	if bool(r.per_block) && kind.Scatters() {
		srcLen *= c.Size()
	}
	if bool(r.per_block) && kind.Gathers() {
		dstLen *= c.Size()
	}
	if t.do != nil && r.src != nil && r.dst != nil && !kind.Folds() {
		return t.do(r.ctx(), c, r.src, srcLen, r.dst, dstLen, form, int(r.to), int(r.from))
	}
	var f algorithm.Fold
	if r.fold != nil {
		f = (*fold)(r)
	}
	key := plan.Key{Form: form, SrcLen: srcLen, DstLen: dstLen, To: int(r.to), From: int(r.from)}
	return c.DoElements(r.ctx(), plan.ElementWith{Layout: t.layout}, key, r.src, r.dst, f)
}

// check refuses what Go's types would have ruled out.
func (r *request) check(t *elementType) error {
	// An empty buffer may have any address, and Go's runtime stops at one that it knows to be no pointer.
	if r.src_count == 0 {
		r.src = nil
	}
	if r.dst_count == 0 {
		r.dst = nil
	}
	switch count := max(r.src_count, r.dst_count); {
	case r.refusal != nil:
		return refusal("%s", C.GoString(r.refusal))
	case t == nil:
		return refusal("%d is no element type", r._type)
	case uint64(count) > t.mostElements:
		return refusal("%d elements of %d bytes are more than memory holds", count, t.layout.Size())
	case (uintptr(r.src)|uintptr(r.dst))&t.misaligned != 0:
		return refusal("a buffer is not aligned to the %d bytes that its type needs", t.misaligned+1)
	case C.uint(r.op) > math.MaxUint8:
		return refusal("%d is no operation", r.op)
	}
	return nil
}

// reject breaks the Comm, so that peers do not wait for a call that will not come.
func (r *request) reject(c *engine.Comm, err error) error {
	if r.call >= C.CALL_SEND {
		return c.Break(r.direction().String(), err)
	}
	return c.Break(kinds[r.call].String(), err)
}

var errNilBuffer = engine.ArgumentError{Err: engine.ErrNilBuffer}

func (r *request) uneven(c *engine.Comm, kind plan.Kind, layout *elem.Layout) error {
	counts := func(p *C.size_t) []int {
		if p == nil {
			return nil
		}
		return unsafe.Slice((*int)(unsafe.Pointer(p)), c.Size())
	}
	u := algorithm.Uneven{
		Kind: kind, Layout: layout, Op: kernel.Op(r.op), Root: int(r.to), Allocator: r,
		Src: plan.Buffer{Ptr: r.src, Len: int(r.src_count)}, SendCounts: counts(r.send_counts),
		Dst: plan.Buffer{Ptr: r.dst, Len: int(r.dst_count)},
	}
	if kind.Gathers() {
		u.RecvCounts = counts(r.recv_counts)
	}
	if kind == plan.BroadcastV && c.Rank() == u.Root {
		u.Dst = u.Src
	}
	if u.Src.Ptr == nil && u.Src.Len > 0 || u.Dst.Ptr == nil && u.Dst.Len > 0 {
		return r.reject(c, errNilBuffer)
	}
	err := c.DoUneven(r.ctx(), &u)
	if err == nil {
		r.results[0] = C.int64_t(u.Result.Len)
	}
	return err
}

func (r *request) direction() engine.Direction { return r.call == C.CALL_SEND }

func (r *request) message(c *engine.Comm, layout *elem.Layout) error {
	ctx, cancel, err := r.limit()
	if err != nil {
		return r.reject(c, err)
	}
	defer cancel()
	call := message.Call{Layout: layout, Size: layout.Size(), Ptr: r.src, Len: int(r.src_count), Rank: int(r.to), Tag: int(r.from)}
	if r.direction() == engine.Recv {
		call.Ptr, call.Len, call.Allocator = r.dst, int(r.dst_count), r
	}
	if r.posted != nil {
		call.Async = r
	}
	if call.Ptr == nil && call.Len > 0 {
		return r.reject(c, errNilBuffer)
	}
	err = c.Message(ctx, r.direction(), &call)
	r.results[1], r.results[2] = C.int64_t(call.Rank), C.int64_t(call.Tag)
	if err == nil {
		r.results[0] = C.int64_t(call.Len)
	}
	return err
}
