package cluster

import (
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestADeadTraceMovesNoChip(t *testing.T) {
	const cards = `arch: {0: wormhole_b0, 1: wormhole_b0, 2: wormhole_b0, 3: wormhole_b0}
chips_with_mmio: [0: 0, 2: 1]
boards: [[board_id: 7, board_type: n300, chips: [0, 1]], [board_id: 8, board_type: n300, chips: [2, 3]]]
ethernet_connections:
- [{chip: 2, chan: 8}, {chip: 3, chan: 0}]
`
	for _, wayRound := range []string{"", "- [{chip: 1, chan: 6}, {chip: 3, chan: 6}]\n"} {
		c, err := Load(writeTree(t, map[string]string{"box.yaml": cards + wayRound})("box.yaml"))
		expect.NoError(t, err)
		for _, chip := range c.Chips {
			equal(t, chip.Location, chip.ID%2)
		}
	}
}
