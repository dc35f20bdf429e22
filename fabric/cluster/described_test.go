package cluster

import (
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

const (
	factory = `hosts { hostname: "a" rack: 3 shelf_u: 8 }
hosts { hostname: "b" }
board_types {
  board_locations { tray_id: 1 board_type: "N300" }
  board_locations { host_id: 1 tray_id: 2 board_type: "ubb" } }
eth_connections {
  connection { endpoint_a { tray_id: 1 } endpoint_b { host_id: 1 tray_id: 2 asic_location: 5 chan_id: 4 } }
  connection { endpoint_a { tray_id: 1 chan_id: 8 } endpoint_b { tray_id: 1 asic_location: 1 } } }
`
	global = `compute_node_specs:
  a:
    motherboard: X12DPG-QT6
    asic_info:
      - {tray_id: 1, board_type: N300, asics: [{asic_location: 1, asic_id: 7}, {asic_location: 0, asic_id: 18446744073709551615}]}
  b:
    asic_info:
      - {tray_id: 2, board_type: UBB, asics: [{asic_location: 5, asic_id: 9}]}
local_eth_connections:
  - [{host_name: a, tray_id: 1, asic_location: 0, chan_id: 8}, {host_name: a, tray_id: 1, asic_location: 1, chan_id: 0}]
global_eth_connections:
  - [{host_name: a, tray_id: 1, asic_location: 0, chan_id: 0}, {host_name: b, tray_id: 2, asic_location: 5, chan_id: 4}]
`
)

func TestSystemDescriptors(t *testing.T) {
	links := []string{"a/1/0:0 b/2/5:4", "a/1/0:8 a/1/1:0"}
	planned, err := Parse("f", []byte(factory))
	expect.NoError(t, err)
	equal(t, linkNames(planned), links)
	equal(t, []int{len(planned.Chips), int(planned.Sources["b"])}, []int{10, int(Planned)})
	equal(t, planned.Placed(CableEnd{Host: "a"}), CableEnd{Host: "a", Place: Place{Hostname: "a", Rack: 3, Shelf: 8}})

	found, err := Parse("f", []byte(global))
	expect.NoError(t, err)
	equal(t, linkNames(found), links)
	equal(t, found.Sources["b"], Discovered)
	equal(t, found.Chips, []Chip{
		{UniqueID: 1<<64 - 1, Host: "a", Arch: archWormhole, BoardType: "n300", PCIe: true, Slot: 1},
		{UniqueID: 7, Host: "a", ID: 1, Arch: archWormhole, Location: 1, BoardType: "n300", Slot: 1},
		{UniqueID: 9, Host: "b", Arch: archWormhole, Tray: 2, Location: 5, Revision: "WH", BoardType: "ubb", PCIe: true, PCIAddress: "0000:85:00.0"},
	})
}

func TestBrokenSystemDescriptors(t *testing.T) {
	for _, c := range [][4]string{ // a file, what to replace in it, with what, and the error
		{factory, `host_id: 1 tray_id: 2 board`, `host_id: 2 tray_id: 2 board`, "f:5: host_id is 2, but hosts has only 2"},
		{factory, `tray_id: 2 board`, `tray_id: 5 board`, "f:5: tray_id is 5; for this board it must be from 1 to 4"},
		{factory, `hosts { hostname: "b" }`, `hosts { hostname: "b" } hosts { hostname: "c" }`, "f:2: the host c has no chips"},
		{factory, `asic_location: 5`, ``, "f:7: b tray 2 has no chip with asic_location 0"},
		{factory, `chan_id: 4`, `chan_id: 4294967295`, "f:7: chan_id is 4294967295"},
		{factory, `endpoint_a { tray_id: 1 }`, ``, "f:7: a connection needs endpoint_a and endpoint_b"},
		{factory, `connection { endpoint_a { tray_id: 1 }`, `connection { endpoint_a { tray_id: 1 chan_id: 8 } endpoint_b { tray_id: 1 asic_location: 1 chan_id: 1 } } connection { endpoint_a { tray_id: 1 }`,
			"f:8: a tray 1 location 0 channel 8 is already linked to a tray 1 location 1 channel 1"},
		{global, "asic_id: 9", "asic_id: 7", "f:6: a tray 1 location 1 and b tray 2 location 5 have the same unique id"},
		{global, "asic_id: 9", "asic_id: 9.1e+18", `f:8: asic_id is "9.1e+18"`},
		{global, "asic_location: 1, asic_id", "asic_location: 0, asic_id", "f:5: a tray 1 location 0 is given twice"},
		{global, "asic_location: 1, asic_id", "asic_location: 2, asic_id", "f:5: asic_location is 2"},
		{global, "board_type: UBB, ", "", "f:8: this entry lacks board_type"},
		{global, "  b:", "  a:", `f:6: the host "a" is also at line 2`},
		{global, "host_name: b", "host_name: c", `f:12: a link names the host "c"`},
		{global, ", chan_id: 4", "", "f:12: this entry lacks chan_id"},
		{global, "chan_id: 4}", "chan_id: 4}, x", "f:12: an entry of global_eth_connections must be a list of two ends"},
	} {
		_, err := Parse("f", []byte(strings.Replace(c[0], c[1], c[2], 1)))
		expect.Error(t, err, nil, c[3])
	}
}

func TestACutDescriptorIsAnError(t *testing.T) {
	for _, text := range []string{factory, global, oneNode("N300_LB")} {
		for n := range len(strings.TrimSpace(text)) {
			if c, err := Parse("f", []byte(text[:n])); err == nil {
				t.Errorf("%q loads, with %d links", text[:n], len(c.Links))
			}
		}
	}
}

func TestARevisionThatNothingTellsIsAWarning(t *testing.T) {
	c, err := Parse("f", []byte(strings.Replace(factory, `"ubb"`, `"UBB_BLACKHOLE"`, 1)))
	expect.NoError(t, err)
	equal(t, c.Warnings[0].String(), "f:2: no linking board tells the board revision of b, which is taken to be rev A/B")
}
