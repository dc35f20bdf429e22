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
	if head := call.Head(); head.Send != head.Recv {
		return Mismatch(c.rank, call.Signature(), c.rank, call.Signature())
	}
	for done, width := 0, call.Type.Size(); done < call.Src.Len; {
		src, srcRun := call.Src.Run(done, width)
		dst, dstRun := call.Dst.Run(done, width)
		n := min(srcRun, dstRun)
		if call.Kind.Exchange() && call.Kind.Reduces() {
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
	packed := c.reserve((src.Len + dst.Len) * width)
	call.Src, call.Dst = Buffer{Ptr: packed, Len: src.Len}, Buffer{Ptr: unsafe.Add(packed, src.Len*width), Len: dst.Len}
	src.Pack(call.Src.Ptr, 0, src.Len, width)
	if err := c.transport.Do(ctx, call); err != nil {
		return err
	}
	dst.Unpack(call.Dst.Ptr, 0, dst.Len, width)
	return nil
}

// reserve returns the Comm's scratch memory. A spare byte keeps the address of its end inside the allocation.
func (c *Comm) reserve(bytes int) unsafe.Pointer {
	if len(c.scratch) <= bytes {
		c.scratch = make([]byte, max(bytes+1, 64))
	}
	return unsafe.Pointer(&c.scratch[0])
}
