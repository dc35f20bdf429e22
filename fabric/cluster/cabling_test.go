package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

const (
	// twoBoxes nests a template, and maps its hosts against the order of the children.
	twoBoxes = `graph_templates { key: "box" value { children { name: "n" node_ref { node_descriptor: "desk" } } } }
graph_templates { key: "row" value {
  children { name: "a" graph_ref { graph_template: "box" } }
  children { name: "b" graph_ref { graph_template: "box" } }
  internal_connections { key: "QSFP" value {
    connections { port_a { path: ["a", "n"] tray_id: 1 port_id: 1 } port_b { path: ["b", "n"] tray_id: 2 port_id: 4 } } } } } }
root_instance { template_name: "row"
  child_mappings { key: "a" value { sub_instance { template_name: "box" child_mappings { key: "n" value { host_id: 2 } } } } }
  child_mappings { key: "b" value { sub_instance { template_name: "box" child_mappings { key: "n" value { host_id: 0 } } } } } }
node_descriptors { key: "desk" value { motherboard: "X12DPG-QT6"
  boards { board { tray_id: 2 board_type: "p150" } board { tray_id: 1 board_type: "P150" } }
  port_type_connections { key: "QSFP_DD" value { connections { port_a { tray_id: 1 port_id: 2 } port_b { tray_id: 2 port_id: 3 } } } } } }
`
	threeHosts = `hosts: { hall: "H" aisle: "A" rack: 1 host: "west" }
hosts { host: "spare" }
hosts { shelf_u: 8 host: "east" }
`
)

func oneNode(nodeType string) string {
	return fmt.Sprintf(`graph_templates { key: "t" value { children { name: "n" node_ref { node_descriptor: %q } } } }
root_instance { template_name: "t" child_mappings { key: "n" value { host_id: 0 } } }`, nodeType)
}

func linkNames(c *Cluster) (names []string) {
	end := func(p Port) string {
		chip := c.Chips[p.Chip]
		return fmt.Sprintf("%s/%d/%d:%d", chip.Host, chip.Tray+chip.Slot, chip.Location, p.Channel)
	}
	for _, link := range c.Links {
		names = append(names, end(link.A)+" "+end(link.B))
	}
	slices.Sort(names)
	return names
}

func TestCablingWithItsDeployment(t *testing.T) {
	at := writeTree(t, map[string]string{
		"plan/a.textproto": threeHosts, "plan/b.txtpb": twoBoxes, "plan/job.textproto": "mesh_descriptors {}", "hosts.yaml": threeHosts,
	})
	for _, paths := range [][]string{{at("plan")}, {at("plan"), at("plan")}, {at("plan/b.txtpb"), at("hosts.yaml")}, {at("hosts.yaml"), at("plan/b.txtpb")}} {
		c := load(t, paths...)
		equal(t, linkNames(c), []string{
			"east/1/0:10 east/2/0:7", "east/1/0:11 west/2/0:6", "east/1/0:8 east/2/0:5", "east/1/0:9 west/2/0:4", "west/1/0:10 west/2/0:7", "west/1/0:8 west/2/0:5",
		})
		equal(t, c.Hosts(), []string{"west", "east"})
		equal(t, []string{c.Label("west"), c.Label("east")}, []string{"west (hall H, aisle A, rack 1, shelf 0)", "east (rack 0, shelf 8)"})
		equal(t, c.Chips[3], Chip{UniqueID: c.Chips[3].UniqueID, Host: "east", ID: 1, Arch: archBlackhole, BoardType: "p150", PCIe: true, Slot: 2})
		equal(t, c.Sources, map[string]Source{"west": Planned, "east": Planned})
		equal(t, c.Warnings, nil)
	}
}

func TestPlannedIDsFollowOnlyFromHostAndPlace(t *testing.T) {
	at := writeTree(t, map[string]string{"c": twoBoxes, "d": threeHosts, "other": `hosts { host: "east" } hosts { host: "x" } hosts { host: "y" }`})
	// Stored reports hold these ids, so they must not change from release to release.
	const eastTray1 = 6450845594964705296
	equal(t, load(t, at("c"), at("d")).Chips[2].UniqueID, eastTray1)
	equal(t, load(t, at("c"), at("other")).Chips[0].UniqueID, eastTray1)
}

func TestBuiltInNodes(t *testing.T) {
	want := map[string]string{ // chips, links, revision and warnings
		"N300_LB": "8 16  0", "N300_QB": "8 16  0", "N300_LB_DEFAULT": "8 20  0", "N300_QB_DEFAULT": "8 20  0",
		"P150_LB": "8 0  0", "P150_QB_AE": "4 0  0", "P150_QB_AE_DEFAULT": "4 16  0", "P300_QB_GE": "4 8  1",
	}
	for suffix, pairs := range map[string]int{"": 52, "_X_TORUS": 60, "_Y_TORUS": 56, "_XY_TORUS": 64} {
		want["WH_GALAXY"+suffix] = fmt.Sprintf("32 %d WH 0", 4*pairs)
		want["BH_GALAXY"+suffix] = fmt.Sprintf("32 %d BH_REV_AB 1", 2*pairs)
		want["BH_GALAXY_REV_AB"+suffix] = fmt.Sprintf("32 %d BH_REV_AB 0", 2*pairs)
		want["BH_GALAXY_REV_C"+suffix] = fmt.Sprintf("32 %d BH_REV_C 0", 2*pairs)
	}
	got := map[string]string{}
	for name := range maps.Keys(builtInNodes()) {
		c, err := Parse("f", []byte(oneNode(name)))
		expect.NoError(t, err)
		got[name] = fmt.Sprintf("%d %d %s %d", len(c.Chips), len(c.Links), c.Chips[0].Revision, len(c.Warnings))
	}
	equal(t, got, want)
}

func TestAWarp400CableCrosses(t *testing.T) {
	c, err := Parse("f", []byte(oneNode("P300_QB_GE")))
	expect.NoError(t, err)
	for _, link := range c.Links {
		if c.Chips[link.A.Chip].Location == c.Chips[link.B.Chip].Location {
			t.Errorf("%v joins like locations", link)
		}
	}
}

func TestBrokenCabling(t *testing.T) {
	for _, c := range [][3]string{ // what to replace in either file, with what, and the error
		{`node_descriptor: "desk"`, `node_descriptor: "N300_BL"`, `c:1: the node type "N300_BL" is neither built in nor in node_descriptors; the nearest name is "N300_`},
		{`template_name: "row"`, `template_name: "rows"`, `c:7: no graph template is named "rows"; the nearest name is "row"`},
		{`node_ref { node_descriptor: "desk" }`, `graph_ref { graph_template: "row" }`, `c:1: the template "row" contains itself`},
		{`node_ref { node_descriptor: "desk" }`, ``, `c:1: a child needs either`},
		{`name: "b"`, `name: "a"`, `c:4: the template "row" has two children named "a"`},
		{`key: "b"`, `key: "c"`, `c:7: this instance of "row" has no child_mappings for "b"`},
		{`children { name: "b" graph_ref { graph_template: "box" } }`, ``, `c:9: the template "row" has no child named "b"`},
		{`key: "b"`, `key: "a"`, `c:9: the key "a" is given twice`},
		{`value { host_id: 2 }`, ``, `c:8: the key "n" has no value`},
		{`host_id: 2`, ``, `c:8: "n" is a host, so its mapping needs host_id alone`},
		{`{ template_name: "box"`, `{ template_name: "row"`, `c:8: "a" is a graph`},
		{`host_id: 2`, `host_id: 0`, `c:9: host_id 0 is also used at line 8`},
		{`host_id: 2`, `host_id: 3`, `c:8: host_id is 3, but `},
		{`host_id: 2`, `host_id: -1`, `c:8: syntax error`},
		{`["a", "n"]`, `["a"]`, `c:6: the path "a" does not lead to a host`},
		{`["a", "n"]`, `["a", "n", "x"]`, `c:6: the path "a/n/x"`},
		{`tray_id: 1 port_id: 1`, `tray_id: 3 port_id: 1`, `c:6: east has no board with tray_id 3`},
		{`tray_id: 1 port_id: 1`, `tray_id: 1 port_id: 5`, `c:6: there is no east tray 1 QSFP_DD port 5: that board is p150`},
		{`tray_id: 1 port_id: 1`, `tray_id: 1 port_id: 2`, `c:6: east tray 1 QSFP_DD port 2 already has a cable, from line 12`},
		{`tray_id: 1 port_id: 1`, `tray_id: 1 portid: 1`, `c:6: warning: unknown field "portid" in Port is ignored; the nearest known name is "port_id"`},
		{`port_b { tray_id: 2 port_id: 3 }`, ``, `c:12: a connection needs port_a and port_b`},
		{`"QSFP"`, `"SFP"`, `c:5: unknown connector "SFP"`},
		{`"p150"`, `"e150"`, `c:11: unknown board_type "e150"`},
		{`"p150"`, `"n300"`, `one host has one architecture`},
		{`tray_id: 2 board_type`, `tray_id: 1 board_type`, `c:11: east has two boards with tray_id 1`},
		{`tray_id: 2 board_type`, `board_type`, `c:11: tray_id is 0`},
		{`root_instance`, `root`, `c: the file lacks root_instance`},
		{`"spare"`, `"west"`, `d:2: the host "west" is also at line 1`},
		{`host: "spare"`, ``, `d:2: this host has no name`},
		{`"H"`, `"` + strings.Repeat("H", 300) + `"`, `d:1: this host's name, hall or aisle is longer`},
	} {
		at := writeTree(t, map[string]string{"c": strings.Replace(twoBoxes, c[0], c[1], 1), "d": strings.Replace(threeHosts, c[0], c[1], 1)})
		_, err := Load(at("c"), at("d"))
		expect.Error(t, err, nil, c[2])
	}
}

func TestAPlanPastTheLimitIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it plans 262,144 chips")
	}
	var children, mappings, hosts strings.Builder
	for i := range maxChips/32 + 1 {
		fmt.Fprintf(&children, `children { name: "%d" node_ref { node_descriptor: "WH_GALAXY" } }`, i)
		fmt.Fprintf(&mappings, `child_mappings { key: "%d" value { host_id: %[1]d } }`, i)
		fmt.Fprintf(&hosts, `hosts { host: "%d" }`, i)
	}
	at := writeTree(t, map[string]string{"c": fmt.Sprintf(`graph_templates { value { %s } } root_instance { %s }`, &children, &mappings), "d": hosts.String()})
	_, err := Load(at("c"), at("d"))
	expect.Error(t, err, nil, "the limit of 262144 chips")
}

// Forty templates that each hold the next twice stand for 2^40 hosts.
func TestNestedTemplatesDoNotBlowUp(t *testing.T) {
	text := `root_instance { template_name: "0" }`
	for i := range 40 {
		text += fmt.Sprintf(`graph_templates { key: "%d" value { children { name: "a" graph_ref { graph_template: "%d" } } children { name: "b" graph_ref { graph_template: "%[2]d" } } } }`, i, i+1)
	}
	_, err := Parse("f", []byte(text))
	expect.Error(t, err, nil, `no child_mappings for "a"`)
	_, err = Parse("f", []byte("root_instance {"+strings.Repeat("child_mappings { value { sub_instance {", 30)))
	expect.Error(t, err, nil, "nest deeper than the limit")
}
