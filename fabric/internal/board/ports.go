// Package board holds the fixed wiring of Tenstorrent's trays and cards.
// The facts are those of tt-metal's tools/scaleout/board/board.cpp.
package board

import "slices"

// Row says which channels a port carries: these, of each of these locations, in the order of its lanes.
// The first row that has a channel holds.
type Row struct {
	Connector           string
	Port                int
	Locations, Channels []int
}

// The connectors. A trace is copper within a board.
const (
	QSFP          = "QSFP_DD"
	Trace         = "TRACE"
	Warp400       = "WARP400"
	Warp100       = "WARP100"
	LinkingBoard1 = "LINKING_BOARD_1"
	LinkingBoard2 = "LINKING_BOARD_2"
	LinkingBoard3 = "LINKING_BOARD_3"
)

var (
	wormholeTray = append(trayPorts([]int{0, 1, 2, 3}, []int{4, 5, 6, 7}, []int{8, 9, 10, 11}, []int{12, 13, 14, 15}), trayTraces(16))

	blackholeTray = append(trayPorts([]int{0, 1}, []int{2, 3}, []int{4, 5}, []int{6, 7}),
		Row{QSFP, 7, []int{1, 2}, []int{8}},
		Row{QSFP, 8, []int{5, 6}, []int{8}},
		Row{QSFP, 9, []int{3, 4}, []int{8}},
		Row{QSFP, 10, []int{7, 8}, []int{8}},
		Row{QSFP, 11, []int{1, 2}, []int{9}},
		Row{QSFP, 12, []int{5, 6}, []int{9}},
		Row{QSFP, 13, []int{3, 4}, []int{9}},
		Row{QSFP, 14, []int{7, 8}, []int{9}},
		trayTraces(8))

	n150 = []Row{
		{QSFP, 1, []int{0}, []int{6, 7}},
		{QSFP, 2, []int{0}, []int{0, 1}},
		{Warp100, 1, []int{0}, []int{14, 15}},
	}
	n300 = append([]Row{
		{Warp100, 2, []int{1}, []int{6, 7}},
		{Trace, 0, []int{0}, []int{8, 9}},
		{Trace, 0, []int{1}, []int{0, 1}},
	}, n150...)

	p150 = []Row{
		{QSFP, 1, []int{0}, []int{9, 11}},
		{QSFP, 2, []int{0}, []int{8, 10}},
		{QSFP, 3, []int{0}, []int{5, 7}},
		{QSFP, 4, []int{0}, []int{4, 6}},
	}
)

// trayPorts returns the ports on the edges of a Galaxy tray, given the channels on each side of a chip.
func trayPorts(outer, front, back, inner []int) []Row {
	return []Row{
		{QSFP, 1, []int{5}, front},
		{QSFP, 2, []int{1}, front},
		{QSFP, 3, []int{1}, outer},
		{QSFP, 4, []int{2}, outer},
		{QSFP, 5, []int{3}, outer},
		{QSFP, 6, []int{4}, outer},
		{LinkingBoard1, 1, []int{5}, inner},
		{LinkingBoard1, 2, []int{6}, inner},
		{LinkingBoard2, 1, []int{7}, inner},
		{LinkingBoard2, 2, []int{8}, inner},
		{LinkingBoard3, 1, []int{8}, back},
		{LinkingBoard3, 2, []int{4}, back},
	}
}

// trayTraces is the last row of a tray: those of the first channels that no port has.
func trayTraces(channels int) Row {
	row := Row{Connector: Trace, Locations: []int{1, 2, 3, 4, 5, 6, 7, 8}}
	for channel := range channels {
		row.Channels = append(row.Channels, channel)
	}
	return row
}

// RowOf returns the row of a table that has a channel of the chip at a location, or the zero row.
func RowOf(table []Row, location, channel int) Row {
	for _, row := range table {
		if slices.Contains(row.Locations, location) && slices.Contains(row.Channels, channel) {
			return row
		}
	}
	return Row{}
}

// TrayPorts returns the table of a Galaxy's tray, or nil.
func TrayPorts(arch string) []Row {
	switch arch {
	case "wormhole_b0":
		return wormholeTray
	case "blackhole":
		return blackholeTray
	}
	return nil
}

// CardPorts returns the table of a card, or nil. The P300 has none, since tt-metal's lists one channel twice.
func CardPorts(boardType string) []Row {
	switch boardType {
	case "n150":
		return n150
	case "n300":
		return n300
	case "p150", "p150a", "p150c":
		return p150
	}
	return nil
}
