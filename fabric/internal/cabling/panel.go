package cabling

import (
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/board"
)

// Panel knows what is plugged into each port of a cluster, and which cables are certainly missing.
type Panel struct {
	*Layout
	byID  map[uint64]int
	live  map[Cable][]cluster.Link // by sorted cable, from its first end to its second
	plugs map[Socket][]Plug
	odd   []bool // by chip: the tables do not explain it
	// unsure holds the hosts on which two links share a channel. Such captures have the wrong QSFP port of a card for some cables.
	unsure map[string]bool

	// Expected is set if the cluster says which links it should have. Nothing is inferred then.
	Expected bool
	// Faults is sorted.
	Faults []Fault
}

// Plug is a sign that a cable is in a socket: a link that is live, or that one end lists.
type Plug struct {
	Near, Far int    // chips; Far is Outside if the cluster lacks it
	FarID     uint64 // the far chip's unique id
	FarSocket Socket // unless Far is Outside
}

// Outside is the far chip of a cable that leaves the cluster.
const Outside = -1

// NewPanel needs a cluster whose links join its own chips.
func NewPanel(c *cluster.Cluster) *Panel {
	p := &Panel{Layout: NewLayout(c), byID: make(map[uint64]int, len(c.Chips)), plugs: map[Socket][]Plug{}, odd: make([]bool, len(c.Chips)), Expected: c.Expected != nil}
	for i := range c.Chips {
		p.byID[c.Chips[i].UniqueID], p.odd[i] = i, portsOf(&c.Chips[i]) == nil
	}
	if !p.Expected && !slices.Contains(p.odd, false) {
		return p
	}
	p.live, p.unsure = p.byCable(c.Links), map[string]bool{}
	taken := make(map[cluster.Port]bool, 2*len(c.Links))
	for _, link := range c.Links {
		for _, end := range []cluster.Port{link.A, link.B} {
			if taken[end] {
				p.unsure[c.Chips[end.Chip].Host] = true
			}
			taken[end] = true
		}
		p.plug(link)
	}
	listed := p.within(c.Loose)
	for _, link := range listed {
		p.plug(link)
	}
	for _, loose := range c.Loose {
		near, hasNear := p.byID[loose.Chip]
		if _, hasFar := p.byID[loose.FarChip]; hasNear && !hasFar {
			socket := p.Socket(cluster.Port{Chip: near, Channel: loose.Channel})
			p.plugs[socket] = append(p.plugs[socket], Plug{Near: near, Far: Outside, FarID: loose.FarChip})
		}
	}
	if p.Expected {
		p.Faults = p.notLive(p.within(c.Expected))
	} else {
		p.Faults = slices.Concat(p.deadTraces(), p.deadLinkingBoards(), p.deadLanes(slices.Concat(c.Links, listed)))
	}
	slices.SortFunc(p.Faults, func(x, y Fault) int { return x.Compare(y.Cable) })
	return p
}

// within returns those of some links whose chips are both in the cluster.
func (p *Panel) within(named []cluster.LooseLink) (links []cluster.Link) {
	for _, l := range named {
		near, hasNear := p.byID[l.Chip]
		if far, hasFar := p.byID[l.FarChip]; hasNear && hasFar && near != far {
			links = append(links, cluster.Link{A: cluster.Port{Chip: near, Channel: l.Channel}, B: cluster.Port{Chip: far, Channel: l.FarChannel}})
		}
	}
	return links
}

// byCable groups links by their sorted cable, and turns each to run from its first end to its second.
func (l *Layout) byCable(links []cluster.Link) map[Cable][]cluster.Link {
	cables := make(map[Cable][]cluster.Link, len(links)/2)
	for _, link := range links {
		cable := l.Cable(link)
		if cable[0].Compare(cable[1]) > 0 {
			cable, link = Cable{cable[1], cable[0]}, cluster.Link{A: link.B, B: link.A}
		}
		cables[cable] = append(cables[cable], link)
	}
	return cables
}

func (p *Panel) plug(link cluster.Link) {
	a, b, cable := link.A.Chip, link.B.Chip, p.Cable(link)
	p.odd[a], p.odd[b] = p.odd[a] || cable[0].Connector == "", p.odd[b] || cable[1].Connector == ""
	if !cable.IsTrace() {
		p.plugs[cable[0]] = append(p.plugs[cable[0]], Plug{a, b, p.chips[b].UniqueID, cable[1]})
		p.plugs[cable[1]] = append(p.plugs[cable[1]], Plug{b, a, p.chips[a].UniqueID, cable[0]})
	}
}

// opening is a port as some chips see it.
type opening struct {
	Socket
	chips  []int // those of them that it serves
	lanes  int   // of each chip
	shared bool  // it serves two chips
	plugs  []Plug
	empty  bool // as far as the captures can tell
}

// openings returns the ports of some chips.
func (p *Panel) openings(chips []int) (found []opening) {
	index := map[Socket]int{}
	for _, chip := range chips {
		first := len(found)
		for _, row := range portsOf(&p.chips[chip]) {
			if row.Connector == board.Trace || !slices.Contains(row.Locations, p.chips[chip].Location) {
				continue
			}
			socket := p.socketOf(chip, row)
			if i, known := index[socket]; known {
				found[i].chips = append(found[i].chips, chip)
				continue
			}
			plugs := p.plugs[socket]
			index[socket], found = len(found), append(found, opening{socket, []int{chip}, len(row.Channels), len(row.Locations) > 1, plugs, len(plugs) == 0})
		}
		if len(p.unsure) > 0 && p.chips[chip].Tray == 0 {
			poolPorts(found[first:])
		}
	}
	return found
}

// poolPorts takes any QSFP port of a card for empty if the card has fewer cables than ports, and else none.
func poolPorts(card []opening) {
	spare := 0
	for _, o := range card {
		if o.Connector == board.QSFP {
			spare += o.lanes - len(o.plugs)
		}
	}
	for i := range card {
		if card[i].Connector == board.QSFP {
			card[i].empty = spare > 0
		}
	}
}

func canJoin(a, b *opening) bool {
	switch {
	case a.Connector != b.Connector, a.shared != b.shared, a.Socket == b.Socket:
		return false
	case a.onLinkingBoard():
		return a.Host == b.Host && a.Port == b.Port
	}
	return a.Connector == board.QSFP || a.Host == b.Host
}

func (p *Panel) allPorts() []opening {
	chips := make([]int, len(p.chips))
	for i := range chips {
		chips[i] = i
	}
	return p.openings(chips)
}

// Vacancy is the cables that empty ports could hold between two chips.
type Vacancy struct {
	Chips  [2]int
	Lanes  int // of one cable
	Cables []Cable
}

// Vacancies lists every place that a cable could have been pulled from. It reports false if the
// boards do not tell, if more than limit ports are empty, or if one of those serves two chips.
func (p *Panel) Vacancies(limit int) (all []Vacancy, ok bool) {
	if p.Expected || slices.Contains(p.odd, true) {
		return nil, false
	}
	ports := slices.DeleteFunc(p.allPorts(), func(o opening) bool { return !o.empty })
	if len(ports) > limit || slices.ContainsFunc(ports, func(o opening) bool { return o.shared }) {
		return nil, false
	}
	index := map[[2]int]int{}
	for i := range ports {
		for k := i + 1; k < len(ports); k++ {
			a, b := &ports[i], &ports[k]
			chips := [2]int{a.chips[0], b.chips[0]}
			if !canJoin(a, b) || chips[0] == chips[1] || p.traceLinks(chips[0], chips[1]) > 0 {
				continue
			}
			if _, known := index[chips]; !known {
				index[chips], all = len(all), append(all, Vacancy{Chips: chips, Lanes: min(a.lanes, b.lanes)})
			}
			all[index[chips]].Cables = append(all[index[chips]].Cables, Cable{a.Socket, b.Socket})
		}
	}
	return all, true
}
