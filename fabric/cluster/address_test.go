package cluster

import (
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestPCIAddresses(t *testing.T) {
	const both = twoChips + oneLink + "chips_with_mmio: [0, 1]\n"
	for keys, want := range map[string][2]string{
		"":                                  {"", ""},
		"chip_to_bus_id: {0: 0xc1, 1: 0x0}": {"0000:c1:00.0", "0000:00:00.0"},
		"chip_to_bus_id: {0: 0x0, 1: 0x0}":  {"", ""},
		"chip_to_bus_id: {0: 0x1, 1: 0x1}\nchip_pci_bdfs: {0: 0001:01:00.0, 1: '0000:A1:00.0'}": {"0001:01:00.0", "0000:a1:00.0"},
	} {
		c, err := Parse("f", []byte(both+keys))
		expect.NoError(t, err)
		equal(t, [2]string{c.Chips[0].PCIAddress, c.Chips[1].PCIAddress}, want)
	}
	_, err := Parse("f", []byte(both+"chip_pci_bdfs: {0: 2460.0}"))
	expect.Error(t, err, nil, `f:4: the PCI address of chip 0 is "2460.0"`)
}
