package calls

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

// Each function here knows the calls that need its constraint, and leaves the rest to a wider one.
// What it returns is timed, so that does nothing else.

func invokeOnAny[T any](name string, a *args[T]) func() error {
	switch name {
	case "all-gather":
		return func() error { return weft.AllGather(a.ctx, a.Comm, a.src, a.dst) }
	case "all-to-all":
		return func() error { return weft.AllToAll(a.ctx, a.Comm, a.src, a.dst) }
	case "broadcast":
		return func() error { return weft.Broadcast(a.ctx, a.Comm, a.dst, a.Root) }
	case "gather":
		return func() error { return weft.Gather(a.ctx, a.Comm, a.src, a.dst, a.Root) }
	case "scatter":
		return func() error { return weft.Scatter(a.ctx, a.Comm, a.src, a.dst, a.Root) }
	case AllReduceFunc, ReduceFunc:
		return invokeFold(name, a, Compose[T])
	case Barrier:
		return func() error { return a.Comm.Barrier(a.ctx) }
	case SendRecv:
		return func() error { return weft.SendRecv(a.ctx, a.Comm, a.src, a.dst, a.To, a.From) }
	case Message:
		return invokeMessage(a)
	}
	return invokeUneven(name, a)
}

// invokeMessage sends and then receives. A message beyond the budget is sent by another goroutine, and so cannot be in place.
func invokeMessage[T any](a *args[T]) func() error {
	const tag = 100 // which leaves the usual ones to the caller
	send := func() error {
		if a.To == weft.NoRank {
			return nil
		}
		return weft.Send(a.ctx, a.Comm, a.src, a.To, tag)
	}
	recv := func() error {
		if a.From == weft.NoRank {
			return nil
		}
		got, _, err := weft.Recv(a.ctx, a.Comm, a.dst, a.From, tag)
		if err == nil && len(got) != len(a.dst) {
			return fmt.Errorf("the message has %d elements, want %d", len(got), len(a.dst))
		}
		return err
	}
	if len(a.Src)+message.Overhead > message.Budget {
		sent := make(chan error)
		return func() error {
			go func() { sent <- send() }()
			return cmp.Or(recv(), <-sent)
		}
	}
	return func() error {
		if err := send(); err != nil {
			return err
		}
		return recv()
	}
}

func invokeUneven[T any](name string, a *args[T]) func() error {
	u, keep := a.Uneven, func(result []T, err error) error {
		a.Uneven.Result = As[byte](result)
		return err
	}
	if u == nil {
		u = &Uneven{SendCounts: slices.Repeat([]int{len(a.src) / a.Ranks}, a.Ranks), RecvCounts: make([]int, a.Ranks)}
		keep = func(result []T, err error) error {
			if err == nil && len(result) != len(a.dst) {
				return fmt.Errorf("%s gave %d elements, want %d", name, len(result), len(a.dst))
			}
			return err
		}
	}
	switch name {
	case "all-gather-v":
		return func() error { return keep(weft.AllGatherV(a.ctx, a.Comm, a.src, a.dst, u.RecvCounts)) }
	case "all-to-all-v":
		return func() error { return keep(weft.AllToAllV(a.ctx, a.Comm, a.src, u.SendCounts, a.dst, u.RecvCounts)) }
	case "broadcast-v":
		return func() error { return keep(weft.BroadcastV(a.ctx, a.Comm, a.dst, a.Root)) }
	case "gather-v":
		return func() error { return keep(weft.GatherV(a.ctx, a.Comm, a.src, a.dst, u.RecvCounts, a.Root)) }
	case "scatter-v":
		return func() error { return keep(weft.ScatterV(a.ctx, a.Comm, a.src, u.SendCounts, a.dst, a.Root)) }
	}
	return func() error { return fmt.Errorf("%s does not take %T", name, a.src) }
}

func invokeOnNumbers[T weft.Number](name string, a *args[T]) func() error {
	switch name {
	case AllReduce:
		return func() error { return weft.AllReduce(a.ctx, a.Comm, a.src, a.dst, a.op) }
	case "reduce-scatter":
		return func() error { return weft.ReduceScatter(a.ctx, a.Comm, a.src, a.dst, a.op) }
	case "reduce-scatter-v":
		return func() error { return weft.ReduceScatterV(a.ctx, a.Comm, a.src, a.dst, a.op) }
	case "reduce":
		return func() error { return weft.Reduce(a.ctx, a.Comm, a.src, a.dst, a.Root, a.op) }
	case "scan":
		return func() error { return weft.Scan(a.ctx, a.Comm, a.src, a.dst, a.op) }
	case "exclusive-scan":
		return func() error { return weft.ExclusiveScan(a.ctx, a.Comm, a.src, a.dst, a.op) }
	case Fused:
		return func() error { return weft.SendRecvReduce(a.ctx, a.Comm, a.src, a.dst, a.To, a.From, a.op) }
	}
	return invokeOnAny(name, a)
}

func invokeOnElements[T weft.Element](name string, a *args[T]) func() error {
	switch name {
	case Unfused:
		// Reducing in place spares the unfused form a third buffer, so that it is at its best.
		return func() error {
			if err := weft.SendRecv(a.ctx, a.Comm, a.src, a.dst, a.To, a.From); err != nil {
				return err
			}
			return reduce.Into(a.dst, a.src, a.dst, a.op)
		}
	case AllReduceFunc, ReduceFunc:
		return invokeFold(name, a, into[T](a.op))
	case Kernel:
		dst, x, y, op := a.dst, a.src[:len(a.dst)], a.src[len(a.dst):], a.op
		return func() error { return reduce.Into(dst, x, y, op) }
	}
	return invokeOnNumbers(name, a)
}

func invokeOnTiles[T weft.Element](core *lnc.Core, src, dst lnc.Tile[T]) invoker[T] {
	return func(name string, a *args[T]) func() error {
		switch name {
		case TileFused:
			return func() error { return lnc.SendRecvCompute(a.ctx, core, src, dst, a.To, a.From, a.op) }
		case TileUnfused:
			return func() error {
				if err := lnc.SendRecv(a.ctx, core, src, dst, a.To, a.From, 0); err != nil {
					return err
				}
				return lnc.TensorTensor(core, dst, src, dst, a.op)
			}
		case TileSendRecv:
			return func() error { return lnc.SendRecv(a.ctx, core, src, dst, a.To, a.From, 0) }
		}
		return invokeOnElements(name, a)
	}
}
