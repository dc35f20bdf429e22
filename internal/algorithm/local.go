package algorithm

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/plan"
)

// local runs a call that involves no other rank.
func (r *Runner) local(call plan.Bound) error {
	if call.Kind.Exchange() && call.Send != call.Recv {
		return fault.Mismatch(r.Rank, call.Signature, r.Rank, call.Signature)
	}
	if call.Kind == plan.ExclusiveScan {
		fillIdentity(call.Plan, call.Dst.Ptr, call.Dst.Len)
		return nil
	}
	for done := 0; done < call.Src.Len; {
		src, srcRun := call.Src.Run(done, call.Width)
		dst, dstRun := call.Dst.Run(done, call.Width)
		n := min(srcRun, dstRun)
		if call.Kind.Exchange() && call.Kind.Reduces() {
			call.Reducer.Reduce(dst, src, src, n)
		} else if dst != src {
			kernel.Copy(dst, src, n*call.Width)
		}
		done += n
	}
	return nil
}

// packed runs an exchange of strided buffers on consecutive copies of them.
func (r *Runner) packed(ctx context.Context, call *plan.Bound) error {
	dense, packed := call.Call(), reserve(&r.scratch, (call.SrcLen+call.DstLen)*call.Width)
	dense.Src, dense.Dst = plan.Buffer{Ptr: packed, Len: call.SrcLen}, plan.Buffer{Ptr: unsafe.Add(packed, call.SrcLen*call.Width), Len: call.DstLen}
	call.Src.Pack(dense.Src.Ptr, 0, call.SrcLen, call.Width)
	if err := r.Step(ctx, &dense); err != nil {
		return err
	}
	call.Dst.Unpack(dense.Dst.Ptr, 0, call.DstLen, call.Width)
	return nil
}
