package board

import (
	"maps"
	"slices"
	"strings"
)

// Type is a kind of tray or card.
type Type struct {
	Name, Arch string // as in a capture
	Galaxy     bool
	Locations  []int
	Traces     [][2]Lane
	ports      []Row
}

// Lane is a channel of a chip on a board.
type Lane struct{ Location, Channel int }

var (
	trayLocations = []int{1, 2, 3, 4, 5, 6, 7, 8}
	wormholeUBB   = Type{"ubb", "wormhole_b0", true, trayLocations, gridTraces(4), wormholeTray}

	types = map[string]Type{
		"N150": {"n150", "wormhole_b0", false, []int{0}, nil, n150},
		"N300": {"n300", "wormhole_b0", false, []int{0, 1}, [][2]Lane{{{0, 8}, {1, 0}}, {{0, 9}, {1, 1}}}, n300},
		"P100": {"p100", "blackhole", false, []int{0}, nil, nil},
		"P150": {"p150", "blackhole", false, []int{0}, nil, p150},
		// The P300's traces are those of tt-umd's capture of one.
		"P300":          {"p300", "blackhole", false, []int{0, 1}, [][2]Lane{{{0, 2}, {1, 9}}, {{0, 3}, {1, 8}}}, p300},
		"UBB":           wormholeUBB,
		"UBB_WORMHOLE":  wormholeUBB,
		"UBB_BLACKHOLE": {"ubb_blackhole", "blackhole", true, trayLocations, gridTraces(2), blackholeTray},
	}

	// p300 tells which chips a planned cable joins. Its channels are too doubtful to name a port by.
	p300 = []Row{
		{Warp400, 1, []int{1}, []int{3, 6}},
		{Warp400, 1, []int{0}, []int{7, 9}},
		{Warp400, 2, []int{1}, []int{2, 4}},
		{Warp400, 2, []int{0}, []int{5, 4}},
	}
)

// gridTraces returns the traces of a tray, whose chips have four sides of so many channels each.
func gridTraces(width int) (traces [][2]Lane) {
	const outer, front, back, inner = 0, 1, 2, 3
	for _, location := range trayLocations {
		for i := range width {
			if location%4 != 0 {
				traces = append(traces, [2]Lane{{location, back*width + i}, {location + 1, front*width + i}})
			}
			if location <= 4 {
				traces = append(traces, [2]Lane{{location, inner*width + i}, {location + 4, outer*width + i}})
			}
		}
	}
	return traces
}

// TypeNamed returns the type that a descriptor calls name, in any case.
func TypeNamed(name string) (Type, bool) {
	t, ok := types[strings.ToUpper(name)]
	return t, ok
}

// TypeNames returns the names that [TypeNamed] knows.
func TypeNames() []string { return slices.Sorted(maps.Keys(types)) }

// OnPCIe reports whether the host reaches the chip at a location directly.
func (t Type) OnPCIe(location int) bool { return t.Name != "n300" || location == 0 }

// Lanes returns those of a port in their order, or nil if the board has no such port.
func (t Type) Lanes(connector string, port int) (lanes []Lane) {
	for _, row := range t.ports {
		if row.Connector != connector || row.Port != port {
			continue
		}
		for _, location := range row.Locations {
			for _, channel := range row.Channels {
				lanes = append(lanes, Lane{location, channel})
			}
		}
	}
	return lanes
}

// Connector returns the one by which a channel leaves its chip, or "".
func (t Type) Connector(location, channel int) string {
	return RowOf(t.ports, location, channel).Connector
}
