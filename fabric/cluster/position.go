package cluster

import (
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// trayBuses gives the high nibble of the bus ids in trays 1 to 4 of a Galaxy.
var trayBuses = map[string][]uint64{
	archWormhole:  {0xc0, 0x80, 0x00, 0x40},
	archBlackhole: {0x00, 0x40, 0xc0, 0x80},
}

type board struct {
	id   uint64
	kind string
}

func (b board) isGalaxy() bool {
	return b.kind == "ubb" || b.kind == "ubb_wormhole" || b.kind == "ubb_blackhole"
}

// readPositions works out each chip's tray, location and board revision as tt-metal does.
func (r *captureReader) readPositions() {
	boards := r.readBoards()
	for i, value := range r.perChip("asic_locations") {
		r.chips[i].Location, _ = r.smallNumber(value, "a location")
	}
	if r.chips[0].Arch == archWormhole && !boards[0].isGalaxy() {
		r.locateByHops()
	}
	revision := "BH_REV_AB"
	if r.chips[0].Arch == archWormhole {
		revision = "WH"
	} else if boards[0].id>>32&0xf >= 3 {
		revision = "BH_REV_C"
	}
	for i := range r.chips {
		if boards[i].isGalaxy() {
			r.chips[i].Revision = revision
		}
	}
	for i, value := range r.perChip("chip_to_bus_id") {
		bus, ok := r.number(value, "a bus id", math.MaxUint16)
		if chip := &r.chips[i]; ok && boards[i].isGalaxy() {
			chip.Tray, chip.Location = 1+slices.Index(trayBuses[chip.Arch], bus&0xf0), int(bus&0x0f)
			if chip.Tray == 0 {
				chip.Location = 0
			}
		}
	}
}

func (r *captureReader) readBoards() []board {
	boards := make([]board, len(r.chips))
	for i, value := range r.perChip("chip_to_boardtype") {
		boards[i].kind = strings.ToLower(value.Value)
	}
	for _, entry := range r.items(r.keys["boards"], "boards") {
		parts := []*yaml.Node{entry}
		if entry.Kind == yaml.SequenceNode {
			parts = entry.Content
		}
		var b board
		var chips *yaml.Node
		for _, part := range parts {
			for key, value := range r.entries(part, "each part of a board") {
				switch key.Value {
				case "board_id":
					b.id, _ = r.number(value, "board_id", math.MaxUint64)
				case "board_type":
					b.kind = strings.ToLower(value.Value)
				case "chips":
					chips = value
				}
			}
		}
		for _, chip := range r.items(chips, "the chips of a board") {
			if i, ok := r.listedChip(chip, "a chip of a board"); ok {
				boards[i] = b
			}
		}
	}
	return boards
}

// locateByHops sets the location of a chip on a Wormhole card: its distance from a chip on PCIe.
func (r *captureReader) locateByHops() {
	reached := make([]bool, len(r.chips))
	var queue []int
	reach := func(i, hops int) {
		if !reached[i] {
			reached[i], r.chips[i].Location = true, hops
			queue = append(queue, i)
		}
	}
	const key = "chips_with_mmio"
	for _, item := range r.items(r.keys[key], key) {
		if item.Kind == yaml.MappingNode && len(item.Content) > 0 {
			item = item.Content[0]
		}
		if i, ok := r.listedChip(item, "a chip id in "+key); ok {
			reach(i, 0)
		}
	}
	neighbours := make([][]int, len(r.chips))
	for _, link := range r.local {
		a, b := link.A.Chip, link.B.Chip
		neighbours[a], neighbours[b] = append(neighbours[a], b), append(neighbours[b], a)
	}
	for head := 0; head < len(queue); head++ {
		for _, next := range neighbours[queue[head]] {
			reach(next, r.chips[queue[head]].Location+1)
		}
	}
}
