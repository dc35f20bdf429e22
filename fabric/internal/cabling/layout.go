package cabling

import (
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/board"
	"github.com/weftfabric/weft/internal/planner/card"
)

// Layout knows which socket each channel of a cluster leads to. Chips are indexes into the cluster's.
type Layout struct {
	chips  []cluster.Chip
	boards []Board // by chip
}

// NewLayout reads only the chips of c.
func NewLayout(c *cluster.Cluster) *Layout {
	l := &Layout{c.Chips, make([]Board, len(c.Chips))}
	for i, mate := range card.Mates(c.Chips) {
		chip := &c.Chips[i]
		switch {
		case chip.Tray != 0:
			l.boards[i] = Board{Host: chip.Host, Tray: chip.Tray}
		case !chip.PCIe && c.Chips[mate].PCIe:
			l.boards[i] = Board{Host: chip.Host, HostChip: c.Chips[mate].ID, BoardID: chip.BoardID, Slot: chip.Slot}
		default:
			l.boards[i] = Board{Host: chip.Host, HostChip: chip.ID, BoardID: chip.BoardID, Slot: chip.Slot}
		}
	}
	return l
}

// Board returns the tray or card of a chip.
func (l *Layout) Board(chip int) Board { return l.boards[chip] }

// Chip returns the socket that stands for a chip.
func (l *Layout) Chip(chip int) Socket {
	s := Socket{Board: l.boards[chip]}
	if s.Tray != 0 {
		s.Location = l.chips[chip].Location
	} else {
		s.HostChip = l.chips[chip].ID
	}
	return s
}

// Socket returns where a channel leaves its board.
func (l *Layout) Socket(p cluster.Port) Socket {
	return l.socketOf(p.Chip, l.row(p))
}

// lanes returns how many channels of its chip leave by the same port as one.
func (l *Layout) lanes(p cluster.Port) int { return len(l.row(p).Channels) }

// row returns the zero row for a channel that no table has.
func (l *Layout) row(p cluster.Port) board.Row {
	chip := &l.chips[p.Chip]
	return board.RowOf(portsOf(chip), chip.Location, p.Channel)
}

// Lane returns a chip's place among those that share a QSFP port, or -1 if it shares none.
func (l *Layout) Lane(p cluster.Port) int {
	if row := l.row(p); row.Connector == board.QSFP && len(row.Locations) > 1 {
		return slices.Index(row.Locations, l.chips[p.Chip].Location)
	}
	return -1
}

func (l *Layout) socketOf(chip int, row board.Row) Socket {
	s := Socket{Board: l.boards[chip]}
	if row.Port == 0 {
		s = l.Chip(chip)
	}
	s.Connector, s.Port = row.Connector, row.Port
	return s
}

// Cable returns the sockets of a link, A's first. A link that no real board could have, as in a capture written by hand, gets those of its chips.
func (l *Layout) Cable(link cluster.Link) Cable {
	a, b := l.Socket(link.A), l.Socket(link.B)
	unlike := a.Connector != b.Connector && a.Connector != "" && b.Connector != ""
	if unlike || (a.Connector == board.Trace || b.Connector == board.Trace) && (a.Connector != b.Connector || l.traceLinks(link.A.Chip, link.B.Chip) == 0) {
		return Cable{l.Chip(link.A.Chip), l.Chip(link.B.Chip)}
	}
	return Cable{a, b}
}

func (l *Layout) traceLinks(a, b int) int {
	if l.boards[a] != l.boards[b] {
		return 0
	}
	return traceLinks(&l.chips[a], &l.chips[b])
}

// portsOf returns the table of a chip's board, or nil.
func portsOf(chip *cluster.Chip) []board.Row {
	if chip.Tray != 0 {
		return board.TrayPorts(chip.Arch)
	}
	return board.CardPorts(chip.BoardType)
}

// traceLinks returns how many links run in copper between two chips of one board.
func traceLinks(a, b *cluster.Chip) int {
	low, high := min(a.Location, b.Location), max(a.Location, b.Location)
	switch {
	case a.Tray == 0 && a.BoardType == "n300" && low != high:
		return 2
	case a.Tray == 0, high-low != 4 && (high-low != 1 || low == 4): // a tray is the rows 1-4 and 5-8
		return 0
	case a.Arch == "wormhole_b0":
		return 4
	}
	return 2
}
