package cabling

import (
	"slices"

	"github.com/weftfabric/weft/fabric/internal/board"
)

// option is a cable that would bring links to a gap.
type option struct {
	a, b *opening
	likelihood
	evidence Evidence
}

func canJoin(a, b *opening) bool {
	switch {
	case a.Connector != b.Connector, a.chips != b.chips, a.Socket == b.Socket:
		return false
	case a.onLinkingBoard():
		return a.Host == b.Host && a.Port == b.Port
	}
	return a.Connector == board.QSFP || a.Host == b.Host
}

// likelihood orders the cables that could have closed a gap, the likeliest first.
type likelihood int

const (
	builtIn      likelihood = iota // a linking board
	sameTrays                      // empty, and other hosts have this cable between the same trays
	torusPorts                     // empty ports of one number, of those that close a Galaxy's rings
	takenTrays                     // as sameTrays, but plugged in elsewhere
	samePorts                      // empty, and some trays have a cable between these ports
	takenPorts                     // as samePorts, but plugged in elsewhere
	anyEmptyPort                   // cards are cabled too freely for habits to choose among their ports
	anyPort
)

func (p *Panel) weigh(a, b *opening, g Gap, onePair bool) option {
	cable, empty := Cable{a.Socket, b.Socket}, len(a.plugs)+len(b.plugs) == 0
	if cable.Fixed() && empty {
		return option{a, b, builtIn, Seen}
	}
	precedents := p.habits[habitOf(cable, false)]
	for _, end := range []*opening{a, b} {
		for _, plug := range end.plugs {
			// Whole meshes have many cables to others that are no mistake, so there only a rare one counts.
			rare := plug.Far != Outside && 2*p.habits[habitOf(Cable{end.Socket, plug.FarSocket}, false)] < precedents
			if cable.Fixed() || plug.Far != Outside && g.Used(plug.Near, plug.Far) || !onePair && !rare {
				return option{evidence: Impossible}
			}
		}
	}
	o, card := option{a, b, anyPort, Farfetched}, a.Tray == 0
	switch {
	case precedents > 0 && empty && !onePair && !card && (!p.seldomEmpty(a.Socket) || !p.seldomEmpty(b.Socket)):
		o.evidence = Possible // any two meshes may face each other with ports that the cluster leaves spare
	case precedents > 0 && empty:
		o.evidence = Usual
	case precedents > 0:
		o.evidence = Astray
	case a.Port == b.Port || card:
		o.evidence = Possible
	}
	switch byTrays := p.habits[habitOf(cable, true)] > 0; {
	case card && empty:
		o.likelihood = anyEmptyPort
	case card:
	case empty && byTrays && onePair:
		o.likelihood = sameTrays
	case empty && a.Port == b.Port && a.chips == 1 && onePair:
		o.likelihood = torusPorts
	case !empty && byTrays:
		o.likelihood = takenTrays
	case empty && precedents > 0:
		o.likelihood = samePorts
	case precedents > 0:
		o.likelihood = takenPorts
	case empty && a.Port == b.Port && !onePair:
		o.likelihood = anyEmptyPort
	}
	return o
}

// Joinable returns the pairs of chips on cards that a trace or a cable could join: by empty ports or, with
// replug, by any that are alike. It leaves out cables if there are so many ports that anything would fit.
func (p *Panel) Joinable(replug bool) (pairs [][2]int) {
	const maxChips = 32
	var chips []int
	var ports [][]opening
	onBoard := map[Board]int{}
	for chip := range p.chips {
		if mate, ok := onBoard[p.boards[chip]]; ok && p.chips[chip].Tray == 0 && p.traceLinks(mate, chip) > 0 {
			pairs = append(pairs, [2]int{mate, chip})
		}
		onBoard[p.boards[chip]] = chip
		open := slices.DeleteFunc(p.openings([]int{chip}), func(o opening) bool { return o.Tray != 0 || !replug && len(o.plugs) > 0 })
		if len(open) > 0 {
			chips, ports = append(chips, chip), append(ports, open)
		}
	}
	if len(chips) > maxChips {
		return pairs
	}
	for i := range chips {
		for k := range i {
			if p.boards[chips[i]] != p.boards[chips[k]] && slices.ContainsFunc(ports[i], func(a opening) bool {
				return slices.ContainsFunc(ports[k], func(b opening) bool {
					return canJoin(&a, &b) && (!replug || a.Connector == board.QSFP || a.Port == b.Port)
				})
			}) {
				pairs = append(pairs, [2]int{chips[k], chips[i]})
			}
		}
	}
	return pairs
}
