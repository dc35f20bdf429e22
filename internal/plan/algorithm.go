package plan

import (
	"fmt"
	"math"
)

// Algorithm is a way to run a call. docs/architecture.md gives the steps and bytes of each.
type Algorithm uint8

// The algorithms. Code compares them, so keep each group together, and those between partners from inline to direct.
const (
	None Algorithm = iota

	// Any transport has these, which package algorithm runs.
	Local
	Packed
	Chain
	Pairwise

	// Shared memory, between partners.
	Inline
	Bounce
	BounceChunks
	Ring
	DirectPull
	DirectHalves
	DirectLend

	// Shared memory, among three or more ranks, or two in an ordered call.
	GroupInline
	GroupStaged
	GroupDirect
	GroupLend

	// Across hosts.
	OneHost
	Network
	Leaders

	// On the emulator.
	Routed
	Trees

	// Uneven calls, which package algorithm runs once it has the counts. With equal counts they may take the even call's.
	Eager
	Outbox
	Padded
	Bruck
	Linear
	ReduceEach

	NumAlgorithms = iota
)

// kindSet has a bit for each Kind.
type kindSet uint32

func setOf(kinds ...Kind) (set kindSet) {
	for _, kind := range kinds {
		set |= 1 << kind
	}
	return set
}

// Kinds are listed by name, so that a new one takes no algorithm until it is added here.
var (
	exchanges   = setOf(SendRecv, SendRecvReduce)
	treeShaped  = setOf(Barrier, AllReduce, ReduceScatter, AllGather, Reduce, Broadcast, Split)
	collectives = treeShaped | setOf(AllToAll, Gather, Scatter, Agree)
	ordered     = setOf(AllReduceFunc, ReduceFunc, Scan, ExclusiveScan)
	unevenCalls = setOf(AllGatherV, GatherV, ScatterV, AllToAllV, BroadcastV, ReduceScatterV)
)

// byTraits stands for every kind, in an algorithm that needs only a kind's traits.
const byTraits kindSet = math.MaxUint32

// algorithms says what each algorithm can run. A transport's [Offer]s say when it is the best.
var algorithms = [NumAlgorithms]struct {
	name  string
	kinds kindSet
	can   func(p *Plan, rank int) bool // nil if it takes any call of those kinds
}{
	None:     {"none", 0, nil},
	Local:    {"local", byTraits, alone},
	Packed:   {"packed", exchanges, func(p *Plan, _ int) bool { return p.Strided() }},
	Chain:    {"chain", ordered, nil},
	Pairwise: {"pairwise", byTraits &^ exchanges &^ ordered &^ setOf(Barrier, Split, Agree) &^ (unevenCalls &^ setOf(AllToAllV)), notEager},

	Inline:       {"inline", exchanges | collectives | unevenCalls, densePair},
	Bounce:       {"bounce", exchanges | collectives | unevenCalls, densePair},
	BounceChunks: {"bounce-chunks", exchanges | setOf(AllReduce, ReduceScatter, AllGather, AllToAll), mutual},
	Ring:         {"ring", exchanges | collectives | unevenCalls, pair},
	DirectPull:   {"direct-pull", exchanges | collectives | unevenCalls, func(p *Plan, rank int) bool { return pair(p, rank) && p.SrcStrides == nil }},
	DirectHalves: {"direct-halves", setOf(SendRecvReduce, AllReduce), func(p *Plan, rank int) bool { return densePair(p, rank) && p.To == p.From }},
	DirectLend:   {"direct-lend", exchanges | collectives, lendable},

	GroupInline: {"group-inline", collectives | ordered, noPartner},
	GroupStaged: {"group-staged", collectives | ordered, noPartner},
	GroupDirect: {"group-direct", collectives | ordered, noPartner},
	GroupLend:   {"group-lend", collectives | ordered, noPartner},

	OneHost: {"one-host", collectives | ordered, nil},
	Network: {"network", exchanges, dense},
	Leaders: {"leaders", treeShaped | setOf(AllToAll), nil},

	Routed: {"routed", exchanges | setOf(AllToAll), dense},
	Trees:  {"trees", treeShaped, nil},

	Eager:      {"eager", unevenCalls, unplanned},
	Outbox:     {"outbox", unevenCalls, unplanned},
	Padded:     {"padded", setOf(AllGatherV, GatherV, ScatterV, AllToAllV), nil},
	Bruck:      {"bruck", setOf(AllGatherV), nil},
	Linear:     {"linear", setOf(GatherV, ScatterV), nil},
	ReduceEach: {"reduce-each", setOf(ReduceScatterV), nil},
}

func alone(p *Plan, rank int) bool {
	return p.Ranks == 1 || p.Kind.Exchange() && (p.Partner == rank || p.Partner == NoRank)
}

// unplanned is for what a transport offers to package algorithm, and not for a plan.
func unplanned(*Plan, int) bool { return false }

func notEager(p *Plan, _ int) bool     { return p.Received == nil }
func noPartner(p *Plan, _ int) bool    { return p.Partner == NoRank }
func dense(p *Plan, _ int) bool        { return !p.Strided() }
func pair(p *Plan, _ int) bool         { return p.Partner != NoRank }
func densePair(p *Plan, rank int) bool { return pair(p, rank) && !p.Strided() }

// mutual reports whether two partners send each other as much.
func mutual(p *Plan, rank int) bool {
	return densePair(p, rank) && p.To == p.From && p.SendLen == p.RecvLen
}

// lendable reports whether either rank can find all four buffers from the two that the other sends from and receives into.
func lendable(p *Plan, rank int) bool {
	return densePair(p, rank) && p.Partner != TwoPartners && (p.Kind != SendRecvReduce || p.To == p.From)
}

func (a Algorithm) String() string { return algorithms[a].name }

// Takes reports whether the algorithm is one for this kind of call.
func (a Algorithm) Takes(kind Kind) bool { return algorithms[a].kinds>>kind&1 != 0 }

// Condition is how a rank in shared memory stands to its partner, which changes while a program runs.
type Condition uint8

// The conditions.
const (
	Near        Condition = iota // their cores share a cache
	Far                          // they do not
	SameCPU                      // goroutines that take turns on one CPU
	NoRing                       // a goroutine that has sent too little to be worth making its ring
	Unreachable                  // the partner cannot reach the buffers, as a direct algorithm would need

	NumConditions = iota
)

// Conditions is a set of them.
type Conditions uint8

// When makes such a set.
func When(conditions ...Condition) (set Conditions) {
	for _, c := range conditions {
		set |= 1 << c
	}
	return set
}

// Offer is an algorithm that a transport has. Sizes are the bytes of a partner's longer message, or a collective's longer buffer.
type Offer struct {
	Algorithm Algorithm
	// Runner, if not nil, runs it in place of the transport, under every condition.
	Runner Runner
	// Fits says whether the transport has room for a plan. Nil means always.
	Fits func(p *Plan) bool

	// The rest says when it is the best choice, and so does not hold back a forced algorithm. Zero is no limit.
	When        Conditions
	Least, Most int
}

// choose gives a plan, for each condition, the first algorithm that is offered for it.
func (g *Group) choose(p *Plan) error {
	bytes := max(p.SendBytes, p.RecvBytes)
	if p.Partner == NoRank {
		bytes = max(p.BufferBytes())
	} else if p.Received != nil { // the room may be far more than what comes
		bytes = p.SendBytes
	}
	open := Conditions(1<<NumConditions - 1)
	consider := func(offers []Offer, forced bool) {
		for i := 0; i < len(offers) && open != 0; i++ {
			o, when := &offers[i], open
			if forced && o.Algorithm != g.Forced || !forced && (bytes < o.Least || bytes > o.Most && o.Most != 0) {
				continue
			}
			if !forced && o.When != 0 {
				when &= o.When
			}
			if when == 0 || !g.canRun(o, p) {
				continue
			}
			for c := range p.Algorithms {
				if when>>c&1 != 0 {
					p.Algorithms[c] = o.Algorithm
				}
			}
			open, p.Runner = open&^when, o.Runner
		}
	}
	consider(composed[:1], false)
	if g.Forced != None {
		consider(g.Offers, true)
		consider(composed[1:], true)
	}
	consider(g.Offers, false)
	consider(composed[1:], false)
	if open != 0 {
		return fmt.Errorf("this transport has no algorithm for %v", p.Signature)
	}
	if p.Algorithms[0] <= Pairwise {
		p.Runner = g.Composed
	} else if p.Runner == nil {
		p.Runner = g.Transport
	}
	return nil
}

// composed has the offers of every transport. The first comes before the transport's own, and the rest after.
var composed = [...]Offer{{Algorithm: Local}, {Algorithm: Packed}, {Algorithm: Chain}, {Algorithm: Pairwise}}

func (g *Group) canRun(o *Offer, p *Plan) bool {
	can := algorithms[o.Algorithm].can
	return o.Algorithm.Takes(p.Kind) && (can == nil || can(p, g.Rank)) && (o.Fits == nil || o.Fits(p))
}

// Specialises reports whether the transport has an algorithm of its own for a kind of call, and is to use it.
func (g *Group) Specialises(kind Kind) bool {
	for i := range g.Offers {
		if g.Offers[i].Algorithm.Takes(kind) {
			return g.Forced != Pairwise
		}
	}
	return false
}
