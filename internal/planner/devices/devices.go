// Package devices numbers chips as TT_VISIBLE_DEVICES does. The rules are read from tt-umd's source at commit 3ed9cb6.
package devices

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/internal/planner/card"
)

// Visible is the TT_VISIBLE_DEVICES of one process. Both lists are ascending.
type Visible struct {
	Hardware []int // places among the host's PCIe devices, in the order of their addresses
	Mock     []int // the ids of those devices in the host's capture
}

// Table knows the PCIe devices of a cluster's hosts. Chips are indexes into whole.Chips.
type Table struct {
	whole  *cluster.Cluster
	mates  []int
	byID   map[uint64]int
	byHost map[string][]int // the chips that are devices, by address; those with none come first
}

// New returns the table of a cluster. Chips that were excluded from it count, since their host still has them.
func New(c *cluster.Cluster) *Table {
	c = cmp.Or(c.Whole, c)
	t := &Table{c, card.Mates(c.Chips), map[uint64]int{}, map[string][]int{}}
	for i, chip := range c.Chips {
		t.byID[chip.UniqueID] = i
		if device, ok := t.deviceOf(i); ok && device == i {
			t.byHost[chip.Host] = append(t.byHost[chip.Host], i)
		}
	}
	for _, devices := range t.byHost {
		slices.SortFunc(devices, func(a, b int) int { return cmp.Compare(c.Chips[a].PCIAddress, c.Chips[b].PCIAddress) })
	}
	return t
}

// deviceOf returns the chip through which the host reaches a chip.
func (t *Table) deviceOf(i int) (device int, ok bool) {
	chip := t.whole.Chips[i]
	if !chip.PCIe && t.whole.Chips[t.mates[i]].PCIe {
		return t.mates[i], true
	}
	return i, chip.PCIe || chip.Revision != "" || chip.Arch != "wormhole_b0" // only Wormhole cards have chips off PCIe
}

// Of returns the devices that a process opens to get some chips of a host, given by their unique ids.
// The error says what the host's file lacks, and how to get one that has it.
func (t *Table) Of(host string, uniqueIDs []uint64) (Visible, error) {
	opened := map[int]bool{}
	for _, id := range uniqueIDs {
		i, ok := t.byID[id]
		if !ok || t.whole.Chips[i].Host != host {
			return Visible{}, fmt.Errorf("the host has no chip with the unique id %d", id)
		}
		device, ok := t.deviceOf(i)
		if !ok {
			return Visible{}, fmt.Errorf("%s does not say how chip %d is reached: chips_with_mmio lists no chip of its entry in boards",
				t.whole.Files[host], t.whole.Chips[i].ID)
		}
		opened[device] = true
	}
	all := t.byHost[host]
	if len(opened) < len(all) && t.whole.Chips[all[0]].PCIAddress == "" {
		advice := "capture the host again, with chip_to_bus_id"
		if t.whole.Sources[host] != cluster.Captured {
			advice = "check a capture of the host instead"
		}
		return Visible{}, fmt.Errorf("it takes %d of the host's %d PCIe devices, which are numbered by PCI address, and %s does not give each an address; %s",
			len(opened), len(all), t.whole.Files[host], advice)
	}
	var v Visible
	for place, device := range all {
		if opened[device] {
			v.Hardware, v.Mock = append(v.Hardware, place), append(v.Mock, t.whole.Chips[device].ID)
		}
	}
	slices.Sort(v.Mock)
	return v, nil
}
