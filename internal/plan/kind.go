package plan

import (
	"fmt"
	"math"
)

// Kind says which call a rank is making. Its values cross between processes, so new ones go last.
type Kind uint8

// The calls. Split and Agree are AllGathers under their own names, so that no user's call matches them.
// In Agree, the ranks of one host compare the signatures of a larger group's collective.
const (
	Barrier Kind = iota
	SendRecv
	SendRecvReduce
	AllReduce
	ReduceScatter
	AllGather
	AllToAll
	Reduce
	Broadcast
	Split
	Agree
	Gather
	Scatter
	AllGatherV
	GatherV
	ScatterV
	AllToAllV
	BroadcastV
	ReduceScatterV
	AllReduceFunc
	ReduceFunc
	Scan
	ExclusiveScan

	NumKinds = iota
)

// traits say what a call does. In a collective each sender gives each receiver one block,
// and a receiver reduces its blocks, lays them out in rank order, or has only one.
type traits struct {
	name  string
	flags trait
}

type trait uint16

const (
	exchange trait = 1 << iota
	reduces
	scatters
	gathers
	toRoot
	fromRoot
	implicit // its buffers, if any, are not the user's
	folds
	scans
)

var kinds = [NumKinds]traits{
	Barrier:        {"Barrier", implicit},
	SendRecv:       {"SendRecv", exchange},
	SendRecvReduce: {"SendRecvReduce", exchange | reduces},
	AllReduce:      {"AllReduce", reduces},
	ReduceScatter:  {"ReduceScatter", reduces | scatters},
	AllGather:      {"AllGather", gathers},
	AllToAll:       {"AllToAll", scatters | gathers},
	Reduce:         {"Reduce", reduces | toRoot},
	Broadcast:      {"Broadcast", fromRoot},
	Split:          {"Split", gathers | implicit},
	Agree:          {"a collective", gathers | implicit},
	Gather:         {"Gather", gathers | toRoot},
	Scatter:        {"Scatter", scatters | fromRoot},
	AllGatherV:     {"AllGatherV", gathers},
	GatherV:        {"GatherV", gathers | toRoot},
	ScatterV:       {"ScatterV", scatters | fromRoot},
	AllToAllV:      {"AllToAllV", scatters | gathers},
	BroadcastV:     {"BroadcastV", fromRoot},
	ReduceScatterV: {"ReduceScatterV", reduces | scatters},
	AllReduceFunc:  {"AllReduceFunc", folds},
	ReduceFunc:     {"ReduceFunc", folds | toRoot},
	Scan:           {"Scan", reduces | scans},
	ExclusiveScan:  {"ExclusiveScan", reduces | scans},
}

// evens has the even call of each uneven one.
var evens = [math.MaxUint8 + 1]Kind{
	AllGatherV: AllGather, GatherV: Gather, ScatterV: Scatter, AllToAllV: AllToAll, BroadcastV: Broadcast, ReduceScatterV: ReduceScatter,
}

// flags has the traits of any value of Kind, since a peer may have written it.
var flags = func() (flags [math.MaxUint8 + 1]trait) {
	for k := range kinds {
		flags[k] = kinds[k].flags
	}
	return flags
}()

func (k Kind) has(t trait) bool { return flags[k]&t != 0 }

func (k Kind) String() string {
	if k < NumKinds {
		return kinds[k].name
	}
	return fmt.Sprintf("call %d", uint8(k))
}

// Exchange reports whether the call involves its partners only, not the whole group.
func (k Kind) Exchange() bool { return k.has(exchange) }

// Reduces reports whether the call has an operation.
func (k Kind) Reduces() bool { return k.has(reduces) }

// Folds reports whether the call has the user's function in place of an operation.
func (k Kind) Folds() bool { return k.has(folds) }

// Scans reports whether a rank's result leaves out the ranks after it.
func (k Kind) Scans() bool { return k.has(scans) }

// Ordered reports whether the call takes its operands one at a time, in rank order.
func (k Kind) Ordered() bool { return k.has(folds | scans) }

// ReducesWhole reports whether the receivers of a collective get a reduction of all of src, which any rank may work on.
func (k Kind) ReducesWhole() bool { return k.has(reduces|folds) && !k.has(scatters) }

// Scatters reports whether src has a block for each rank. Otherwise all receivers get the whole of it.
func (k Kind) Scatters() bool { return k.has(scatters) }

// Gathers reports whether dst has a block from each rank.
func (k Kind) Gathers() bool { return k.has(gathers) }

// ToRoot reports whether only the root receives.
func (k Kind) ToRoot() bool { return k.has(toRoot) }

// FromRoot reports whether only the root sends.
func (k Kind) FromRoot() bool { return k.has(fromRoot) }

// Rooted reports whether the call has a root.
func (k Kind) Rooted() bool { return k.has(toRoot | fromRoot) }

// Uneven reports whether the call's blocks may differ in length.
func (k Kind) Uneven() bool { return evens[k] != Barrier }

// Even returns the call that does for equal blocks what an uneven one does.
func (k Kind) Even() Kind { return evens[k] }
