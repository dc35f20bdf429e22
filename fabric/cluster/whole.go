package cluster

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// checkWhole refuses a capture that looks cut short. YAML has no mark for its end, and a link
// that is down is simply not listed, so a cut would otherwise pass for a missing cable.
func (r *captureReader) checkWhole() {
	// The key chips comes second in all that tt-umd writes. A file without it is
	// written by hand and need not be complete, unless it stops before its links.
	if r.keys["chips"] == nil {
		loneChip := len(r.chips) == 1 && r.keys["arch"].Style == yaml.FlowStyle // the brace shows that no other follows
		if r.keys[localKey] == nil && !loneChip {
			r.Addf(0, "the file looks cut short: it lacks %s; write \"%[1]s: []\" for a host without links", localKey)
		}
	} else if lack := r.lack(); lack != "" {
		r.Addf(0, "the file looks cut short: %s", lack)
	}
}

// lack says what the capture lacks that tt-umd would have written, or "" if nothing.
func (r *captureReader) lack() string {
	always := []string{localKey, pcieKey, "harvesting", "boards"}
	if r.keys["io_device_type"] != nil { // the newer of the two keys
		always = append(always, "asic_locations")
	}
	missing := slices.DeleteFunc(always, func(key string) bool { return r.keys[key] != nil })
	if len(missing) > 0 {
		return fmt.Sprintf("it lacks %s, which tt-umd always writes", strings.Join(missing, ", "))
	}
	// A value written as [] or {} is whole. A key with nothing after it is not.
	if boards := r.keys["boards"]; isNull(boards) || len(boards.Content) > 0 {
		if i := slices.Index(r.onBoard, false); i >= 0 {
			return fmt.Sprintf("boards lacks chip %d", r.chips[i].ID)
		}
	}
	if locations := r.keys["asic_locations"]; locations != nil {
		if n := len(locations.Content) / 2; isNull(locations) || 0 < n && n < len(r.chips) {
			return fmt.Sprintf("asic_locations lists %d of the %d chips", n, len(r.chips))
		}
	}
	if addresses := r.keys[addressKey]; addresses != nil {
		pcie := len(slices.DeleteFunc(slices.Clone(r.chips), func(c Chip) bool { return !c.PCIe }))
		if n := len(addresses.Content) / 2; isNull(addresses) || 0 < n && n < pcie {
			return fmt.Sprintf("%s lists %d of the %d PCIe chips", addressKey, n, pcie)
		}
	}
	return ""
}
