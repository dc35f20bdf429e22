package board

import "slices"

// SlotBuses returns the PCI buses of a motherboard's trays 1, 2 and so on, given those that a host has cards on.
// It is nil for an unknown motherboard. The facts are those of tt-metal's tt_metal/fabric/physical_system_discovery.cpp.
func SlotBuses(motherboard string, inUse []int) []int {
	switch motherboard {
	case "X12DPG-QT6":
		return []int{0xb1, 0xca, 0x31, 0x4b}
	case "H13DSG-O-CPU":
		return []int{0x21, 0x01, 0x41, 0x61, 0xa1, 0x81, 0xc1, 0xe1}
	case "SIENAD8-2L2T":
		if slices.Contains(inUse, 0x43) {
			return []int{0xc1, 0x01, 0x43, 0x41}
		}
		return []int{0xc1, 0x01, 0x41, 0x42}
	}
	return nil
}
