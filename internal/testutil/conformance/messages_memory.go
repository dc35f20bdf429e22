package conformance

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/weftfabric/weft"
)

// HeapInUse is the bytes of the Go heap that are not garbage, nor in a sync.Pool.
func HeapInUse() (int64, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc), nil
}

// LostReceivers has rank 0 send a long message to each other rank in turn, which then closes or breaks its Comm, with or without
// having passed over it. The memory in use must not grow with each. It needs six ranks, and nothing else running in the process.
func LostReceivers(inUse func() (int64, error)) func(context.Context, *weft.Comm) error {
	const bytes = 4 << 20
	return func(ctx context.Context, elsewhere *weft.Comm) error {
		c, err := elsewhere.Split(ctx, 0, 0)
		if err != nil {
			return err
		}
		defer c.Close()
		if c.Rank() != 0 {
			return errors.Join(loseReceiver(ctx, c, elsewhere), elsewhere.Barrier(ctx))
		}
		src, used := make([]byte, bytes), make([]int64, c.Size())
		for to := 1; to < c.Size() && err == nil; to++ {
			err = errors.Join(weft.Send(ctx, c, src, to, 0), weft.Send[uint16](ctx, c, nil, to, 1),
				weft.Send[uint16](ctx, elsewhere, nil, to, 0), recvFrom(to, 0)(ctx, elsewhere), isLost(c, recvFrom(to, 0)(ctx, c), to))
			if err == nil {
				used[to], err = inUse()
			}
		}
		if grown := used[c.Size()-1] - used[1]; err == nil && grown > bytes*3/4 {
			err = fmt.Errorf("the memory in use after each loss is %v", used[1:])
		}
		runtime.KeepAlive(src)
		return errors.Join(err, elsewhere.Barrier(ctx))
	}
}

func loseReceiver(ctx context.Context, c, elsewhere *weft.Comm) error {
	err := recvFrom(0, 0)(ctx, elsewhere)
	if c.Rank()&1 != 0 {
		err = errors.Join(err, recvFrom(0, 1)(ctx, c))
	}
	if c.Rank()&2 != 0 {
		err = errors.Join(err, c.Close())
	} else {
		err = errors.Join(err, failsWith(c, weft.SendRecv[byte](ctx, c, nil, nil, c.Size(), weft.NoRank), nil, "cannot send to rank"))
	}
	return errors.Join(err, weft.Send[uint16](ctx, elsewhere, nil, 0, 0))
}
