package cluster

import (
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weftfabric/weft/internal/planner/codes"
)

// trayBuses gives the high nibble of the bus ids in trays 1 to 4 of a Galaxy.
var trayBuses = map[string][]uint64{
	archWormhole:  {0xc0, 0x80, 0x00, 0x40},
	archBlackhole: {0x00, 0x40, 0xc0, 0x80},
}

const (
	revisionWH = "WH"
	revisionAB = "BH_REV_AB"
	revisionC  = "BH_REV_C"
)

func (c *Chip) inGalaxy() bool {
	return c.BoardType == "ubb" || c.BoardType == "ubb_wormhole" || c.BoardType == "ubb_blackhole"
}

// readPositions works out each chip's tray, location and board revision as tt-metal does.
func (r *captureReader) readPositions() {
	for i, value := range r.perChip("asic_locations") {
		r.chips[i].Location, _ = r.smallNumber(value, "a location")
	}
	first := &r.chips[0]
	if first.Arch == archWormhole && !first.inGalaxy() {
		r.locateByHops()
	}
	revision := revisionAB
	if first.Arch == archWormhole {
		revision = revisionWH
	} else if first.BoardID>>32&0xf >= 3 {
		revision = revisionC
	}
	for i := range r.chips {
		if r.chips[i].inGalaxy() {
			r.chips[i].Revision = revision
		}
	}
	for i, value := range r.perChip(busKey) {
		bus, ok := r.number(value, "a bus id", math.MaxUint16)
		if ok && r.chips[i].PCIe && bus <= math.MaxUint8 {
			r.chips[i].PCIAddress = busAddress(bus)
		}
		if chip := &r.chips[i]; ok && chip.inGalaxy() {
			chip.Tray, chip.Location = 1+slices.Index(trayBuses[chip.Arch], bus&0xf0), int(bus&0x0f)
			if chip.Tray == 0 {
				chip.Location = 0
			}
		}
	}
	if first.inGalaxy() && r.keys[busKey] == nil {
		r.warnf(0, codes.CaptureNote, "%s is missing, so the chips of this Galaxy have no tray for a pinning to name", busKey)
	}
}

func (r *captureReader) readBoards() {
	for i, value := range r.perChip("chip_to_boardtype") {
		r.chips[i].BoardType = strings.ToLower(value.Value)
	}
	r.onBoard = make([]bool, len(r.chips))
	for _, entry := range r.items(r.keys["boards"], "boards") {
		parts := []*yaml.Node{entry}
		if entry.Kind == yaml.SequenceNode {
			parts = entry.Content
		}
		var id uint64
		var kind string
		var chips *yaml.Node
		for _, part := range parts {
			for key, value := range r.entries(part, "each part of a board") {
				switch key.Value {
				case "board_id":
					id, _ = r.number(value, "board_id", math.MaxUint64)
				case "board_type":
					kind = strings.ToLower(value.Value)
				case "chips":
					chips = value
				}
			}
		}
		for _, chip := range r.items(chips, "the chips of a board") {
			if i, ok := r.listedChip(chip, "a chip of a board"); ok {
				r.chips[i].BoardID, r.chips[i].BoardType, r.onBoard[i] = id, kind, true
			}
		}
	}
}

func (r *captureReader) readPCIe() {
	if all := r.keys[pcieKey]; all != nil && all.Kind == yaml.MappingNode { // written by hand, without the dashes
		for i := range r.perChip(pcieKey) {
			r.chips[i].PCIe = true
		}
		return
	}
	for _, item := range r.items(r.keys[pcieKey], pcieKey) {
		if item.Kind == yaml.MappingNode && len(item.Content) > 0 {
			item = item.Content[0]
		}
		if i, ok := r.listedChip(item, "a chip id in "+pcieKey); ok {
			r.chips[i].PCIe = true
		}
	}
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
	onBoard, hasPCIe := map[uint64]int{}, map[uint64]bool{}
	for i, chip := range r.chips {
		onBoard[chip.BoardID]++
		if chip.PCIe {
			hasPCIe[chip.BoardID] = true
			reach(i, 0)
		}
	}
	for i, chip := range r.chips {
		if id := chip.BoardID; id != 0 && onBoard[id] == 2 && hasPCIe[id] { // the second chip of a card keeps its place when the trace is dead
			reach(i, 1)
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
