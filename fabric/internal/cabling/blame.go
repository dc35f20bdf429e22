package cabling

import (
	"slices"

	"github.com/weftfabric/weft/fabric/internal/board"
)

// Gap is links that are missing between two sets of chips.
type Gap struct {
	A, B       []int
	Want, Have int
	// Used reports whether links between two chips serve a purpose, so that their cable is not astray.
	Used func(a, b int) bool
}

// Evidence says how sure it is that a gap ever had its links. Less is surer.
type Evidence int

// A capture does not list a link that is down, so most of these are inferred.
const (
	Seen       Evidence = iota // the board has the link, or its cable shows another
	Usual                      // the ports are empty, and the cluster joins such ports elsewhere
	Astray                     // the cluster joins such ports elsewhere, but these have other cables
	Possible                   // the ports could be joined, and have the same number
	Farfetched                 // the ports could be joined
	Impossible                 // no ports are left that could be joined
	Unknown                    // the boards have no table
)

// Blame is where to look for the links of a gap.
type Blame struct {
	Evidence   Evidence
	Cables     []Cable     // from A to B
	Candidates [2][]Socket // of A and of B, where several cables are possible
	Elsewhere  []Diversion // those of these sockets that hold other cables
}

// Diversion is a socket whose cable leads somewhere else.
type Diversion struct {
	From Socket
	To   Plug
}

// Blame names the cables that would close a gap.
func (p *Panel) Blame(g Gap) Blame {
	known := func(chip int) bool { return !p.odd[chip] }
	if !slices.ContainsFunc(g.A, known) || !slices.ContainsFunc(g.B, known) {
		return Blame{Evidence: Unknown}
	}
	from, to := p.openings(g.A), p.openings(g.B)
	blame, missing := Blame{Evidence: Impossible}, g.Want-g.Have
	found := func(cable Cable, links int) {
		if links > 0 {
			blame.Evidence, blame.Cables, missing = Seen, append(blame.Cables, cable), missing-links
		}
	}
	onBoard, onePair := map[Board][]int{}, len(g.A) == 1 && len(g.B) == 1
	for _, b := range g.B {
		onBoard[p.boards[b]] = append(onBoard[p.boards[b]], b)
	}
	for _, a := range g.A {
		for _, b := range onBoard[p.boards[a]] {
			links := p.traceLinks(a, b)
			found(Cable{p.socketOf(a, board.Row{Connector: board.Trace}), p.socketOf(b, board.Row{Connector: board.Trace})}, links-p.traces[[2]int{a, b}])
			if links > 0 && onePair { // nobody cables what a trace joins
				return blame
			}
		}
	}

	var options []option
	kinds := map[int]bool{} // of the QSFP cables that the gap has, by how many chips share a port
	for i := range from {
		for k := range to {
			a, b := &from[i], &to[k]
			switch {
			case !canJoin(a, b):
			case slices.ContainsFunc(a.plugs, func(plug Plug) bool { return plug.FarSocket == b.Socket }):
				found(Cable{a.Socket, b.Socket}, min(a.idle, b.idle))
				if a.Connector == board.QSFP {
					kinds[a.chips] = true
				}
			default:
				if o := p.weigh(a, b, g, onePair); o.evidence != Impossible {
					options = append(options, o)
				}
			}
		}
	}
	for i, o := range options {
		if !onePair && len(kinds) > 0 && o.a.Connector == board.QSFP && !kinds[o.a.chips] {
			options[i].likelihood = anyPort
		}
	}
	if missing > 0 && len(options) > 0 {
		blame.choose(options, missing)
	}
	return blame
}

// choose names the likeliest options as cables if there is one, or if all are needed and have precedent. Else it lists candidates.
func (b *Blame) choose(options []option, missing int) {
	upTo := func(limit likelihood) []option {
		return slices.DeleteFunc(slices.Clone(options), func(o option) bool { return o.likelihood > limit })
	}
	least := slices.MinFunc(options, func(x, y option) int { return int(x.likelihood - y.likelihood) }).likelihood
	best, links, ends := upTo(least), 0, map[*opening]bool{}
	for _, o := range best {
		b.Evidence, links = min(b.Evidence, o.evidence), links+max(1, min(o.a.idle, o.b.idle))
		ends[o.a], ends[o.b] = true, true
	}
	sure := len(best) == 1 || least <= takenPorts && links <= missing && len(ends) == 2*len(best)
	if !sure && least == samePorts { // so weak a habit rules no empty port out
		best = upTo(anyEmptyPort)
	}
	clear(ends)
	for _, o := range best {
		if sure {
			b.Cables = append(b.Cables, Cable{o.a.Socket, o.b.Socket})
		}
		for side, end := range []*opening{o.a, o.b} {
			if !ends[end] && !sure {
				b.Candidates[side] = append(b.Candidates[side], end.Socket)
			}
			if !ends[end] && len(end.plugs) > 0 {
				b.Elsewhere = append(b.Elsewhere, Diversion{end.Socket, end.plugs[0]})
			}
			ends[end] = true
		}
	}
}
