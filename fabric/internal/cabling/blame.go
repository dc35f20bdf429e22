package cabling

import (
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
)

// Gap is links that are missing between two sets of chips.
type Gap struct {
	A, B    []int
	Missing int
	// Used reports whether links between two chips serve a purpose, so that their cable is not astray.
	Used func(a, b int) bool
}

// Blame is where to look for the links of a gap.
type Blame struct {
	Faults []Fault // from A to B
	// Open counts the missing links that those do not account for. The rest is about these.
	Open int
	// Unknown is set if the boards have no table.
	Unknown bool
	// Candidates are the ports of A and of B that a cable could join.
	Candidates [2][]Socket
	// Elsewhere lists those of them that hold other cables.
	Elsewhere []Diversion
	// Enough lists the cables between empty ports of which one would bring all the links.
	Enough []Cable
	// Only is set if there is no other possibility than one cable, and Plugged if that is in its ports.
	Only, Plugged bool
}

// Diversion is a socket whose cable leads somewhere else.
type Diversion struct {
	From Socket
	To   Plug
}

// Blame finds the faults within a gap, and the ports that could bring the rest of its links.
func (p *Panel) Blame(g Gap) Blame {
	blame := p.faultsWithin(g)
	known := func(chip int) bool { return !p.odd[chip] }
	blame.Unknown = !slices.ContainsFunc(g.A, known) || !slices.ContainsFunc(g.B, known)
	onePair := len(g.A) == 1 && len(g.B) == 1
	if blame.Open == 0 || blame.Unknown || onePair && p.traceLinks(g.A[0], g.B[0]) > 0 { // nobody cables what a trace joins
		return blame
	}
	from, to := p.openings(g.A), p.openings(g.B)
	// A port that holds a cable which nothing uses may hold the wrong one.
	astray := func(o *opening) bool {
		return o.empty || !o.onLinkingBoard() && !slices.ContainsFunc(o.plugs, func(plug Plug) bool { return plug.Far != Outside && g.Used(plug.Near, plug.Far) })
	}
	var options, replugged [][2]*opening
	for i := range from {
		for k := range to {
			a, b := &from[i], &to[k]
			if !canJoin(a, b) || slices.ContainsFunc(blame.Faults, func(f Fault) bool { return f.Cable == Cable{a.Socket, b.Socket} }) {
				continue
			}
			switch joined := slices.ContainsFunc(a.plugs, func(plug Plug) bool { return plug.FarSocket == b.Socket }); {
			case joined:
				if a.hasIdleChip() && b.hasIdleChip() {
					options, blame.Plugged = append(options, [2]*opening{a, b}), true
				}
			case a.empty && b.empty:
				options = append(options, [2]*opening{a, b})
				if min(a.lanes*len(a.chips), b.lanes*len(b.chips)) >= blame.Open {
					blame.Enough = append(blame.Enough, Cable{a.Socket, b.Socket})
				}
			case (onePair || a.Tray == 0) && astray(a) && astray(b): // whole meshes of Galaxies have many cables to spare
				replugged = append(replugged, [2]*opening{a, b})
			}
		}
	}
	blame.Only = len(options) == 1 && len(replugged) == 0
	blame.list(options, false)
	if len(options) == 0 || onePair && len(blame.Enough) == 0 && !blame.Plugged {
		blame.list(replugged, true)
	}
	return blame
}

// hasIdleChip reports whether a port shows no link of one of the chips that it serves.
func (o *opening) hasIdleChip() bool {
	return slices.ContainsFunc(o.chips, func(chip int) bool {
		return !slices.ContainsFunc(o.plugs, func(plug Plug) bool { return plug.Near == chip })
	})
}

func (p *Panel) faultsWithin(g Gap) Blame {
	blame := Blame{Open: g.Missing}
	for _, fault := range p.Faults {
		forth, back := g.count(fault.Lost), g.count(fault.reversed().Lost)
		if forth == 0 && back > 0 {
			fault = fault.reversed()
		}
		if forth+back > 0 {
			blame.Faults, blame.Open = append(blame.Faults, fault), max(0, blame.Open-forth-back)
		}
	}
	return blame
}

// count returns how many of some links run from A to B.
func (g Gap) count(links []cluster.Link) (n int) {
	for _, link := range links {
		if slices.Contains(g.A, link.A.Chip) && slices.Contains(g.B, link.B.Chip) {
			n++
		}
	}
	return n
}

// list adds the ends of some cables to the candidates.
func (b *Blame) list(cables [][2]*opening, diverted bool) {
	for _, ends := range cables {
		for side, end := range ends {
			if slices.Contains(b.Candidates[side], end.Socket) {
				continue
			}
			b.Candidates[side] = append(b.Candidates[side], end.Socket)
			if diverted && !end.empty && len(end.plugs) > 0 {
				b.Elsewhere = append(b.Elsewhere, Diversion{end.Socket, end.plugs[0]})
			}
		}
	}
}
