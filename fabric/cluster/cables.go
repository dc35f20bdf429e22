package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/cluster/internal/clusterpb"
	"github.com/weftfabric/weft/fabric/internal/board"
)

var connectors = append([]string{board.QSFP, board.Warp100, board.Warp400}, linkingBoards...)

// socket is a port of a board in a cabling descriptor.
type socket struct {
	board     *describedBoard
	connector string
	port      uint32
}

func (s socket) String() string {
	return fmt.Sprintf("%s tray %d %s port %d", s.board.host.name, s.board.tray, s.connector, s.port)
}

// checkConnectors checks the keys of a map of cables, and gives them today's spelling.
func (r *cablingReader) checkConnectors(entries []*clusterpb.ConnectorEntry) {
	for _, entry := range entries {
		if entry.Key == "QSFP" {
			entry.Key = board.QSFP
		}
		if !slices.Contains(connectors, entry.Key) {
			r.Addf(r.lines[entry], "unknown connector %.40q; known are %s", entry.Key, strings.Join(connectors, ", "))
		}
	}
	byKey(r, entries)
}

func (b *describedBoard) lane(l board.Lane) lane { return lane{b.chips[l.Location], l.Channel} }

// addLinks adds the traces of an instance that is a host, and the cables of its node type or template.
func (r *cablingReader) addLinks(in *instance) {
	if in.host != nil {
		for _, tray := range slices.Sorted(maps.Keys(in.host.boards)) {
			b := in.host.boards[tray]
			for _, trace := range b.Traces {
				r.addLink(in.line, b.lane(trace[0]), b.lane(trace[1]))
			}
		}
	}
	for _, entry := range in.cables {
		for _, cable := range entry.Value.Connections {
			line := cmp.Or(r.lines[cable], in.line)
			if cable.PortA == nil || cable.PortB == nil {
				r.Addf(line, "a connection needs port_a and port_b")
				continue
			}
			a, from := r.plug(line, in, entry.Key, cable.PortA)
			b, to := r.plug(line, in, entry.Key, cable.PortB)
			if from == nil || to == nil {
				continue
			}
			if len(from) != len(to) {
				r.Addf(line, "%v has %d lanes, and %v has %d", a, len(from), b, len(to))
				continue
			}
			if entry.Key == board.Warp400 {
				to = slices.Concat(to[2:], to[:2])
				r.notef(0, "the channel numbers of WARP400 cables are unconfirmed, since tt-metal's table for the P300 lists one channel twice")
			}
			for i := range from {
				r.addLink(line, a.board.lane(from[i]), b.board.lane(to[i]))
			}
		}
	}
}

// plug takes a port for a cable, and returns its lanes. There are none after an error.
func (r *cablingReader) plug(line int, in *instance, connector string, port *clusterpb.Port) (socket, []board.Lane) {
	for _, name := range port.Path {
		if in = in.children[name]; in == nil {
			break
		}
	}
	if in == nil || in.host == nil {
		r.Addf(line, "the path %.80q does not lead to a host", strings.Join(port.Path, "/"))
		return socket{}, nil
	}
	s := socket{r.findBoard(line, in.host, port.TrayId), connector, port.PortId}
	if s.board == nil {
		return s, nil
	}
	if other, taken := r.plugged[s]; taken {
		r.Addf(line, "%v already has a cable, from line %d", s, other)
		return s, nil
	}
	r.plugged[s] = line
	lanes := s.board.Lanes(connector, int(port.PortId))
	if lanes == nil {
		r.Addf(line, "there is no %v: that board is %s", s, s.board.Name)
	}
	return s, lanes
}
