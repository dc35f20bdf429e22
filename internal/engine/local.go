package engine

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel"
)

// runAlone runs a call that involves no other rank.
func (c *Comm) runAlone(ctx context.Context) error {
	call := &c.call
	if ctx.Err() != nil {
		return Interrupted(ctx, nil)
	}
	if call.Src.Len != call.Dst.Len {
		return Mismatch(c.rank, call.Signature(), c.rank, call.Signature())
	}
	for done, width := 0, call.Type.Size(); done < call.Src.Len; {
		src, srcRun := call.Src.Run(done, width)
		dst, dstRun := call.Dst.Run(done, width)
		n := min(srcRun, dstRun)
		if call.Kind == SendRecvReduce {
			kernel.Reduce(call.Type, call.Op, dst, src, src, n)
		} else if dst != src {
			kernel.Copy(dst, src, n*width)
		}
		done += n
	}
	return nil
}

// runPacked runs a call with strided buffers on consecutive copies of them.
func (c *Comm) runPacked(ctx context.Context) error {
	call := &c.call
	src, dst, width := call.Src, call.Dst, call.Type.Size()
	// The spare byte keeps the address of an empty dst inside the allocation.
	if need := (src.Len+dst.Len)*width + 1; len(c.packed) < need {
		c.packed = make([]byte, max(need, 64))
	}
	call.Src = Buffer{Ptr: unsafe.Pointer(&c.packed[0]), Len: src.Len}
	call.Dst = Buffer{Ptr: unsafe.Pointer(&c.packed[src.Len*width]), Len: dst.Len}
	src.Pack(call.Src.Ptr, 0, src.Len, width)
	if err := c.transport.Do(ctx, call); err != nil {
		return err
	}
	dst.Unpack(call.Dst.Ptr, 0, dst.Len, width)
	return nil
}
