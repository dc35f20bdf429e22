//go:build linux && amd64 && cgo

package main

import (
	"context"
	"errors"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/internal/pass"
	"github.com/weftfabric/weft/bench/peers/exchange/rival"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

// The names under which samples are kept.
const (
	mpiOwn       = "mpi"
	bareBarrier  = "bare-barrier"
	bareCached   = "bare-cached"
	bareStreamed = "bare-streamed"
	mpiUnfused   = "mpi-sendrecv"
	weftAlloc    = "alloc"
	weftSlices   = "slices"
	weftEven     = "even"
	weftNarrow   = "bfloat16"
	lncFused     = "lnc-fused"
	lncUnfused   = "lnc-unfused"
	goroutines   = "goroutines"
	channels     = "channels"
)

// contender is one rank's part in one way to take steps of one size.
type contender struct {
	name string
	buffers
	steps func(steps int) error
}

// buffers is a source and a result of the largest size; smaller sizes use their starts.
type buffers struct{ src, dst []float32 }

func ordinary(n int) buffers { return buffers{make([]float32, n), make([]float32, n)} }

func allocated(c *weft.Comm, n int) (buffers, error) {
	src, srcErr := weft.Alloc[float32](c, n)
	dst, dstErr := weft.Alloc[float32](c, n)
	return buffers{src, dst}, errors.Join(srcErr, dstErr)
}

func withMPI(name string, mpi *rival.MPI, call rival.Call, b buffers, n int) contender {
	return contender{name, b, func(steps int) error {
		mpi.Steps(call, steps, n, b.src, b.dst)
		return nil
	}}
}

func withBareRings(mpi *rival.MPI, call rival.Call, b buffers, n int) (both []contender) {
	for _, name := range []string{bareCached, bareStreamed} {
		both = append(both, contender{name, b, func(steps int) error {
			mpi.BareSteps(call, name == bareStreamed, steps, n, b.src, b.dst)
			return nil
		}})
	}
	return both
}

// withExchange is a contender for two ranks that calls SendRecvReduce.
func withExchange(ctx context.Context, name string, c *weft.Comm, b buffers) contender {
	if name == weftNarrow {
		return contender{name, b, exchangeSteps(ctx, c, b, calls.As[reduce.BFloat16](b.src), calls.As[reduce.BFloat16](b.dst))}
	}
	return contender{name, b, exchangeSteps(ctx, c, b, b.src, b.dst)}
}

func exchangeSteps[T weft.Element](ctx context.Context, c *weft.Comm, b buffers, src, dst []T) func(int) error {
	rank, size := c.Rank(), c.Size()
	in, out, bytes, scale := unsafe.Pointer(&b.src[0]), unsafe.Pointer(&b.dst[0]), 4*len(b.src), scaleFor(size)
	return func(steps int) (err error) {
		for step := 0; step < steps && err == nil; step++ {
			err = weft.SendRecvReduce(ctx, c, src, dst, 1-rank, 1-rank, weft.Add)
			pass.ScaleVectors(in, out, bytes, scale, kFor(rank, step))
		}
		return err
	}
}

// withTiles returns the lnc contenders for n elements. Tiles too large for SBUF go in HBM, which has no unfused form.
func withTiles(ctx context.Context, core *lnc.Core, n int) (_ []contender, free func() error, _ error) {
	const partitions, mostOnChip = 128, 2 << 20
	space := lnc.SBUF
	if n > mostOnChip {
		space = lnc.PrivateHBM
	}
	src, srcErr := lnc.NewTile[float32](core, space, partitions, n/partitions)
	dst, dstErr := lnc.NewTile[float32](core, space, partitions, n/partitions)
	if err := errors.Join(srcErr, dstErr); err != nil {
		return nil, nil, err
	}
	b, rank := buffers{unsafe.Slice(&src.Row(0)[0], n), unsafe.Slice(&dst.Row(0)[0], n)}, core.ProgramID()
	tiles := []contender{{lncFused, b, func(steps int) (err error) {
		for step := 0; step < steps && err == nil; step++ {
			err = lnc.SendRecvCompute(ctx, core, src, dst, 1-rank, 1-rank, weft.Add)
			next(b.src, b.dst, rank, 2, step)
		}
		return err
	}}}
	if space == lnc.SBUF {
		tiles = append(tiles, contender{lncUnfused, b, func(steps int) (err error) {
			for step := 0; step < steps && err == nil; step++ {
				err = lnc.SendRecv(ctx, core, src, dst, 1-rank, 1-rank, 0)
				if err == nil {
					err = lnc.TensorTensor(core, dst, src, dst, weft.Add)
				}
				next(b.src, b.dst, rank, 2, step)
			}
			return err
		}})
	}
	return tiles, func() error { return errors.Join(lnc.Free(core, src), lnc.Free(core, dst)) }, nil
}

// withChannels is what a Go programmer would write without Weft, given the same vector add:
// hand the peer a slice, add, and say when it may be changed again.
func withChannels(rank int, b buffers, pipes [2]chan []float32) contender {
	return contender{channels, b, func(steps int) (err error) {
		for step := range steps {
			pipes[rank] <- b.src
			err = reduce.Into(b.dst, b.src, <-pipes[1-rank], reduce.Add)
			pipes[rank] <- nil
			<-pipes[1-rank]
			next(b.src, b.dst, rank, 2, step)
		}
		return err
	}}
}
