// Package calls is the one table of calls that package bench, weft run and the conformance suite share:
// their names, their buffers, how to make them through the public API, and what they must give.
//
// It is an oracle, so it takes nothing from the engine's own description of the calls.
package calls

import (
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

// Call describes a call. Its buffers are made of blocks: each sender gives each receiver one,
// and a receiver reduces its blocks or lays them out in order.
type Call struct {
	Name    string
	RunName string   // in the reports of weft run, if it is not Name
	Aliases []string // other tools' names for it, in lower case and without punctuation
	Group   string

	Senders  Senders
	ToRoot   bool // only the root receives
	Scatters bool // src has a block for each rank; otherwise all receivers get the same one
	Reduces  bool
	InPlace  bool // dst is the only buffer, and a sender's holds its input

	BenchOnly bool   // it is not one call on a Comm
	Tiles     bool   // its buffers are lnc tiles
	Unfused   string // the call that does the same in two parts
}

// The names that other packages single out.
const (
	AllReduce    = "all-reduce"
	Barrier      = "barrier"
	SendRecv     = "sendrecv"
	Fused        = "sendrecv-reduce"
	Unfused      = "sendrecv-unfused"
	TileSendRecv = "lnc-sendrecv"
	TileFused    = "lnc-sendrecv-compute"
	TileUnfused  = "lnc-unfused"
	Kernel       = "kernel"
)

// row is a call, and how to make it on elements of type T. What bind returns is timed, so it does nothing else.
type row[T weft.Element] struct {
	Call
	bind func(a *args[T]) func() error
}

func table[T weft.Element]() []row[T] {
	return []row[T]{{
		Call{Name: AllReduce, Aliases: []string{"allr"}, Group: "collectives", Senders: Everyone, Reduces: true},
		func(a *args[T]) func() error {
			return func() error { return weft.AllReduce(a.ctx, a.Comm, a.src, a.dst, a.op) }
		},
	}, {
		Call{Name: "reduce-scatter", Aliases: []string{"redsct"}, Group: "collectives", Senders: Everyone, Scatters: true, Reduces: true},
		func(a *args[T]) func() error {
			return func() error { return weft.ReduceScatter(a.ctx, a.Comm, a.src, a.dst, a.op) }
		},
	}, {
		Call{Name: "all-gather", Aliases: []string{"allg"}, Group: "collectives", Senders: Everyone},
		func(a *args[T]) func() error {
			return func() error { return weft.AllGather(a.ctx, a.Comm, a.src, a.dst) }
		},
	}, {
		Call{Name: "all-to-all", Group: "collectives", Senders: Everyone, Scatters: true},
		func(a *args[T]) func() error {
			return func() error { return weft.AllToAll(a.ctx, a.Comm, a.src, a.dst) }
		},
	}, {
		Call{Name: "reduce", Group: "collectives", Senders: Everyone, ToRoot: true, Reduces: true},
		func(a *args[T]) func() error {
			return func() error { return weft.Reduce(a.ctx, a.Comm, a.src, a.dst, a.Root, a.op) }
		},
	}, {
		Call{Name: "broadcast", Aliases: []string{"bcast"}, Group: "collectives", Senders: Root, InPlace: true},
		func(a *args[T]) func() error {
			return func() error { return weft.Broadcast(a.ctx, a.Comm, a.dst, a.Root) }
		},
	}, {
		Call{Name: Barrier, Group: "collectives", Senders: Nobody},
		func(a *args[T]) func() error {
			return func() error { return a.Comm.Barrier(a.ctx) }
		},
	}, {
		Call{
			Name: Fused, RunName: "send-recv-reduce", Aliases: []string{"fused"}, Group: "fusion",
			Senders: SelfAndPartner, Reduces: true, Unfused: Unfused,
		},
		func(a *args[T]) func() error {
			return func() error { return weft.SendRecvReduce(a.ctx, a.Comm, a.src, a.dst, a.To, a.From, a.op) }
		},
	}, {
		Call{Name: Unfused, Aliases: []string{"unfused"}, Group: "fusion", Senders: SelfAndPartner, Reduces: true, BenchOnly: true},
		func(a *args[T]) func() error {
			// Reducing in place spares the unfused form a third buffer, so that it is at its best.
			return func() error {
				if err := weft.SendRecv(a.ctx, a.Comm, a.src, a.dst, a.To, a.From); err != nil {
					return err
				}
				return reduce.Into(a.dst, a.src, a.dst, a.op)
			}
		},
	}, {
		Call{Name: SendRecv, RunName: "send-recv", Senders: Partner},
		func(a *args[T]) func() error {
			return func() error { return weft.SendRecv(a.ctx, a.Comm, a.src, a.dst, a.To, a.From) }
		},
	}, {
		Call{
			Name: TileFused, Aliases: []string{"sendrecvcompute"}, Group: "lnc",
			Senders: SelfAndPartner, Reduces: true, BenchOnly: true, Tiles: true, Unfused: TileUnfused,
		},
		func(a *args[T]) func() error {
			return func() error { return lnc.SendRecvCompute(a.ctx, a.core, a.srcTile, a.dstTile, a.To, a.From, a.op) }
		},
	}, {
		Call{
			Name: TileUnfused, Aliases: []string{"sendrecvtensortensor"}, Group: "lnc",
			Senders: SelfAndPartner, Reduces: true, BenchOnly: true, Tiles: true,
		},
		func(a *args[T]) func() error {
			return func() error {
				if err := lnc.SendRecv(a.ctx, a.core, a.srcTile, a.dstTile, a.To, a.From, 0); err != nil {
					return err
				}
				return lnc.TensorTensor(a.core, a.dstTile, a.srcTile, a.dstTile, a.op)
			}
		},
	}, {
		Call{Name: TileSendRecv, Group: "lnc", Senders: Partner, BenchOnly: true, Tiles: true},
		func(a *args[T]) func() error {
			return func() error { return lnc.SendRecv(a.ctx, a.core, a.srcTile, a.dstTile, a.To, a.From, 0) }
		},
	}, {
		Call{Name: Kernel, Aliases: []string{"kernels"}, Senders: SelfTwice, Reduces: true, BenchOnly: true},
		func(a *args[T]) func() error {
			dst, x, y, op := a.dst, a.src[:len(a.dst)], a.src[len(a.dst):], a.op
			return func() error { return reduce.Into(dst, x, y, op) }
		},
	}}
}

// All is every call, in the order of reports.
var All = func() (all []*Call) {
	for _, r := range table[byte]() {
		all = append(all, &r.Call)
	}
	return all
}()

// Where returns the calls that keep accepts.
func Where(keep func(*Call) bool) []*Call {
	return slices.DeleteFunc(slices.Clone(All), func(c *Call) bool { return !keep(c) })
}
