package cabling

import (
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/board"
)

// Fault is a cable, trace or linking board that certainly lacks links.
type Fault struct {
	Cable
	// Lost runs from the first end to the second. Its channels are known only for links that were expected.
	Lost []cluster.Link
	// Instead lists the live cables that are not expected, and that take one of its ports or join the same two hosts.
	Instead []Cable
}

// Ends returns the two ends as reports hold them.
func (f Fault) Ends() (ends [2]cluster.CableEnd) {
	var from, to []int
	for _, link := range f.Lost {
		from, to = append(from, link.A.Channel), append(to, link.B.Channel)
	}
	return [2]cluster.CableEnd{f.Cable[0].End(from...), f.Cable[1].End(to...)}
}

func (f Fault) reversed() Fault {
	back := Fault{Cable: Cable{f.Cable[1], f.Cable[0]}, Instead: f.Instead}
	for _, link := range f.Lost {
		back.Lost = append(back.Lost, cluster.Link{A: link.B, B: link.A})
	}
	return back
}

func linksBetween(a, b, n int) []cluster.Link {
	return slices.Repeat([]cluster.Link{{A: cluster.Port{Chip: a}, B: cluster.Port{Chip: b}}}, n)
}

// notLive compares by port, and knows a lane by its first end, since the lanes of a cable may cross.
func (p *Panel) notLive(expected []cluster.Link) (faults []Fault) {
	cables, strays := p.byCable(expected), map[string][]Cable{}
	for _, cable := range slices.SortedFunc(maps.Keys(p.live), Cable.Compare) {
		if cables[cable] == nil {
			strays[cable[0].Host] = append(strays[cable[0].Host], cable)
			strays[cable[1].Host] = append(strays[cable[1].Host], cable)
		}
	}
	for cable, lanes := range cables {
		live := p.live[cable]
		if lost := len(lanes) - len(live); lost > 0 {
			lanes = slices.DeleteFunc(lanes, func(l cluster.Link) bool {
				return slices.ContainsFunc(live, func(k cluster.Link) bool { return k.A == l.A })
			})
			faults = append(faults, Fault{cable, lanes[:min(lost, len(lanes))], instead(cable, strays)})
		}
	}
	return faults
}

// Misreported returns a host whose capture may show the cable of a fault in another port than it is in, or "".
func (p *Panel) Misreported(f Fault) string {
	cable := f.Sorted()
	if slices.ContainsFunc(f.Instead, cable.joinsSameHosts) {
		for _, end := range cable {
			if p.unsure[end.Host] {
				return end.Host
			}
		}
	}
	return ""
}

// joinsSameHosts reports whether two sorted cables run between the same two hosts.
func (c Cable) joinsSameHosts(other Cable) bool {
	return c[0].Host != c[1].Host && other[0].Host == c[0].Host && other[1].Host == c[1].Host
}

// instead needs sorted cables, and the unexpected ones by host.
func instead(cable Cable, strays map[string][]Cable) (found []Cable) {
	for _, stray := range slices.Concat(strays[cable[0].Host], strays[cable[1].Host]) {
		if (cable.joinsSameHosts(stray) || slices.Contains(stray[:], cable[0]) || slices.Contains(stray[:], cable[1])) && !slices.Contains(found, stray) {
			found = append(found, stray)
		}
	}
	return found
}

func (p *Panel) deadTraces() (faults []Fault) {
	onBoard := map[Board][]int{}
	for b := range p.chips {
		if p.odd[b] {
			continue
		}
		for _, a := range onBoard[p.boards[b]] {
			copper := board.Row{Connector: board.Trace}
			cable := Cable{p.socketOf(a, copper), p.socketOf(b, copper)}
			if lost := p.traceLinks(a, b) - len(p.live[cable.Sorted()]); lost > 0 {
				faults = append(faults, Fault{Cable: cable, Lost: linksBetween(a, b, lost)})
			}
		}
		onBoard[p.boards[b]] = append(onBoard[p.boards[b]], b)
	}
	return faults
}

// deadLinkingBoards finds the two trays of a Galaxy that a linking board should join, where the other two are joined.
func (p *Panel) deadLinkingBoards() (faults []Fault) {
	const trays = 4
	alike := map[Socket][]opening{}
	for _, o := range p.allPorts() {
		if o.onLinkingBoard() && !p.odd[o.chips[0]] {
			kind := o.Socket
			kind.Tray = 0
			alike[kind] = append(alike[kind], o)
		}
	}
	for _, ports := range alike {
		if len(ports) != trays {
			continue
		}
		if empty := slices.DeleteFunc(ports, func(o opening) bool { return !o.empty }); len(empty) == 2 {
			a, b := empty[0], empty[1]
			faults = append(faults, Fault{Cable: Cable{a.Socket, b.Socket}, Lost: linksBetween(a.chips[0], b.chips[0], a.lanes)})
		}
	}
	return faults
}

// deadLanes finds the cables that show a link between two chips, live or not, and do not carry all they could between those.
func (p *Panel) deadLanes(shown []cluster.Link) (faults []Fault) {
	for cable, links := range p.byCable(shown) {
		if cable.IsTrace() || cable[0].Connector == "" || cable[1].Connector == "" {
			continue
		}
		fault := Fault{Cable: cable}
		for i, link := range links {
			sameChips := func(l cluster.Link) bool { return l.A.Chip == link.A.Chip && l.B.Chip == link.B.Chip }
			if slices.ContainsFunc(links[:i], sameChips) {
				continue
			}
			lost := min(p.lanes(link.A), p.lanes(link.B))
			for _, l := range p.live[cable] {
				if sameChips(l) {
					lost--
				}
			}
			fault.Lost = append(fault.Lost, linksBetween(link.A.Chip, link.B.Chip, max(lost, 0))...)
		}
		if len(fault.Lost) > 0 {
			faults = append(faults, fault)
		}
	}
	return faults
}
