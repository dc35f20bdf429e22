package cluster

import (
	"fmt"
	"regexp"
	"strings"
)

var pciAddress = regexp.MustCompile(`^[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

// busAddress returns the address of the only device on a bus.
func busAddress(bus uint64) string { return fmt.Sprintf("0000:%02x:00.0", bus) }

// readAddresses puts whole PCI addresses in place of those that the bus ids gave.
func (r *captureReader) readAddresses() {
	for i, value := range r.perChip(addressKey) {
		if address := strings.ToLower(value.Value); !pciAddress.MatchString(address) {
			r.Addf(value.Line, "the PCI address of chip %d is %.40q; it must be like 0000:41:00.0", r.chips[i].ID, value.Value)
		} else if r.chips[i].PCIe {
			r.chips[i].PCIAddress = address
		}
	}
	// An address that chips share is a filler, such as the bus 0 of a mock.
	users := map[string]int{}
	for _, chip := range r.chips {
		users[chip.PCIAddress]++
	}
	for i, chip := range r.chips {
		if users[chip.PCIAddress] > 1 {
			r.chips[i].PCIAddress = ""
		}
	}
}
