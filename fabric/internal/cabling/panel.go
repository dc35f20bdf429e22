package cabling

import (
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/board"
)

// Panel knows what is plugged into each port of a cluster.
type Panel struct {
	*Layout
	live   map[cluster.Port]bool
	plugs  map[Socket][]Plug
	traces map[[2]int]int // live links in copper, by chips, both ways round
	habits map[habit]int  // live links
	trays  int
	filled map[trayPort]int // how many trays have a cable there
	odd    []bool           // by chip: the tables do not explain it
}

// trayPort is one port of any tray.
type trayPort struct {
	connector string
	port      int
}

// Plug is a sign that a cable is in a socket: a link that is live, or that one end lists.
type Plug struct {
	Near, Far int    // chips; Far is Outside if the cluster lacks it
	FarID     uint64 // the far chip's unique id
	FarSocket Socket // unless Far is Outside
}

// Outside is the far chip of a cable that leaves the cluster.
const Outside = -1

// habit is a way of cabling two ports. Hosts are cabled alike, so habits tell where a missing cable was.
type habit struct {
	connector string
	ends      [2][2]int // tray and port
	oneHost   bool
}

func habitOf(c Cable, withTrays bool) habit {
	h := habit{c[0].Connector, [2][2]int{{0, c[0].Port}, {0, c[1].Port}}, c[0].Host == c[1].Host}
	if withTrays {
		h.ends[0][0], h.ends[1][0] = c[0].Tray+1, c[1].Tray+1
	}
	if slices.Compare(h.ends[0][:], h.ends[1][:]) > 0 {
		slices.Reverse(h.ends[:])
	}
	return h
}

// NewPanel needs a cluster whose links join its own chips.
func NewPanel(c *cluster.Cluster) *Panel {
	p := &Panel{NewLayout(c), map[cluster.Port]bool{}, map[Socket][]Plug{}, map[[2]int]int{}, map[habit]int{}, 0, map[trayPort]int{}, make([]bool, len(c.Chips))}
	byID := make(map[uint64]int, len(c.Chips))
	for i := range c.Chips {
		byID[c.Chips[i].UniqueID], p.odd[i] = i, portsOf(&c.Chips[i]) == nil
	}
	for _, link := range c.Links {
		a, b := link.A.Chip, link.B.Chip
		if portsOf(&c.Chips[a]) == nil && portsOf(&c.Chips[b]) == nil {
			continue
		}
		cable := p.Cable(link)
		p.live[link.A], p.live[link.B] = true, true
		p.odd[a], p.odd[b] = p.odd[a] || cable[0].Connector == "", p.odd[b] || cable[1].Connector == ""
		if cable.IsTrace() {
			p.traces[[2]int{a, b}]++
			p.traces[[2]int{b, a}]++
			continue
		}
		p.plug(link, cable)
		p.habits[habitOf(cable, true)]++
		p.habits[habitOf(cable, false)]++
	}
	for _, loose := range c.Loose {
		near, hasNear := byID[loose.Chip]
		far, hasFar := byID[loose.FarChip]
		link := cluster.Link{A: cluster.Port{Chip: near, Channel: loose.Channel}, B: cluster.Port{Chip: far, Channel: loose.FarChannel}}
		if hasNear && hasFar {
			p.plug(link, p.Cable(link))
		} else if hasNear {
			socket := p.Socket(link.A)
			p.plugs[socket] = append(p.plugs[socket], Plug{Near: near, Far: Outside, FarID: loose.FarChip})
		}
	}
	p.countTrays()
	return p
}

func (p *Panel) countTrays() {
	trays := map[Board]bool{}
	for _, b := range p.boards {
		if b.Tray != 0 {
			trays[b] = true
		}
	}
	p.trays = len(trays)
	for socket := range p.plugs {
		if socket.Tray != 0 {
			p.filled[trayPort{socket.Connector, socket.Port}]++
		}
	}
}

// seldomEmpty reports whether three in four trays, besides the two of a cable, have this port in use.
func (p *Panel) seldomEmpty(s Socket) bool {
	return 4*p.filled[trayPort{s.Connector, s.Port}] >= 3*(p.trays-2)
}

func (p *Panel) plug(link cluster.Link, cable Cable) {
	a, b := link.A.Chip, link.B.Chip
	p.plugs[cable[0]] = append(p.plugs[cable[0]], Plug{a, b, p.chips[b].UniqueID, cable[1]})
	p.plugs[cable[1]] = append(p.plugs[cable[1]], Plug{b, a, p.chips[a].UniqueID, cable[0]})
}

// opening is a port as some chips see it.
type opening struct {
	Socket
	chips, idle int // how many chips share the port, and how many of these chips' channels in it are not live
	plugs       []Plug
}

// openings returns the ports of some chips.
func (p *Panel) openings(chips []int) (found []opening) {
	index := map[Socket]int{}
	for _, chip := range chips {
		for _, row := range portsOf(&p.chips[chip]) {
			if row.Connector == board.Trace || !slices.Contains(row.Locations, p.chips[chip].Location) {
				continue
			}
			socket := p.socketOf(chip, row)
			if _, known := index[socket]; !known {
				index[socket], found = len(found), append(found, opening{socket, len(row.Locations), 0, p.plugs[socket]})
			}
			for _, channel := range row.Channels {
				if !p.live[cluster.Port{Chip: chip, Channel: channel}] {
					found[index[socket]].idle++
				}
			}
		}
	}
	return found
}
