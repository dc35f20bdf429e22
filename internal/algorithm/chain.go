package algorithm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// chain runs an ordered call as a pipeline, once the ranks have agreed on it. Each rank takes its src into the partial
// result of the ranks before it, and passes that on, a segment at a time. So rank r works on segment k in turn k + r.
func (r *Runner) chain(ctx context.Context, call *plan.Bound) error {
	if call.BlockLen == 0 {
		return nil
	}
	wide, last := partialType(call.Plan), r.Size-1
	// Short segments fill the pipeline sooner.
	piece := PieceBytes(call.Plan) / call.Width
	pieces := max(min(call.BlockLen/r.Size, segmentBytes/wide.Size())/piece, 1)
	most := min(pieces*piece, call.BlockLen)
	segments := (call.BlockLen + most - 1) / most
	scratch := plan.Buffer{Ptr: reserve(&r.scratch, 2*most*wide.Size())}
	segment := func(k int) (first, n int) {
		if k < 0 || k >= segments {
			return 0, 0
		}
		return k * most, min(most, call.BlockLen-k*most)
	}
	acc := func(k int) plan.Buffer { // in bytes
		_, n := segment(k)
		return scratch.Block(k&1, most, wide.Size()).Part(0, n*wide.Size(), 1)
	}
	returns := call.Kind.ToRoot() && call.Root != last // the last rank has nowhere to keep the result
	for turn := r.Rank; turn <= segments+last; turn++ {
		k := turn - r.Rank
		if err := r.pass(ctx, r.Rank+1, acc(k-1), r.Rank-1, acc(k)); err != nil {
			return err
		}
		first, n := segment(k)
		if err := r.accumulate(ctx, call, acc(k).Ptr, first, n); err != nil {
			return err
		}
		var err error
		if first, n = segment(turn - last); returns && r.Rank == last {
			err = r.pass(ctx, call.Root, acc(k), plan.NoRank, plan.Buffer{})
		} else if returns && r.Rank == call.Root {
			err = r.pass(ctx, plan.NoRank, plan.Buffer{}, last, call.Dst.Part(first*call.Width, n*call.Width, 1))
		}
		if err != nil {
			return err
		}
	}
	switch {
	case call.Kind.Scans():
		return nil
	case call.Kind.ToRoot(): // no rank may return before it knows that every fold has
		return r.Step(ctx, &plan.Call{Kind: plan.Barrier})
	}
	return r.Step(ctx, &plan.Call{Kind: plan.Broadcast, Type: call.Type, Root: last, Src: call.Dst, Dst: call.Dst})
}

// pass exchanges bytes. It leaves out a side that has none, or whose rank is beyond an end of the chain.
func (r *Runner) pass(ctx context.Context, to int, send plan.Buffer, from int, recv plan.Buffer) error {
	step := plan.Call{Kind: plan.SendRecv, Type: kernel.Uint8, To: plan.NoRank, From: plan.NoRank}
	if send.Len > 0 && to < r.Size {
		step.To, step.Src = to, send
	}
	if recv.Len > 0 && from >= 0 {
		step.From, step.Dst = from, recv
	}
	if step.To == plan.NoRank && step.From == plan.NoRank {
		return nil
	}
	return r.Step(ctx, &step)
}

// accumulate takes n elements of this rank's src, from first on, into acc, and writes what that gives of its result.
func (r *Runner) accumulate(ctx context.Context, call *plan.Bound, acc unsafe.Pointer, first, n int) error {
	a, most, wide := r.comm.Accumulator(), PieceBytes(call.Plan)/call.Width, partialType(call.Plan).Size()
	for done := 0; done < n; done += most {
		if ctx.Err() != nil {
			return r.comm.Interrupted(ctx)
		}
		if err := r.comm.Failed(); err != nil { // a slow fold takes long over a segment
			return err
		}
		count, acc := min(most, n-done), unsafe.Add(acc, done*wide)
		src, dst := call.Src.Part(first+done, count, call.Width).Ptr, call.Dst.Part(first+done, count, call.Width).Ptr
		switch bytes := count * call.Width; {
		case call.Kind.Scans():
			a.Scan(call.Plan, r.Rank, acc, src, dst, count)
		case r.Rank == 0:
			kernel.Copy(acc, src, bytes)
		default:
			if err := a.Apply(acc, src, bytes); err != nil {
				return err
			}
			if r.Rank == r.Size-1 && dst != nil {
				kernel.Copy(dst, acc, bytes)
			}
		}
		r.comm.ShowProgress()
	}
	return nil
}
