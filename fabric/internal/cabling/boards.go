package cabling

import "github.com/weftfabric/weft/fabric/cluster"

// portRow says which channels a port carries: these, of each of these locations.
// The first row that has a channel holds. The facts are those of tt-metal's tools/scaleout/board/board.cpp.
type portRow struct {
	connector           string
	port                int
	locations, channels []int
}

const (
	qsfp          = "QSFP_DD"
	trace         = "TRACE"
	warp          = "WARP100"
	linkingBoard1 = "LINKING_BOARD_1"
	linkingBoard2 = "LINKING_BOARD_2"
	linkingBoard3 = "LINKING_BOARD_3"
)

var (
	wormholeTray = append(trayPorts([]int{0, 1, 2, 3}, []int{4, 5, 6, 7}, []int{8, 9, 10, 11}, []int{12, 13, 14, 15}), trayTraces(16))

	blackholeTray = append(trayPorts([]int{0, 1}, []int{2, 3}, []int{4, 5}, []int{6, 7}),
		portRow{qsfp, 7, []int{1, 2}, []int{8}},
		portRow{qsfp, 8, []int{5, 6}, []int{8}},
		portRow{qsfp, 9, []int{3, 4}, []int{8}},
		portRow{qsfp, 10, []int{7, 8}, []int{8}},
		portRow{qsfp, 11, []int{1, 2}, []int{9}},
		portRow{qsfp, 12, []int{5, 6}, []int{9}},
		portRow{qsfp, 13, []int{3, 4}, []int{9}},
		portRow{qsfp, 14, []int{7, 8}, []int{9}},
		trayTraces(8))

	n150 = []portRow{
		{qsfp, 1, []int{0}, []int{6, 7}},
		{qsfp, 2, []int{0}, []int{0, 1}},
		{warp, 1, []int{0}, []int{14, 15}},
	}
	n300 = append([]portRow{
		{warp, 2, []int{1}, []int{6, 7}},
		{trace, 0, []int{0}, []int{8, 9}},
		{trace, 0, []int{1}, []int{0, 1}},
	}, n150...)

	p150 = []portRow{
		{qsfp, 1, []int{0}, []int{9, 11}},
		{qsfp, 2, []int{0}, []int{8, 10}},
		{qsfp, 3, []int{0}, []int{5, 7}},
		{qsfp, 4, []int{0}, []int{4, 6}},
	}
)

// trayPorts returns the ports on the edges of a Galaxy tray, given the channels on each side of a chip.
func trayPorts(outer, front, back, inner []int) []portRow {
	return []portRow{
		{qsfp, 1, []int{5}, front},
		{qsfp, 2, []int{1}, front},
		{qsfp, 3, []int{1}, outer},
		{qsfp, 4, []int{2}, outer},
		{qsfp, 5, []int{3}, outer},
		{qsfp, 6, []int{4}, outer},
		{linkingBoard1, 1, []int{5}, inner},
		{linkingBoard1, 2, []int{6}, inner},
		{linkingBoard2, 1, []int{7}, inner},
		{linkingBoard2, 2, []int{8}, inner},
		{linkingBoard3, 1, []int{8}, back},
		{linkingBoard3, 2, []int{4}, back},
	}
}

// trayTraces is the last row of a tray: those of the first channels that no port has.
func trayTraces(channels int) portRow {
	row := portRow{connector: trace, locations: []int{1, 2, 3, 4, 5, 6, 7, 8}}
	for channel := range channels {
		row.channels = append(row.channels, channel)
	}
	return row
}

// portsOf returns the table of a chip's board, or nil. The P300 has none, since tt-metal's lists one channel twice.
func portsOf(chip *cluster.Chip) []portRow {
	switch {
	case chip.Tray != 0 && chip.Arch == "wormhole_b0":
		return wormholeTray
	case chip.Tray != 0 && chip.Arch == "blackhole":
		return blackholeTray
	}
	switch chip.BoardType {
	case "n150":
		return n150
	case "n300":
		return n300
	case "p150", "p150a", "p150c":
		return p150
	}
	return nil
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
