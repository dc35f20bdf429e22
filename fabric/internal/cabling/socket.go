// Package cabling turns chips and channels into what a technician sees: trays, connectors, ports and cables.
package cabling

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/internal/board"
)

// Socket is a port of a board. Where there is no port to name, on a trace or on a board
// without a table, it stands for one chip. Its fields are those of a [cluster.CableEnd].
type Socket struct {
	Board
	Connector      string
	Port, Location int
}

// Board is a Galaxy's tray, or a card.
type Board struct {
	Host           string
	Tray, HostChip int
	BoardID        uint64
	Slot           int
}

// Cable is two sockets. It may also be a trace or a linking board.
type Cable [2]Socket

// Sorted returns the same cable whichever end was first.
func (c Cable) Sorted() Cable {
	if c[0].Compare(c[1]) > 0 {
		return Cable{c[1], c[0]}
	}
	return c
}

// Compare orders cables by their first end, and then by their second.
func (c Cable) Compare(d Cable) int { return cmp.Or(c[0].Compare(d[0]), c[1].Compare(d[1])) }

// Fixed reports whether the cable is part of the machine, and so can join no other sockets.
func (c Cable) Fixed() bool { return c[0].Connector == board.Trace || c[0].onLinkingBoard() }

// IsTrace reports whether the cable is copper within a board.
func (c Cable) IsTrace() bool { return c[0].Connector == board.Trace }

// Noun says what kind of thing the cable is.
func (c Cable) Noun() string {
	switch {
	case c.IsTrace():
		return "trace"
	case c[0].onLinkingBoard():
		return "linking board"
	case c[0].Connector == "" && c[1].Connector == "":
		return "connection"
	}
	return "cable"
}

func (s Socket) onLinkingBoard() bool { return strings.HasPrefix(s.Connector, "LINKING_BOARD") }

// Compare orders sockets by host, board, connector and port.
func (s Socket) Compare(t Socket) int {
	return cmp.Or(cmp.Compare(s.Host, t.Host), cmp.Compare(s.Tray, t.Tray), cmp.Compare(s.HostChip, t.HostChip), cmp.Compare(s.BoardID, t.BoardID),
		cmp.Compare(s.Connector, t.Connector), cmp.Compare(s.Port, t.Port), cmp.Compare(s.Location, t.Location))
}

// End returns the socket as reports hold it. The channels are kept only if nothing better is known.
func (s Socket) End(channels ...int) cluster.CableEnd {
	end := cluster.CableEnd{Host: s.Host, Tray: s.Tray, Connector: s.Connector, Port: s.Port, Location: s.Location, BoardID: s.BoardID, Slot: s.Slot}
	if s.Tray == 0 {
		end.HostChip = &s.HostChip
	}
	if s.Connector == "" {
		end.Channels = channels
	}
	return end
}

// SocketOf undoes [Socket.End].
func SocketOf(e cluster.CableEnd) Socket {
	s := Socket{Board{Host: e.Host, Tray: e.Tray, BoardID: e.BoardID, Slot: e.Slot}, e.Connector, e.Port, e.Location}
	if e.HostChip != nil {
		s.HostChip = *e.HostChip
	}
	return s
}

// Describe words an end with the short name and the place that c has for its host, as in "c01u02 tray 1 QSFP_DD port 3".
func Describe(c *cluster.Cluster, e cluster.CableEnd) string {
	return c.Label(e.Host) + " " + OnHost(e)
}

// OnHost words an end without its host.
func OnHost(e cluster.CableEnd) string {
	text := ""
	switch {
	case e.Tray != 0:
		text += fmt.Sprintf(" tray %d", e.Tray)
	case e.Slot != 0 && e.Port != 0:
		text += fmt.Sprintf(" tray %d", e.Slot)
	case e.Slot != 0 && e.HostChip != nil:
		text += fmt.Sprintf(" tray %d chip %d", e.Slot, *e.HostChip)
	case e.HostChip != nil && e.Port != 0 && e.BoardID != 0:
		text += fmt.Sprintf(" board %#x (PCIe chip %d)", e.BoardID, *e.HostChip)
	case e.HostChip != nil:
		text += fmt.Sprintf(" chip %d", *e.HostChip)
	}
	if e.Location != 0 {
		text += fmt.Sprintf(" location %d", e.Location)
	}
	if e.Port != 0 {
		text += fmt.Sprintf(" %s port %d", e.Connector, e.Port)
	}
	separator := " channel "
	if len(e.Channels) > 1 {
		separator = " channels "
	}
	for _, channel := range e.Channels {
		text, separator = fmt.Sprintf("%s%s%d", text, separator, channel), ","
	}
	return strings.TrimPrefix(text, " ")
}
