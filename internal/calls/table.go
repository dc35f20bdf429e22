// Package calls is the one table of calls that package bench, weft run and the conformance suite share:
// their names, their buffers, how to make them through the public API, and what they must give.
//
// It is an oracle, so it takes nothing from the engine's own description of the calls.
package calls

import "slices"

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
	Folds    bool // it reduces with a function: see ordered.go
	InPlace  bool // dst is the only buffer, and a sender's holds its input
	Uneven   bool // its blocks may differ in length

	BenchOnly bool   // it is not one call on a Comm
	Tiles     bool   // its buffers are lnc tiles
	Unfused   string // the call that does the same in two parts
}

// The names that other packages single out.
const (
	AllReduce     = "all-reduce"
	AllReduceFunc = "all-reduce-func"
	ReduceFunc    = "reduce-func"
	Barrier       = "barrier"
	Message       = "message"
	SendRecv      = "sendrecv"
	Fused         = "sendrecv-reduce"
	Unfused       = "sendrecv-unfused"
	TileSendRecv  = "lnc-sendrecv"
	TileFused     = "lnc-sendrecv-compute"
	TileUnfused   = "lnc-unfused"
	Kernel        = "kernel"
)

// All is every call, in the order of reports. invoke.go says how to make each.
var All = []*Call{
	{Name: AllReduce, Aliases: []string{"allr"}, Group: "collectives", Senders: Everyone, Reduces: true},
	{Name: "reduce-scatter", Aliases: []string{"redsct"}, Group: "collectives", Senders: Everyone, Scatters: true, Reduces: true},
	{Name: "all-gather", Aliases: []string{"allg"}, Group: "collectives", Senders: Everyone},
	{Name: "all-to-all", Group: "collectives", Senders: Everyone, Scatters: true},
	{Name: "reduce", Group: "collectives", Senders: Everyone, ToRoot: true, Reduces: true},
	{Name: "broadcast", Aliases: []string{"bcast"}, Group: "collectives", Senders: Root, InPlace: true},
	{Name: "gather", Group: "collectives", Senders: Everyone, ToRoot: true},
	{Name: "scatter", Group: "collectives", Senders: Root, Scatters: true},
	{Name: Barrier, Group: "collectives", Senders: Nobody},

	{Name: "reduce-scatter-v", Group: "uneven", Senders: Everyone, Scatters: true, Reduces: true, Uneven: true},
	{Name: "all-gather-v", Group: "uneven", Senders: Everyone, Uneven: true},
	{Name: "all-to-all-v", Group: "uneven", Senders: Everyone, Scatters: true, Uneven: true},
	{Name: "broadcast-v", Aliases: []string{"bcastv"}, Group: "uneven", Senders: Root, InPlace: true, Uneven: true},
	{Name: "gather-v", Group: "uneven", Senders: Everyone, ToRoot: true, Uneven: true},
	{Name: "scatter-v", Group: "uneven", Senders: Root, Scatters: true, Uneven: true},

	{Name: AllReduceFunc, Group: "ordered", Senders: Everyone, Reduces: true, Folds: true},
	{Name: ReduceFunc, Group: "ordered", Senders: Everyone, ToRoot: true, Reduces: true, Folds: true},
	{Name: "scan", Group: "ordered", Senders: UpToSelf, Reduces: true},
	{Name: "exclusive-scan", Aliases: []string{"exscan"}, Group: "ordered", Senders: BeforeSelf, Reduces: true},

	{
		Name: Fused, RunName: "send-recv-reduce", Aliases: []string{"fused"}, Group: "fusion",
		Senders: SelfAndPartner, Reduces: true, Unfused: Unfused,
	},
	{Name: Unfused, Aliases: []string{"unfused"}, Group: "fusion", Senders: SelfAndPartner, Reduces: true, BenchOnly: true},
	{Name: SendRecv, RunName: "send-recv", Senders: Partner},
	{Name: Message, Aliases: []string{"messages"}, Senders: Partner},

	{
		Name: TileFused, Aliases: []string{"sendrecvcompute"}, Group: "lnc",
		Senders: SelfAndPartner, Reduces: true, BenchOnly: true, Tiles: true, Unfused: TileUnfused,
	},
	{
		Name: TileUnfused, Aliases: []string{"sendrecvtensortensor"}, Group: "lnc",
		Senders: SelfAndPartner, Reduces: true, BenchOnly: true, Tiles: true,
	},
	{Name: TileSendRecv, Group: "lnc", Senders: Partner, BenchOnly: true, Tiles: true},
	{Name: Kernel, Aliases: []string{"kernels"}, Senders: SelfTwice, Reduces: true, BenchOnly: true},
}

// Where returns the calls that keep accepts.
func Where(keep func(*Call) bool) []*Call {
	return slices.DeleteFunc(slices.Clone(All), func(c *Call) bool { return !keep(c) })
}
